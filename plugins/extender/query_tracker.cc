#include "plugins/extender/query_tracker.h"

#include <algorithm>

namespace muster::extender {
namespace {

// Expires the answers of a unit that never uses them, such as a gang that has lost a member.
constexpr Duration kAnswerLife = std::chrono::minutes(1);
// Gathers a burst of changes to nodes into one retry.
constexpr Duration kNodeChangeDelay = std::chrono::seconds(1);
// The retry delay if no node changes. It only keeps the keys of deleted units from piling up.
constexpr Duration kRefusalLife = std::chrono::minutes(10);

}  // namespace

bool QueryTracker::Consult(const Unit& unit, const Pod& pod, absl::FunctionRef<NodeSet()> candidates) {
  if (const auto found = entries_.find(pod.uid); found != entries_.end()) {
    Entry& entry = found->second;
    // Labels and annotations do not count: some extenders write them as they filter.
    if (entry.unit_key == unit.key && entry.query->pod()->spec == pod.spec) {
      return entry.query->answered() && (unit.ready.size() > 1 || !AskAgainIfOutdated(entry, candidates));
    }
    Forget(pod.uid);
  }
  if (!Query::Concerns(context_.clients, pod)) return true;
  const auto member = std::ranges::find(unit.ready, &pod, &PodPtr::get);
  return Ask(unit.key, *member, candidates()).query->answered();
}

// The cluster may have changed while the extenders answered. Returns true if a new query is under way.
bool QueryTracker::AskAgainIfOutdated(Entry& entry, absl::FunctionRef<NodeSet()> candidates) {
  const Answer& answer = entry.query->answer();
  if (!answer.error.empty()) return false;
  finding_candidates_ = true;
  const NodeSet fitting = candidates();
  finding_candidates_ = false;
  if (fitting.empty() || fitting.Intersects(answer.passed)) return false;
  // If the nodes that they passed have filled up, they may pass others. If they passed none, only new nodes
  // can help; ask only once more then, since nodes may keep coming and the pod needs a status.
  NodeSet unasked = fitting;
  unasked.Subtract(answer.asked);
  if (answer.passed.empty() && (unasked.empty() || entry.asked_again)) return false;
  Entry& again = Ask(std::string(entry.unit_key), entry.query->pod(), fitting);
  again.asked_again = true;
  return !again.query->answered();
}

QueryTracker::Entry& QueryTracker::Ask(const std::string& unit_key, PodPtr pod, const NodeSet& nodes) {
  const std::string uid = pod->uid;
  Forget(uid);
  const auto [record, is_new] = units_.try_emplace(unit_key);
  UnitRecord& unit = record->second;
  if (is_new) unit.node_changes_before = node_changes_;
  unit.pods.insert(uid);
  Entry& entry = entries_[uid] = {
      .unit_key = unit_key, .query = std::make_shared<Query>(context_, std::move(pod), nodes, ++tickets_)};
  entry.query->Start([this, unit_key] { OnAnswered(unit_key); });
  if (!entry.query->answered()) {
    ++unit.unanswered;
    unit.expiry.Cancel();
  } else if (unit.unanswered == 0) {
    unit.expiry = loop_.After(kAnswerLife, [this, unit_key] { ForgetUnit(unit_key); });
  }
  return entry;
}

void QueryTracker::OnAnswered(const std::string& unit_key) {
  UnitRecord& unit = units_.at(unit_key);
  if (--unit.unanswered > 0) return;
  unit.expiry = loop_.After(kAnswerLife, [this, unit_key] { ForgetUnit(unit_key); });
  requeue_(unit_key);
}

void QueryTracker::Decided(const Unit& unit) {
  const auto found = units_.find(unit.key);
  if (found != units_.end() && !std::exchange(found->second.outlives_cycle, false)) ForgetUnit(unit.key);
}

bool QueryTracker::AskAboutMissedNodes(const Unit& unit) {
  bool any = false;
  for (const PodPtr& pod : unit.ready) {
    Entry* entry = FindAnswered(*pod);
    if (entry == nullptr || entry->missed.empty()) continue;
    // The set only grows, so the retries end.
    NodeSet nodes = entry->query->answer().asked;
    nodes.Unite(entry->missed);
    Ask(unit.key, pod, nodes).asked_again = true;
    any = true;
  }
  if (!any) return false;
  UnitRecord& record = units_.at(unit.key);
  record.outlives_cycle = true;
  if (record.unanswered == 0) requeue_(unit.key);
  return true;
}

void QueryTracker::GiveUp(const Unit& unit) {
  const auto found = units_.find(unit.key);
  if (found == units_.end()) return;
  const auto was_refused = [&](const std::string& uid) {
    return !entries_.at(uid).query->answer().refusals.empty();
  };
  if (std::ranges::any_of(found->second.pods, was_refused)) {
    refused_.insert(unit.key);
    WakeRefusedWithin(found->second.node_changes_before == node_changes_ ? kRefusalLife : kNodeChangeDelay);
  }
  ForgetUnit(unit.key);
}

QueryTracker::Entry* QueryTracker::FindAnswered(const Pod& pod) {
  const auto found = entries_.find(pod.uid);
  const bool usable = !finding_candidates_ && found != entries_.end() && found->second.query->answered();
  return usable ? &found->second : nullptr;
}

void QueryTracker::OnPodDeleted(const std::string& uid) {
  Forget(uid);
  refused_.erase(uid);
}

void QueryTracker::OnNodeDeleted(NodeId node) {
  for (auto& [uid, entry] : entries_) {
    entry.query->answer().Forget(node);
    entry.missed.Subtract(NodeSet(node));
  }
}

void QueryTracker::OnNodeChanged() {
  ++node_changes_;
  if (!refused_.empty()) WakeRefusedWithin(kNodeChangeDelay);
}

void QueryTracker::Forget(const std::string& uid) {
  const auto entry = entries_.extract(uid);
  if (!entry) return;
  const std::string& key = entry.mapped().unit_key;
  UnitRecord& unit = units_.at(key);
  unit.pods.erase(uid);
  if (unit.pods.empty()) {
    units_.erase(key);
  } else if (!entry.mapped().query->answered()) {
    OnAnswered(key);
  }
}

void QueryTracker::ForgetUnit(const std::string& key) {
  const auto unit = units_.extract(key);
  if (!unit) return;
  for (const std::string& uid : unit.mapped().pods) entries_.erase(uid);
}

void QueryTracker::WakeRefusedWithin(Duration delay) {
  if (wake_timer_.pending() && wake_at_ <= loop_.Now() + delay) return;
  wake_at_ = loop_.Now() + delay;
  wake_timer_ = loop_.After(delay, [this] {
    for (const std::string& key : std::exchange(refused_, {})) requeue_(key);
  });
}

}  // namespace muster::extender
