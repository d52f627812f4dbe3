#include "framework/commit/room_check.h"

#include <algorithm>

#include "base/text.h"

namespace muster {

namespace {

// Null if the plugin does not run at that point.
template <typename Point>
const Hook<Point>* HookOf(const std::vector<Hook<Point>>& hooks, size_t plugin) {
  const auto found = std::ranges::find(hooks, plugin, &Hook<Point>::index);
  return found == hooks.end() ? nullptr : &*found;
}

Verdict Ask(const Hook<FilterPlugin>& filter, const Profile& profile, const Pod& pod, NodeId node,
            bool only_room, const ClusterState& cluster) {
  PluginState state;
  const PodContext context{pod, state, cluster};
  if (const auto* pre_filter = HookOf(profile.pre_filter, filter.index)) {
    Verdict verdict = (*pre_filter)->PreFilter(context).verdict;
    if (verdict.code != Verdict::Code::kSuccess) return verdict;
  }
  ShapeKey unused;
  const Scope scope = filter->SignFilter(context, unused);
  if (scope != Scope::kNode && (only_room || scope != Scope::kStatic)) return Verdict::Skip();
  NodeSet nodes(node);
  Diagnosis diagnosis;
  Candidates candidates(nodes, &diagnosis);
  filter->Filter(context, candidates);
  return nodes.empty() ? diagnosis.causes.at(0).verdict : Verdict::Success();
}

}  // namespace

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
      // Promises were considered when the plan was made, and may overfill a node on purpose.
      holds_.LiftAllPromises(trial);
    }
    verdicts[i] = Check(*hold, profile, false, trial);
  }
  return verdicts;
}

Verdict RoomCheck::Recheck(const Assignment& member, const Profile& profile) {
  const Hold* hold = holds_.Find(member.pod->uid);
  if (hold == nullptr) return Verdict::Success();
  Trial trial(cluster_);
  holds_.LiftPromisesOn(hold->node, trial);
  return Check(*hold, profile, true, trial);
}

Verdict RoomCheck::Check(const Hold& hold, const Profile& profile, bool only_room, Trial& trial) {
  const std::optional<NodeId> node = cluster_.Find(hold.node);
  if (!node) return Verdict::Error(Cat("node ", hold.node.text(), " went away before the bind"));
  const size_t with_the_pod = trial.Checkpoint();
  trial.RemovePod(*hold.pod, *node);
  for (const auto& filter : profile.filter) {
    // Such a plugin has already reserved what the pod needs, and would now find it taken.
    if (HookOf(profile.reserve, filter.index) != nullptr) continue;
    const Verdict verdict = Ask(filter, profile, *hold.pod, *node, only_room, cluster_);
    // A pod that fails stays out of the trial, which may leave room for its siblings.
    if (!verdict.passed())
      return Verdict::Unschedulable(
          Cat("node ", hold.node.text(), " changed before the bind: ", verdict.message));
  }
  trial.RollBackTo(with_the_pod);
  return Verdict::Success();
}

}  // namespace muster
