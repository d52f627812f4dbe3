#pragma once

#include <string>
#include <string_view>

#include "framework/model/pod.h"

// The labels and annotations by which a pod asks another scheduler for something that Muster cannot give.
// Each function describes the first such need, and returns an empty string if there is none.
namespace muster::gang {

std::string UnmetNeed(const Pod& pod);

// Reads Koordinator's annotations, which a pod or a Coscheduling PodGroup of the gang `ns`/`name` may have.
std::string UnmetKoordinatorNeed(const Labels& annotations, std::string_view ns, std::string_view name);

}  // namespace muster::gang
