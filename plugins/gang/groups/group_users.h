#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "framework/plugin/host.h"
#include "framework/plugin/unit.h"
#include "plugins/gang/owners/owners.h"

namespace muster::gang {

class GroupStore;

// A reference to a group object, which may not exist.
struct GroupRef {
  bool operator==(const GroupRef&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const GroupRef& ref) {
    return Hash::combine(std::move(hash), ref.store, ref.ns, ref.name);
  }

  GroupStore* store = nullptr;
  std::string ns;
  std::string name;
};

// Tracks which group objects each of our gangs depended on when it was last assessed.
class GroupUsers {
 public:
  explicit GroupUsers(PluginHost& host) : host_(host), index_(host.shared().Get<Owners>(host).index()) {}

  // Records the objects that the unit depends on, replacing the earlier list.
  void Note(const Unit& unit, std::vector<GroupRef> objects);
  // Drops the unit's record, and returns the objects that it listed.
  std::vector<GroupRef> Forget(const std::string& unit_key);
  bool Uses(const GroupRef& object) const { return keys_.contains(object); }

  // Cancels the unsent binds of the gangs that use `object`, and requeues those gangs.
  void Replan(const GroupRef& object, const std::string& why);
  // Call when a kind of group object has been listed, or can no longer be read.
  void OnListed() const { index_.OnListed(); }
  void RequeueUsersOf(const GroupStore& store);

 private:
  struct User {
    std::vector<GroupRef> objects;
    std::vector<PodPtr> unbound;
  };

  PluginHost& host_;
  const OwnerIndex& index_;
  std::map<std::string, User> users_;  // By unit key.
  absl::flat_hash_map<GroupRef, std::set<std::string>> keys_;
};

}  // namespace muster::gang
