#include "plugins/gang/stages/progress.h"

#include <algorithm>

#include "plugins/gang/pod_marks.h"

namespace muster {

int64_t CountArrived(const Gang& gang) {
  return std::ranges::count_if(gang.members,
                               [](const Member& each) { return each.counts() && !each.pod->expected; });
}

bool ExpectsMembers(const Gang& gang) {
  return std::ranges::any_of(gang.members, [](const Member& each) { return each.pod->expected; });
}

Duration GangProgress::TimeLeft(const Gang& gang) const {
  // More than the clocks of two replicas differ. A later time would hold room for ever.
  constexpr int64_t kLargestSkewSeconds = 300;
  const absl::Time now = host_.loop().WallNow();
  bool any_placed = false;
  int64_t last_bind = 0;
  for (const Member& member : gang.members) {
    if (!member.counts()) continue;
    if (member.state == Member::State::kPlaced && !member.pod->bound()) return hold_timeout_;
    any_placed = any_placed || member.state == Member::State::kPlaced;
    const int64_t bound_at = BoundAt(*member.pod);
    if (bound_at <= absl::ToUnixSeconds(now) + kLargestSkewSeconds) last_bind = std::max(last_bind, bound_at);
  }
  if (!any_placed) return hold_timeout_;
  // The time is given in whole seconds, rounded down.
  const Duration idle = absl::ToChronoNanoseconds(now - absl::FromUnixSeconds(last_bind + 1));
  return std::max(hold_timeout_ - std::max(idle, Duration::zero()), Duration::zero());
}

bool GangProgress::WasWhole(const Unit& unit) const {
  const auto found = records_.find(unit.key);
  return found != records_.end() && found->second.whole && !unit.placed.empty();
}

bool GangProgress::IsQuiet(const Unit& unit) const {
  const auto found = records_.find(unit.key);
  return found != records_.end() && found->second.members == unit.ready.size() + unit.placed.size() &&
         host_.loop().Now() >= found->second.members_since + kQuietTime;
}

void GangProgress::Assessed(const Unit& unit, std::vector<std::string> owners) {
  const TimePoint now = host_.loop().Now();
  Record& record = records_[unit.key];
  const size_t members = unit.ready.size() + unit.placed.size();
  if (std::exchange(record.members, members) != members) record.members_since = now;
  SetOwners(unit.key, record, std::move(owners));
  record.wake.Cancel();
  if (unit.placed.empty()) record.whole = false;
  if (!unit.gang->size) return;

  const Gang& gang = *unit.gang;
  const int64_t arrived = CountArrived(gang);
  const int64_t wanted = std::max(*gang.size, gang.root.min_count);
  if (!unit.placed.empty() && arrived >= wanted && !ExpectsMembers(gang)) {
    record.whole = true;
    return;
  }
  Duration delay = Duration::max();
  if (!unit.placed.empty() && gang.hold_for > Duration::zero()) delay = gang.hold_for;
  const bool lacks_pods = arrived + std::ssize(unit.ready) < wanted && !ExpectsMembers(gang);
  if (lacks_pods && !record.owners.empty() && !IsQuiet(unit))
    delay = std::min(delay, record.members_since + kQuietTime - now);
  if (delay != Duration::max())
    record.wake = host_.loop().After(delay, [this, key = unit.key] { host_.RequeueUnit(key); });
}

void GangProgress::Forget(const std::string& key) {
  if (auto entry = records_.extract(key)) SetOwners(key, entry.mapped(), {});
}

void GangProgress::OnOwnerChanged(const std::string& owner) {
  std::vector<std::string> gangs;
  for (auto link = described_by_.lower_bound({owner, ""});
       link != described_by_.end() && (owner.empty() || link->first == owner); ++link) {
    gangs.push_back(link->second);
  }
  for (const std::string& gang : gangs) host_.RequeueUnit(gang);
}

void GangProgress::SetOwners(const std::string& key, Record& record, std::vector<std::string> owners) {
  if (owners == record.owners) return;
  for (const std::string& owner : record.owners) described_by_.erase({owner, key});
  for (const std::string& owner : owners) described_by_.emplace(owner, key);
  record.owners = std::move(owners);
}

}  // namespace muster
