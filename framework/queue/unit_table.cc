#include "framework/queue/unit_table.h"

namespace muster {

UnitTable::UnitTable(std::span<const std::unique_ptr<Profile>> profiles,
                     std::function<void(QueuedUnit&)> on_change, std::function<void(QueuedUnit&)> on_destroy)
    : on_change_(std::move(on_change)), on_destroy_(std::move(on_destroy)) {
  for (const auto& profile : profiles) {
    profiles_[profile->scheduler_name] = profile.get();
    if (reader_of_foreign_gangs_ == nullptr && profile->gangs.plugin != nullptr)
      reader_of_foreign_gangs_ = profile.get();
  }
}

UnitTable::Membership UnitTable::MembershipOf(const Pod* pod) const {
  if (pod == nullptr || pod->terminating) return {};
  const auto found = profiles_.find(pod->spec.scheduler_name);
  const Profile* profile = found != profiles_.end() ? found->second : nullptr;
  const Profile* reader = profile != nullptr ? profile : reader_of_foreign_gangs_;
  std::string gang = reader != nullptr && reader->gangs.plugin != nullptr ? reader->gangs->GangKey(*pod) : "";
  if (!gang.empty()) return {std::move(gang), profile, true};
  return profile == nullptr || pod->bound() ? Membership() : Membership{pod->uid, profile};
}

QueuedUnit* UnitTable::GangOf(const Pod& pod) {
  const auto found = gang_of_.find(pod.uid);
  return found == gang_of_.end() ? nullptr : found->second;
}

QueuedUnit* UnitTable::UnitOf(const Pod& pod) {
  QueuedUnit* gang = GangOf(pod);
  return gang != nullptr ? gang : Find(pod.uid);
}

const QueuedUnit* UnitTable::FindUnitOf(const Pod& pod) const {
  const auto found = units_.find(KeyOf(pod));
  return found == units_.end() ? nullptr : &found->second;
}

std::string UnitTable::KeyOf(const Pod& pod) const {
  const auto found = gang_of_.find(pod.uid);
  return found == gang_of_.end() ? pod.uid : found->second->unit.key;
}

void UnitTable::Update(const PodPtr& before, const PodPtr& after) {
  const Membership membership = MembershipOf(after.get());
  QueuedUnit* unit = before ? UnitOf(*before) : nullptr;
  if (unit == nullptr || unit->unit.key != membership.key) {
    if (unit != nullptr) Leave(*unit, *before);
    if (!membership.key.empty()) Join(membership, after);
    return;
  }
  QueuedUnit::Member& member = unit->members.at(after->name);
  // Neither our own status writes nor the news of our own binds is a reason to look again.
  const bool placed = member.committed || member.pod->bound();
  if (!placed && (after->bound() || !SameSchedulingInputs(*before, *after))) on_change_(*unit);
  unit->snapshot_is_current = false;
  member.pod = after;
  if (after->bound()) member.committed = false;
}

void UnitTable::Regroup(const std::string& key) {
  const QueuedUnit* unit = Find(key);
  if (unit == nullptr) return;
  std::vector<PodPtr> pods;
  pods.reserve(unit->members.size());
  for (const auto& [name, member] : unit->members) pods.push_back(member.pod);
  for (const PodPtr& pod : pods) {
    if (IsMisplaced(*pod)) Move(pod);
  }
}

bool UnitTable::IsMisplaced(const Pod& pod) const {
  const QueuedUnit* unit = FindUnitOf(pod);
  const std::string key = MembershipOf(&pod).key;
  return unit == nullptr ? !key.empty() : unit->unit.key != key;
}

void UnitTable::Move(const PodPtr& pod) {
  QueuedUnit* unit = UnitOf(*pod);
  const bool committed = unit != nullptr && Leave(*unit, *pod);
  const Membership membership = MembershipOf(pod.get());
  if (!membership.key.empty()) Join(membership, pod).committed = committed;
}

void UnitTable::Imagine(std::span<const PodPtr> stand_ins, QueuedUnit& unit) const {
  unit.unit.key = MembershipOf(stand_ins.front().get()).key;
  unit.is_gang = true;
  unit.own_members = stand_ins.size();
  for (const PodPtr& pod : stand_ins) unit.members[pod->name] = {pod, profiles_.at(pod->spec.scheduler_name)};
}

bool UnitTable::Leave(QueuedUnit& unit, const Pod& pod) {
  on_change_(unit);
  const auto member = unit.members.find(pod.name);
  const bool committed = member->second.committed;
  if (member->second.profile != nullptr) --unit.own_members;
  if (unit.is_gang) gang_of_.erase(pod.uid);
  unit.members.erase(member);
  if (unit.members.empty()) {
    on_destroy_(unit);

    units_.erase(units_.find(unit.unit.key));
  }
  return committed;
}

QueuedUnit::Member& UnitTable::Join(const Membership& membership, const PodPtr& pod) {
  const auto [entry, is_new] = units_.try_emplace(membership.key);
  QueuedUnit& unit = entry->second;
  if (is_new) {
    unit.unit.key = membership.key;
    unit.is_gang = membership.is_gang;
    unit.unit.arrival = ++arrivals_;
  }
  on_change_(unit);
  if (membership.profile != nullptr) ++unit.own_members;
  if (unit.is_gang) gang_of_[pod->uid] = &unit;
  return unit.members[pod->name] = {pod, membership.profile};
}

QueuedUnit* UnitTable::Find(const std::string& key) {
  const auto found = units_.find(key);
  return found == units_.end() ? nullptr : &found->second;
}

}  // namespace muster
