#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "framework/queue/queued_unit.h"

namespace muster {

// Which unit each of our pods, and each member of any gang, belongs to, and which units have changed since
// they were last assessed.
class UnitTable {
 public:
  // `on_stale` is called as a unit turns stale, which it does before it loses its last member and is
  // destroyed.
  UnitTable(std::span<const std::unique_ptr<Profile>> profiles, std::function<void(QueuedUnit&)> on_stale,
            std::function<void(QueuedUnit&)> on_destroy);

  // Follows one change of a pod, as a Mirror reports it.
  void Update(const PodPtr& before, const PodPtr& after);
  // Asks anew which unit each member of this one belongs to.
  void Regroup(const std::string& key);

  // The key of the unit that the pod is a member of, or else its UID.
  std::string KeyOf(const Pod& pod) const;
  // Null if there is none.
  QueuedUnit* Find(const std::string& key);
  // Null if the pod is in none.
  QueuedUnit* GangOf(const Pod& pod);
  // The profile that reads the gangs of other schedulers; null if none knows gangs.
  const Profile* reader_of_foreign_gangs() const { return reader_of_foreign_gangs_; }
  size_t size() const { return units_.size(); }
  // In no particular order.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (const auto& [key, unit] : units_) visit(unit);
  }
  // The unit that the pod is a member of; null if it is in none.
  const QueuedUnit* FindUnitOf(const Pod& pod) const;

  void MarkStale(QueuedUnit& unit);
  bool any_stale() const { return !stale_.empty(); }
  // The stale units in the order of their arrival. None is stale afterwards.
  std::vector<QueuedUnit*> TakeStale();

 private:
  struct Membership {
    std::string key;  // Empty if the pod is in no unit.
    const Profile* profile = nullptr;
    bool is_gang = false;
  };

  Membership MembershipOf(const Pod* pod) const;
  QueuedUnit* UnitOf(const Pod& pod);
  // Returns whether the pod had been committed.
  bool Leave(QueuedUnit& unit, const Pod& pod);
  QueuedUnit::Member& Join(const Membership& membership, const PodPtr& pod);

  absl::flat_hash_map<Symbol, const Profile*> profiles_;
  const Profile* reader_of_foreign_gangs_ = nullptr;
  std::function<void(QueuedUnit&)> on_stale_;
  std::function<void(QueuedUnit&)> on_destroy_;
  absl::node_hash_map<std::string, QueuedUnit> units_;
  // By pod UID. A gang's key may change while its pods do not, so it cannot be asked for again.
  absl::flat_hash_map<std::string, QueuedUnit*> gang_of_;
  absl::btree_map<uint64_t, QueuedUnit*> stale_;  // By arrival.
  uint64_t arrivals_ = 0;
};

}  // namespace muster
