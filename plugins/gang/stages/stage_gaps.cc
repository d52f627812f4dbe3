#include "plugins/gang/stages/stage_gaps.h"

#include <algorithm>

#include "framework/cluster/hold_ledger.h"

namespace muster {
namespace {

// A controller that takes longer to create the next stage probably never will.
constexpr Duration kLongestGap = std::chrono::minutes(1);

}  // namespace

void StageGaps::Assessed(const Unit& unit) {
  stages_.erase(unit.key);
  if (unit.placed.empty() || unit.gang->hold_for <= Duration::zero()) return;
  Stage stage{.hold_for = unit.gang->hold_for};
  for (const Member& member : unit.gang->members) {
    if (member.state == Member::State::kPlaced) stage.placed.push_back(member.pod->uid);
    if (member.state == Member::State::kExpected) stage.expected.push_back(member.pod->uid);
  }
  if (!stage.expected.empty()) stages_.emplace(unit.key, std::move(stage));
}

void StageGaps::Forget(const std::string& key) {
  const auto found = stages_.find(key);
  if (found == stages_.end()) return;
  found->second.forget = host_.loop().After(kLongestGap, [this, key] { stages_.erase(key); });
  OnSucceeded(key);
}

void StageGaps::OnSucceeded(const std::string& key) {
  const auto found = stages_.find(key);
  if (found == stages_.end() || !found->second.forget.pending()) return;
  const Stage& stage = found->second;
  if (!std::ranges::all_of(stage.placed, [&](const std::string& uid) { return succeeded_.Has(uid); })) return;
  for (const std::string& uid : stage.expected)
    host_.holds().EndAfter(uid, std::min(stage.hold_for, kLongestGap));
  stages_.erase(found);
}

}  // namespace muster
