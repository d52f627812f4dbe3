#include "framework/queue/unit_table.h"

namespace muster {

UnitTable::UnitTable(std::span<const std::unique_ptr<Profile>> profiles,
                     std::function<void(QueuedUnit&)> on_stale, std::function<void(QueuedUnit&)> on_destroy)
    : on_stale_(std::move(on_stale)), on_destroy_(std::move(on_destroy)) {
  for (const auto& profile : profiles) profiles_[profile->scheduler_name] = profile.get();
}

UnitTable::Membership UnitTable::MembershipOf(const Pod* pod) const {
  if (pod == nullptr || pod->terminating) return {};
  const auto found = profiles_.find(pod->spec.scheduler_name);
  if (found == profiles_.end()) return {};
  const Profile* profile = found->second;
  std::string gang = profile->gangs.plugin != nullptr ? profile->gangs->GangKey(*pod) : "";
  if (!gang.empty()) return {profile, true, std::move(gang)};
  return pod->bound() ? Membership() : Membership{profile, false, pod->uid};
}

std::string UnitTable::KeyOf(const Pod& pod) const {
  const Membership membership = MembershipOf(&pod);
  return membership.is_gang ? membership.key : pod.uid;
}

void UnitTable::Update(const PodPtr& before, const PodPtr& after) {
  const Membership was = MembershipOf(before.get());
  const Membership is = MembershipOf(after.get());
  if (was.profile != nullptr && was.key != is.key) {
    QueuedUnit& unit = units_.at(was.key);
    MarkStale(unit);
    unit.members.erase(before->name);
    if (unit.members.empty()) {
      on_destroy_(unit);
      stale_.erase(unit.arrival);
      units_.erase(was.key);
    }
  }
  if (is.profile == nullptr) return;

  const auto [entry, is_new] = units_.try_emplace(is.key);
  QueuedUnit& unit = entry->second;
  if (is_new) {
    unit.unit.key = is.key;
    unit.is_gang = is.is_gang;
    unit.arrival = ++arrivals_;
  }
  QueuedUnit::Member& member = unit.members[after->name];
  // Neither our own status writes nor the news of our own binds is a reason to look again.
  const bool placed = member.committed || (member.pod && member.pod->bound());
  if (!member.pod || (!placed && (after->bound() || !SameSchedulingInputs(*before, *after)))) MarkStale(unit);
  member.pod = after;
  member.profile = is.profile;
  if (after->bound()) member.committed = false;
}

QueuedUnit* UnitTable::Find(const std::string& key) {
  const auto found = units_.find(key);
  return found == units_.end() ? nullptr : &found->second;
}

void UnitTable::MarkStale(QueuedUnit& unit) {
  if (std::exchange(unit.stale, true)) return;
  stale_.emplace(unit.arrival, &unit);
  on_stale_(unit);
}

std::vector<QueuedUnit*> UnitTable::TakeStale() {
  std::vector<QueuedUnit*> taken;
  taken.reserve(stale_.size());
  for (const auto& [arrival, unit] : stale_) {
    unit->stale = false;
    taken.push_back(unit);
  }
  stale_.clear();
  return taken;
}

}  // namespace muster
