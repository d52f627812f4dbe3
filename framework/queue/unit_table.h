#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "framework/queue/queued_unit.h"

namespace muster {

// Sorts pods into units: the unbound pods of this scheduler, and the members of any scheduler's gangs.
class UnitTable {
 public:
  // `on_change` is called when a unit gains or loses a member, or when one changes in a way that matters.
  // `on_destroy` is called for a unit that has lost its last member.
  UnitTable(std::span<const std::unique_ptr<Profile>> profiles, std::function<void(QueuedUnit&)> on_change,
            std::function<void(QueuedUnit&)> on_destroy);

  // Applies one change of a pod, as a Mirror reports it.
  void Update(const PodPtr& before, const PodPtr& after);
  // Asks anew which unit each member of this one belongs to.
  void Regroup(const std::string& key);

  // Returns whether the pod belongs in another unit than it is in, or in none.
  bool IsMisplaced(const Pod& pod) const;
  // Moves such a pod.
  void Move(const PodPtr& pod);

  // Makes `unit`, which is in no table, the gang of these stand-ins.
  void Imagine(std::span<const PodPtr> stand_ins, QueuedUnit& unit) const;

  // Returns the key of the pod's unit, or the pod's UID if it is in none.
  std::string KeyOf(const Pod& pod) const;
  // Returns the unit with this key, or null.
  QueuedUnit* Find(const std::string& key);
  const QueuedUnit* Find(const std::string& key) const {
    const auto found = units_.find(key);
    return found == units_.end() ? nullptr : &found->second;
  }
  // Returns the gang that the pod is a member of, or null.
  QueuedUnit* GangOf(const Pod& pod);
  // The profile that reads the gangs of other schedulers; null if none knows gangs.
  const Profile* reader_of_foreign_gangs() const { return reader_of_foreign_gangs_; }
  bool has_gangs() const { return !gang_of_.empty(); }
  size_t size() const { return units_.size(); }
  // Visits every unit, in no particular order.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (const auto& [key, unit] : units_) visit(unit);
  }
  template <typename Visit>
  void ForEach(Visit visit) {
    for (auto& [key, unit] : units_) visit(unit);
  }
  // Returns the unit that the pod is a member of, or null.
  const QueuedUnit* FindUnitOf(const Pod& pod) const;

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
  std::function<void(QueuedUnit&)> on_change_;
  std::function<void(QueuedUnit&)> on_destroy_;
  absl::node_hash_map<std::string, QueuedUnit> units_;
  // Each member's gang, by pod UID. It is stored because GangKey may change while the pod does not.
  absl::flat_hash_map<std::string, QueuedUnit*> gang_of_;

  uint64_t arrivals_ = 0;
};

}  // namespace muster
