#include "cmd/scheduler/subcommands/level_names.h"

#include <re2/re2.h>

namespace muster {

bool SoundsLikeALevel(const std::string& key) {
  static const auto& pattern =
      *new RE2(R"((?i)(^|[^a-z])(rack|(sub)?block|spine|leaf|switch|superpod|island|torset|nvlink)[^/]*$)");
  return RE2::PartialMatch(key, pattern);
}

}  // namespace muster
