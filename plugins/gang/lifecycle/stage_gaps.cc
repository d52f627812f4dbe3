#include "plugins/gang/lifecycle/stage_gaps.h"

#include <algorithm>

#include "framework/holds/hold_ledger.h"
#include "framework/plugin/scheduler_internals.h"
#include "plugins/gang/lifecycle/gang_notes.h"

namespace muster::gang {
namespace {

// A controller that takes longer to create the next stage probably never will.
constexpr Duration kMaxGap = std::chrono::minutes(1);

}  // namespace

void StageGaps::Assessed(const Unit& unit) {
  stages_.erase(unit.key);
  const Gang& gang = *unit.gang;
  // A job that has had all its members has no next stage, whatever its minResources still says.
  const bool lacks_members = gang.size && CountArrived(gang) < *gang.size && ExpectsMembers(gang) &&
                             !GangNotes::Of(gang).expects_replacements;
  if (!unit.placed.empty() && (lacks_members || HasLaterStages(gang)))
    stages_.emplace(unit.key, Stage{unit.placed, gang.hold_timeout});
}

void StageGaps::Forget(const std::string& key) {
  const auto found = stages_.find(key);
  if (found == stages_.end() || found->second.forget.pending()) return;
  found->second.forget = host_.loop().After(kMaxGap, [this, key] { stages_.erase(key); });
  OnSucceeded(key);
}

void StageGaps::OnSucceeded(const std::string& key) {
  HoldLedger& ledger = host_.internals().holds();
  for (auto entry = stages_.lower_bound(key); entry != stages_.end() && entry->first.starts_with(key);) {
    auto& [gang, stage] = *entry;
    // This runs for each pod that succeeds, so those that are known to have are not looked at again.
    while (stage.forget.pending() && !stage.placed.empty() && succeeded_.Has(stage.placed.back()->uid))
      stage.placed.pop_back();
    if (!stage.placed.empty()) {
      ++entry;
      continue;
    }
    std::vector<Hold> holds = ledger.HoldsOf(gang, Hold::Purpose::kStageGap);
    for (Hold& hold : holds) hold.lifetime = std::min(stage.hold_timeout, kMaxGap);
    ledger.Replace(gang, Hold::Purpose::kStageGap, std::move(holds));
    entry = stages_.erase(entry);
  }
}

}  // namespace muster::gang
