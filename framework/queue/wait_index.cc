#include "framework/queue/wait_index.h"

#include <limits>

#include <absl/strings/str_join.h>

#include "base/text.h"
#include "framework/cycle/prepared_pod.h"

namespace muster {

void WaitIndex::Add(QueuedUnit& unit, std::vector<WaitCondition> conditions) {
  for (WaitCondition& condition : conditions) {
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
    if (waiting.units.insert(&unit).second) unit.wait_classes.push_back(&waiting);
  }
}

void WaitIndex::Remove(QueuedUnit& unit) {
  for (WaitClass* waiting : std::exchange(unit.wait_classes, {})) {
    waiting->units.erase(&unit);
    if (!waiting->units.empty()) continue;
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
      PreparedPod(*waiting->condition.pod, *waiting->profile, cluster_).Filter(nodes);
      if (!nodes.empty()) helped.push_back(waiting);
    }
  }
  WakeAll(helped);
}

void WaitIndex::WakeAll(const std::vector<WaitClass*>& classes) {
  // Gathered first, because removing a unit may end any of the classes.
  absl::flat_hash_set<QueuedUnit*> units;
  for (const WaitClass* waiting : classes) units.insert(waiting->units.begin(), waiting->units.end());
  for (QueuedUnit* unit : units) {
    Remove(*unit);
    wake_(*unit);
  }
}

}  // namespace muster
