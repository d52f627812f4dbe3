#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "framework/holds/hold_ledger.h"
#include "framework/plugin/profile.h"

namespace muster {

// Checks a plan again just before its binds. While a commit waits at Permit or PreBind, nodes can change, and
// other schedulers, which ignore our holds, can take the room.
class RoomCheck {
 public:
  RoomCheck(ClusterState& cluster, const HoldLedger& holds) : cluster_(cluster), holds_(holds) {}

  // Call when a node has changed, or has gained a pod that we did not put there.
  void NoteTightened(const Symbol& node) { tightened_at_[node] = ++now_; }
  // Call when no commit is open, to drop what was noted.
  void Forget();
  uint64_t now() const { return now_; }

  // Returns a verdict for each of `members`, or none if none of their nodes has tightened after `since`. Like
  // a kubelet, it runs only single-node filters, and it skips those of plugins that also Reserve.
  std::vector<Verdict> Run(std::span<const Assignment* const> members, const Profile& profile,
                           uint64_t since);

  // For a bind that is about to be repeated. Only the pods on its node can stop it, since its siblings may be
  // bound by now.
  Verdict Recheck(const Assignment& member, const Profile& profile);

 private:
  Verdict Check(const Hold& hold, const Profile& profile, bool only_room, Trial& trial);

  ClusterState& cluster_;
  const HoldLedger& holds_;
  uint64_t now_ = 0;
  absl::flat_hash_map<Symbol, uint64_t> tightened_at_;
};

}  // namespace muster
