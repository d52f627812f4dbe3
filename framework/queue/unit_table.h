#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "framework/queue/queued_unit.h"

namespace muster {

// Which unit each of our pods belongs to, and which units have changed since they were last assessed.
class UnitTable {
 public:
  // `on_stale` is called as a unit turns stale, which it does before it loses its last member and is
  // destroyed.
  UnitTable(std::span<const std::unique_ptr<Profile>> profiles, std::function<void(QueuedUnit&)> on_stale,
            std::function<void(QueuedUnit&)> on_destroy);

  // Follows one change of a pod, as a Mirror reports it. Other schedulers' pods are ignored.
  void Update(const PodPtr& before, const PodPtr& after);

  // The key of the unit that the pod is, or would be, a member of.
  std::string KeyOf(const Pod& pod) const;
  // Null if there is none.
  QueuedUnit* Find(const std::string& key);
  size_t size() const { return units_.size(); }

  void MarkStale(QueuedUnit& unit);
  bool any_stale() const { return !stale_.empty(); }
  // The stale units in the order of their arrival. None is stale afterwards.
  std::vector<QueuedUnit*> TakeStale();

 private:
  struct Membership {
    const Profile* profile = nullptr;  // Null if the pod is in no unit.
    bool is_gang = false;
    std::string key;
  };

  Membership MembershipOf(const Pod* pod) const;

  absl::flat_hash_map<Symbol, const Profile*> profiles_;
  std::function<void(QueuedUnit&)> on_stale_;
  std::function<void(QueuedUnit&)> on_destroy_;
  absl::node_hash_map<std::string, QueuedUnit> units_;
  absl::btree_map<uint64_t, QueuedUnit*> stale_;  // By arrival.
  uint64_t arrivals_ = 0;
};

}  // namespace muster
