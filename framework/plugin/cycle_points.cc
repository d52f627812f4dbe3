#include "framework/plugin/cycle_points.h"

namespace muster {

void ScaleToMaxScore(std::span<ScoreGroup> groups, bool reverse) {
  int64_t highest = 0;
  for (const ScoreGroup& group : groups) highest = std::max(highest, group.score);
  for (ScoreGroup& group : groups) {
    const int64_t scaled = highest == 0 ? 0 : kMaxScore * group.score / highest;
    group.score = reverse ? kMaxScore - scaled : scaled;
  }
}

}  // namespace muster
