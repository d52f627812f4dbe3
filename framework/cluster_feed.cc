#include "framework/cluster_feed.h"

namespace muster {

void ClusterFeed::OnPodChanged(const PodPtr& before, const PodPtr& after) {
  dispatcher_.OnPodChanged(before, after);
  const bool was_bound = before && before->bound();
  if (was_bound && after && after->node_name == before->node_name && SameSchedulingInputs(*before, *after)) {
    cluster_.RefreshPod(*before, after, before->node_name);
    return;
  }

  if (was_bound) {
    cluster_.RemovePod(*before, before->node_name);
    OnRoomFreed(*before, before->node_name);
  }
  if (!after) {
    holds_.Release(before->uid);
  } else if (after->bound()) {
    cluster_.AddPod(after, after->node_name);
    holds_.Release(after->uid, after->node_name);
    dispatcher_.waits().OnEvent({ClusterEvent::Kind::kPodAdded, after.get()});
  } else if (!before || before->nominated_node != after->nominated_node) {
    dispatcher_.HoldNomination(after, after->nominated_node);
  } else if (const Hold* hold = holds_.Find(after->uid);
             hold != nullptr && !SameSchedulingInputs(*before, *after)) {
    // The status may not show our own nomination yet.
    dispatcher_.HoldNomination(after, Symbol(hold->node));
  }
}

void ClusterFeed::OnNodeChanged(const NodePtr& before, const NodePtr& after) {
  if (before && after && *before == *after) return;
  if (after) {
    dispatcher_.waits().NoteLoosened(cluster_.SetNode(after));
  } else {
    dispatcher_.OnNodeRemoved(before->name);
    cluster_.RemoveNode(before->name);
  }
  dispatcher_.waits().OnEvent({after ? ClusterEvent::Kind::kNodeChanged : ClusterEvent::Kind::kNodeRemoved});
}

void ClusterFeed::OnRoomFreed(const Pod& pod, const Symbol& node) {
  if (const std::optional<NodeId> id = cluster_.Find(node)) dispatcher_.waits().NoteLoosened(*id);
  dispatcher_.waits().OnEvent({ClusterEvent::Kind::kPodRemoved, &pod});
  dispatcher_.Poke();
}

}  // namespace muster
