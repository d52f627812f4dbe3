#pragma once

#include <string>

#include "framework/model/labels.h"

namespace muster::gang {

// Describes the first key under muster.sched/ that Muster does not know, and suggests a known one. Returns an
// empty string if there is none. The text follows a noun, such as "label" or "annotation":
//   "muster.sched/mincount" is unknown; did you mean "muster.sched/min-count"?
std::string UnknownMark(const Labels& marks);

}  // namespace muster::gang
