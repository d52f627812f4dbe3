#include "framework/commit/room_check.h"

#include "base/text.h"
#include "framework/cycle/prepared_pod.h"

namespace muster {

void RoomCheck::Forget() {
  if (!tightened_at_.empty()) tightened_at_.clear();
}

std::vector<Verdict> RoomCheck::Run(std::span<const Assignment* const> members, const Profile& profile,
                                    uint64_t since) {
  std::vector<Verdict> verdicts;
  Trial trial(cluster_);
  for (size_t i = 0; i < members.size(); ++i) {
    const auto tightened = tightened_at_.find(members[i]->node_name);
    const Hold* hold = holds_.Find(members[i]->pod->uid);
    if (tightened == tightened_at_.end() || tightened->second <= since || hold == nullptr) continue;
    if (verdicts.empty()) {
      verdicts.resize(members.size());
      // They were weighed when the plan was made, and may overfill a node on purpose.
      holds_.LiftAllPromises(trial);
    }
    verdicts[i] = Check(*hold, profile, trial);
  }
  return verdicts;
}

Verdict RoomCheck::Check(const Hold& hold, const Profile& profile, Trial& trial) {
  const std::optional<NodeId> node = cluster_.Find(hold.node);
  if (!node) return Verdict::Error(Cat("node ", hold.node.text(), " went away before the bind"));
  const size_t with_the_pod = trial.Checkpoint();
  trial.RemovePod(*hold.pod, *node);
  PreparedPod prepared(*hold.pod, profile, cluster_);
  NodeSet nodes(*node);
  Diagnosis diagnosis;
  for (const auto& [hook, scope] : prepared.filters()) {
    if (nodes.empty() || (scope != Scope::kStatic && scope != Scope::kNode)) continue;
    Candidates candidates(nodes, &diagnosis);
    hook->Filter(prepared.ContextFor(hook.index), candidates);
  }
  // A pod that fails stays out of the trial, which may leave room for its siblings.
  if (nodes.empty()) {
    return Verdict::Unschedulable(
        Cat("node ", hold.node.text(), " changed before the bind: ", diagnosis.causes.at(0).verdict.message));
  }
  trial.RollBackTo(with_the_pod);
  return Verdict::Success();
}

}  // namespace muster
