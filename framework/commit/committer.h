#pragma once

#include <map>
#include <memory>
#include <string>

#include <absl/container/flat_hash_map.h>

#include "framework/commit/binder.h"
#include "framework/commit/in_flight_binds.h"
#include "framework/commit/room_check.h"
#include "framework/queue/per_namespace_queues.h"

namespace muster {

// Carries a plan through Reserve, Permit and PreBind, and hands it to the Binder. Each is a barrier for all
// members. A member that fails drops out, and if too few are left, all do and none is bound.
//
// While its namespace has too many binds in flight, a commit waits after Reserve, with its room held and
// nothing written.
class Committer {
 public:
  Committer(EventLoop& loop, ClusterState& cluster, HoldLedger& holds, const InFlightBinds& binds,
            Binder& binder, CommitListener& listener)
      : loop_(loop),
        holds_(holds),
        binds_(binds),
        binder_(binder),
        listener_(listener),
        room_(cluster, holds) {}

  // Holds the plan's room at once. `needed` is how many of the plan's members must succeed together. Returns
  // the commit's number, or 0 if `needed` is 0 and the members are committed independently.
  uint64_t Start(const Unit& unit, const Profile& profile, Plan plan, size_t needed,
                 const BindingAnnotations& annotations);

  // These affect only pods whose binds have not been sent.
  bool Withdraw(const Pod& pod, const Verdict& why);
  void WithdrawFromNode(const Symbol& node, std::string_view what_happened);
  // Call when a node has changed, or has gained a pod that we did not put there.
  void OnNodeTightened(const Symbol& node);
  // For shutdown: returns all pods that wait at Permit, now or later. The backlog is left to the next leader.
  void StopWaiting();

  // Call when InFlightBinds has room in `ns` again.
  void OnRoomForBinds(const std::string& ns);

  // The commits that wait for room in InFlightBinds.
  const PerNamespaceQueues& backlog() const { return backlog_; }
  bool idle() const { return commits_.size() == backlog_.size(); }

 private:
  struct Member;
  struct Commit;
  using CommitPtr = std::shared_ptr<Commit>;

  void Open(const Unit& unit, const Profile& profile, Plan plan, size_t needed,
            const BindingAnnotations& annotations);
  void Reserve(const CommitPtr& commit, size_t member);
  void Permit(const CommitPtr& commit, size_t member);
  void PreBind(const CommitPtr& commit, size_t member, size_t position);
  void DecidePermit(const CommitPtr& commit, size_t member, size_t plugin, const Verdict& verdict);
  void DropOut(const CommitPtr& commit, size_t member, const Verdict& why);
  // Commits advance in a task of their own, so that plugins and callers are never re-entered.
  void AdvanceSoon(const CommitPtr& commit);
  void Advance(const CommitPtr& commit);
  void AnnounceIfSlow(const CommitPtr& commit);
  bool MustWaitForBinds(const Commit& commit) const;
  void ReturnDropouts(const CommitPtr& commit);
  void DropThoseWithoutRoom(const CommitPtr& commit);
  void Bind(const CommitPtr& commit);

  EventLoop& loop_;
  HoldLedger& holds_;
  const InFlightBinds& binds_;
  Binder& binder_;
  CommitListener& listener_;
  RoomCheck room_;
  std::map<uint64_t, CommitPtr> commits_;
  PerNamespaceQueues backlog_;
  uint64_t commits_opened_ = 0;
  // The commit's serial number and the member's index in it, by pod UID.
  absl::flat_hash_map<std::string, std::pair<uint64_t, size_t>> members_;
  bool stopping_ = false;
};

}  // namespace muster
