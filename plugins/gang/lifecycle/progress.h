#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "framework/plugin/host.h"
#include "framework/plugin/unit.h"

namespace muster::gang {

// Returns the key of the pod's gang; empty for a lone pod.
using GangKeyOf = std::function<std::string(const Pod&)>;

// Tracks how far each gang has started, and requeues it when a timeout passes without any pod changing. All
// state here can be lost harmlessly in a restart.
class GangProgress {
 public:
  GangProgress(PluginHost& host, Duration hold_timeout) : host_(host), hold_timeout_(hold_timeout) {}

  // Returns how much longer the gang counts as starting: until the hold timeout has passed since its first
  // bind, or since the latest bind of a member that requests resources.
  Duration TimeLeft(const std::string& key, const Gang& gang) const;
  // Whether all the gang's members have had a node at once, and some still do.
  bool WasWhole(const Unit& unit) const;
  // Whether the unit has had the same members for `time`, as far as GangNotes::watches_members was set.
  bool IsQuiet(const Unit& unit, Duration time) const;
  // Whether some gang has `key` in GangNotes::depends_on.
  bool IsDependedOn(const std::string& key) const;

  void Assessed(const Unit& unit);
  void Forget(const std::string& key);
  // Requeues the gangs that have `owner` in GangNotes::depends_on, or all that have anything there if it is
  // empty.
  void OnOwnerChanged(const std::string& owner);

 private:
  struct Record {
    size_t members = 0;  // A digest of the members; 0 while nothing depends on it.
    TimePoint members_since;
    bool whole = false;
    // The time of the gang's first bind, in Unix seconds. That pod may be gone by now.
    std::optional<int64_t> started_at;
    std::vector<std::string> owners;
    Timer wake;
  };

  // Both return Unix seconds, or nullopt if no timestamp can be trusted.
  std::optional<int64_t> BindTimeOf(const Pod& pod) const;
  std::optional<int64_t> StartOf(const std::string& key, const Gang& gang) const;
  void SetOwners(const std::string& key, Record& record, const std::vector<std::string>& owners);

  PluginHost& host_;
  Duration hold_timeout_;
  absl::flat_hash_map<std::string, Record> records_;
  // Pairs of an owner's ObjectKey and a gang's key.
  std::set<std::pair<std::string, std::string>> described_by_;
};

// Counts the real members that are placed or have succeeded.
int64_t CountArrived(const Gang& gang);
// Whether the gang has placeholders that take room.
bool ExpectsMembers(const Gang& gang);

}  // namespace muster::gang
