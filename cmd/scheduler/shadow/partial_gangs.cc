#include "cmd/scheduler/shadow/partial_gangs.h"

#include "base/text.h"
#include "explain/unit_copy.h"
#include "framework/queue/assessment.h"

namespace muster {
namespace {

// Every scheduler binds a gang pod by pod, so only a pause this long shows that it has stopped.
constexpr Duration kPauseInBinds = std::chrono::seconds(10);

// Returns how far the gang's real binds are from its minimum; empty if they have reached it.
std::string ShortfallOf(Gang gang) {
  int64_t bound = 0;
  int64_t minimum = gang.size.value_or(gang.root.min_count);
  int64_t present = 0;
  for (Member& member : gang.members) {
    using enum Member::State;
    // The shadow's own choices count for nothing here, and no scheduler can bind a later stage yet.
    if (member.state == kPlaced && !member.pod->bound()) member.state = kReady;
    if (member.state == kExpected || member.state == kLaterStage) member.state = kSucceeded;
    if (member.state == kPlaced) ++bound;
    if (member.counts()) ++present;
  }
  minimum = std::max(minimum, present + QuorumOf(gang, gang.root).shortfall);
  return bound == 0 || present >= minimum ? "" : Cat(bound, " of ", minimum, " members are bound");
}

}  // namespace

void PartialGangs::Review(const SchedulerView& view, bool all) {
  absl::erase_if(gangs_, [&](auto& entry) {
    auto& [key, progress] = entry;
    const QueuedUnit* queued = view.units.Find(key);
    if (queued == nullptr || queued->own_members == 0) return true;
    if (progress.counted || (!all && view.now < progress.last_bind + kPauseInBinds)) return false;
    const Unit unit = Assess(*queued, view.holds).unit;
    const std::string shortfall = unit.gang ? ShortfallOf(*unit.gang) : "";
    if (shortfall.empty()) return true;
    differences_.Add(Differences::Kind::kStartedInPart,
                     ObjectKey(unit.gang->members[0].pod->ns.text(), explain::NameOf(unit)), shortfall);
    progress.counted = true;
    return false;
  });
}

}  // namespace muster
