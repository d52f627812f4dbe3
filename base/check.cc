#include "base/check.h"

#include <cstdlib>
#include <iostream>

namespace muster {

void InvariantBroken(std::string_view what, std::source_location where) {
  std::cerr << "muster: broken invariant at " << where.file_name() << ':' << where.line() << ": " << what
            << '\n';
  std::abort();
}

}  // namespace muster
