#pragma once

#include <span>
#include <vector>

#include "framework/plugin/gang.h"

namespace muster {

// A member of a gang on a node, for some of the gang's stages.
struct StagedPod {
  PodPtr pod;
  Symbol node;
  StageSpan stages;
};

// Returns the pods of later stages, each requesting only what it adds to the most that its node has to offer
// in any stage before. So they and the pods of the present stage together request the most that any one
// stage does. `pods` must be in the order of their first stages.
std::vector<StagedPod> ExcessOfLaterStages(std::span<const StagedPod> pods);

}  // namespace muster
