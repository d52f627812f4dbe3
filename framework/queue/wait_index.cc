#include "framework/queue/wait_index.h"

#include <limits>

#include <absl/strings/str_join.h>

#include "base/text.h"
#include "framework/cycle/prepared_pod.h"

namespace muster {

void WaitIndex::Add(QueuedUnit& unit, std::vector<WaitCondition> conditions) {
  for (const PodPtr& pod : unit.unit.ready) {
    for (const PodVolume& volume : pod->spec.volumes) {
      if (by_volume_[volume.id].insert(&unit).second) volumes_of_[&unit].push_back(volume.id);
    }
  }
  for (WaitCondition& condition : conditions) {
    PodPtr pod = condition.pod;
    condition.key = Cat(absl::StrJoin(condition.plugins, ","), ":", condition.key);
    const auto [entry, is_new] = classes_.try_emplace(condition.key);
    WaitClass& waiting = entry->second;
    if (is_new) {
      waiting.condition = std::move(condition);
      waiting.profile = unit.profile;
      if (waiting.condition.wants_node) want_nodes_.insert(&waiting);
      for (const size_t plugin : waiting.condition.plugins)
        by_plugin_[&unit.profile->plugins[plugin]].insert(&waiting);
    }
    if (waiting.units.try_emplace(&unit, std::move(pod)).second) unit.wait_classes.push_back(&waiting);
  }
}

void WaitIndex::ForgetVolumes(QueuedUnit& unit) {
  const auto entry = volumes_of_.extract(&unit);
  if (!entry) return;
  for (const Symbol& volume : entry.mapped()) {
    const auto users = by_volume_.find(volume);
    users->second.erase(&unit);
    if (users->second.empty()) by_volume_.erase(users);
  }
}

void WaitIndex::Remove(QueuedUnit& unit) {
  ForgetVolumes(unit);
  for (WaitClass* waiting : std::exchange(unit.wait_classes, {})) {
    const PodPtr own = waiting->units.extract(&unit).mapped();
    if (!waiting->units.empty()) {
      // The claims of a pod that has left no longer say anything about those that stay.
      if (own == waiting->condition.pod && !own->spec.volumes.empty())
        waiting->condition.pod = waiting->units.begin()->second;
      continue;
    }
    want_nodes_.erase(waiting);
    for (const size_t plugin : waiting->condition.plugins)
      by_plugin_[&waiting->profile->plugins[plugin]].erase(waiting);
    classes_.erase(classes_.find(waiting->condition.key));
  }
}

void WaitIndex::OnEvent(const ClusterEvent& event) {
  if (classes_.empty()) return;
  std::vector<WaitClass*> helped;
  for (const auto& [plugin, classes] : by_plugin_) {
    for (const RequeueHint& hint : plugin->hints) {
      if (hint.kind != event.kind) continue;
      for (WaitClass* waiting : classes) {
        if (!hint.helps || hint.helps(*waiting->condition.pod, event)) helped.push_back(waiting);
      }
    }
  }
  WakeAll(helped);
}

void WaitIndex::Requeue(const Profile& profile, size_t plugin, const std::function<bool(const Pod&)>& helps) {
  const auto found = by_plugin_.find(&profile.plugins[plugin]);
  if (found == by_plugin_.end()) return;
  std::vector<WaitClass*> helped;
  for (WaitClass* waiting : found->second) {
    if (!helps || helps(*waiting->condition.pod)) helped.push_back(waiting);
  }
  WakeAll(helped);
}

void WaitIndex::RequeueUsersOf(const Symbol& volume) {
  const auto users = by_volume_.find(volume);
  if (users == by_volume_.end()) return;
  for (QueuedUnit* unit : std::vector(users->second.begin(), users->second.end())) {
    Remove(*unit);
    wake_(*unit);
  }
}

void WaitIndex::NoteLoosened(NodeId node) {
  if (!want_nodes_.empty()) loosened_.Add(node);
}

void WaitIndex::CheckLoosenedNodes() {
  if (loosened_.empty()) return;
  NodeSet loosened = loosened_;
  loosened_.Clear();
  loosened.Intersect(cluster_.nodes());
  if (loosened.empty()) return;
  std::vector<WaitClass*> helped;
  {
    // Which promises count differs between the units of a class; leaving all out may only wake one too many.
    Trial without_promises(cluster_);
    holds_.LiftFor("", std::numeric_limits<int32_t>::max(), without_promises);
    for (WaitClass* waiting : want_nodes_) {
      NodeSet nodes = loosened;
      const Pod& pod = *waiting->condition.pod;
      PreparedPod prepared(pod, *waiting->profile, cluster_);
      prepared.Filter(nodes);
      // Another pod's use of its claim may have set the pod apart from the rest of its class.
      const bool strayed = !pod.spec.volumes.empty() && waiting->units.size() > 1 &&
                           !waiting->condition.key.ends_with(prepared.filter_key());
      if (!nodes.empty() || strayed) helped.push_back(waiting);
    }
  }
  WakeAll(helped);
}

void WaitIndex::WakeAll(const std::vector<WaitClass*>& classes) {
  // Gathered first, because removing a unit may end any of the classes.
  absl::flat_hash_set<QueuedUnit*> units;
  for (const WaitClass* waiting : classes) {
    for (const auto& [unit, pod] : waiting->units) units.insert(unit);
  }
  for (QueuedUnit* unit : units) {
    Remove(*unit);
    wake_(*unit);
  }
}

}  // namespace muster
