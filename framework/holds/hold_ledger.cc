#include "framework/holds/hold_ledger.h"

#include <absl/container/flat_hash_set.h>

#include "base/check.h"

namespace muster {

void HoldLedger::Set(Hold hold) {
  const std::string uid = hold.pod->uid;
  const Hold* earlier = Find(uid);
  const bool goes_on = earlier != nullptr && earlier->purpose == hold.purpose && earlier->node == hold.node;
  hold.since = goes_on ? earlier->since : loop_.Now();
  if (earlier != nullptr) Release(uid, hold.node);
  if (hold.purpose != Hold::Purpose::kAssumed) {
    auto marked = std::make_shared<Pod>(*hold.pod);
    marked->promised = true;
    marked->starting = hold.purpose == Hold::Purpose::kAdmission;
    hold.pod = std::move(marked);
  }
  cluster_.AddPod(hold.pod, hold.node);
  Timer expiry = ExpiryOf(hold);
  const Hold& added = entries_.emplace(uid, Entry{std::move(hold), std::move(expiry)}).first->second.hold;
  if (on_missing_ && added.for_missing_pod()) on_missing_(added, 1);
  if (added.purpose == Hold::Purpose::kAssumed) return;

  promised_by_node_[added.node].push_back(&added);
  if (added.purpose != Hold::Purpose::kReservation) ++promises_by_owner_[added.owner];
  if (added.is_placeholder()) {
    placeholders_[{added.purpose, added.owner}][uid] = &added;
  } else {
    nominations_by_owner_[{added.owner, uid}] = &added;
    nominations_by_priority_[{added.priority, uid}] = &added;
  }
}

void HoldLedger::Release(const std::string& pod_uid, const Symbol& taken) {
  const auto entry = entries_.extract(pod_uid);
  if (!entry) return;
  const Hold& hold = entry.mapped().hold;
  if (hold.purpose != Hold::Purpose::kAssumed) {
    ++promises_ended_;
    if (hold.purpose != Hold::Purpose::kReservation && --promises_by_owner_.at(hold.owner) == 0)
      promises_by_owner_.erase(hold.owner);
    if (const auto lot = placeholders_.find({hold.purpose, hold.owner}); lot != placeholders_.end()) {
      lot->second.erase(pod_uid);
      if (lot->second.empty()) placeholders_.erase(lot);
    }
    nominations_by_owner_.erase({hold.owner, pod_uid});
    nominations_by_priority_.erase({hold.priority, pod_uid});
    const auto on_node = promised_by_node_.find(hold.node);
    std::erase(on_node->second, &hold);
    if (on_node->second.empty()) promised_by_node_.erase(on_node);
  }
  cluster_.RemovePod(*hold.pod, hold.node);
  if (on_missing_ && hold.for_missing_pod()) on_missing_(hold, -1);
  if (hold.node != taken) on_freed_(hold);
}

void HoldLedger::Replace(const std::string& owner, Hold::Purpose purpose, std::vector<Hold> holds) {
  absl::flat_hash_set<std::string> wanted;
  for (Hold& hold : holds) {
    hold.owner = owner;
    hold.purpose = purpose;
    Check(hold.is_placeholder(), "Replace is for the purposes of placeholders");
    wanted.insert(hold.pod->uid);
    if (!Renew(hold)) Set(std::move(hold));
  }
  const auto lot = placeholders_.find({purpose, owner});
  if (lot == placeholders_.end()) return;
  std::vector<std::string> dropped;
  for (const auto& [uid, hold] : lot->second) {
    if (!wanted.contains(uid)) dropped.push_back(uid);
  }
  for (const std::string& uid : dropped) Release(uid);
}

bool HoldLedger::Renew(const Hold& wanted) {
  const auto found = entries_.find(wanted.pod->uid);
  if (found == entries_.end()) return false;
  Hold& held = found->second.hold;
  const auto terms = [](const Hold& hold) {
    return std::tie(hold.owner, hold.purpose, hold.node, hold.priority, hold.queue, hold.pod_exists,
                    hold.pod->labels, hold.pod->spec, hold.pod->picks);
  };
  if (terms(held) != terms(wanted)) return false;
  held.lifetime = wanted.lifetime;
  found->second.expiry = ExpiryOf(held);
  if (on_missing_ && held.for_missing_pod()) on_missing_(held, 0);
  return true;
}

Timer HoldLedger::ExpiryOf(const Hold& hold) {
  return hold.lifetime ? loop_.After(*hold.lifetime, [this, uid = hold.pod->uid] { Release(uid); }) : Timer();
}

const Hold* HoldLedger::Find(const std::string& pod_uid) const {
  const auto found = entries_.find(pod_uid);
  return found == entries_.end() ? nullptr : &found->second.hold;
}

std::vector<Hold> HoldLedger::HoldsOf(const std::string& owner, Hold::Purpose purpose) const {
  std::vector<Hold> holds;
  if (const auto lot = placeholders_.find({purpose, owner}); lot != placeholders_.end()) {
    for (const auto& [uid, hold] : lot->second) holds.push_back(*hold);
  }
  return holds;
}

std::span<const Hold* const> HoldLedger::PromisedOn(const Symbol& node) const {
  const auto found = promised_by_node_.find(node);
  if (found == promised_by_node_.end()) return {};
  return found->second;
}

const NodeSet& HoldLedger::PromisedNodes() const {
  if (std::exchange(promised_nodes_version_, cluster_.version()) == cluster_.version())
    return promised_nodes_;
  std::vector<NodeId> nodes;
  for (const auto& [name, promises] : promised_by_node_) {
    if (const std::optional<NodeId> node = cluster_.Find(name)) nodes.push_back(*node);
  }
  return promised_nodes_ = NodeSet(nodes);
}

void HoldLedger::ForEachAdmission(const std::string& owner,
                                  absl::FunctionRef<void(const Hold&)> visit) const {
  if (const auto lot = placeholders_.find({Hold::Purpose::kAdmission, owner}); lot != placeholders_.end()) {
    for (const auto& [uid, hold] : lot->second) visit(*hold);
  }
}

NodeSet HoldLedger::AdmittedNodesOf(const Unit& unit) const {
  std::vector<NodeId> nodes;
  for (const std::string& owner : unit.admissions) {
    ForEachAdmission(owner, [&](const Hold& hold) {
      if (const std::optional<NodeId> node = cluster_.Find(hold.node)) nodes.push_back(*node);
    });
  }
  return NodeSet(nodes);
}

NodeSet HoldLedger::PromisedNodesOf(absl::FunctionRef<bool(const Symbol& queue)> test) const {
  std::vector<NodeId> nodes;
  const auto add = [&](const Hold& hold) {
    if (const std::optional<NodeId> node = cluster_.Find(hold.node)) nodes.push_back(*node);
  };
  for (const auto& [key, lot] : placeholders_) {
    if (!test(lot.begin()->second->queue)) continue;
    for (const auto& [uid, hold] : lot) add(*hold);
  }
  for (const auto& [key, hold] : nominations_by_priority_) {
    if (test(hold->queue)) add(*hold);
  }
  return NodeSet(nodes);
}

void HoldLedger::Lift(const Hold& hold, Trial& trial) const {
  if (const std::optional<NodeId> node = cluster_.Find(hold.node)) trial.RemovePod(*hold.pod, *node);
}

void HoldLedger::LiftFor(const Unit& unit, Trial& trial) const {
  if (promised_by_node_.empty()) return;
  const auto lift = [&](const Hold& hold) { Lift(hold, trial); };
  for (const auto& [key, lot] : placeholders_) {
    // Admissions come last. There may be thousands, and a unit knows which are its own.
    if (key.first == Hold::Purpose::kAdmission) break;
    // An owner's placeholders all yield alike, so testing one of them is enough.
    if (lot.begin()->second->CountsAgainst(unit)) continue;
    for (const auto& [uid, hold] : lot) lift(*hold);
  }
  for (const std::string& owner : unit.admissions) ForEachAdmission(owner, lift);
  if (unit.stands_in()) ForEachAdmission(unit.key, lift);
  for (const auto& [key, hold] : nominations_by_priority_) {
    if (hold->priority >= unit.priority) break;
    if (!hold->CountsAgainst(unit)) Lift(*hold, trial);
  }
  for (auto own = nominations_by_owner_.lower_bound({unit.key, ""});
       own != nominations_by_owner_.end() && own->first.first == unit.key; ++own) {
    if (own->second->priority >= unit.priority) Lift(*own->second, trial);
  }
}

void HoldLedger::LiftFor(const Unit& unit, const NodeSet& nodes, Trial& trial) const {
  nodes.ForEach([&](NodeId node) {
    for (const Hold* hold : PromisedOn(cluster_.node(node).name)) {
      if (!hold->CountsAgainst(unit)) trial.RemovePod(*hold->pod, node);
    }
  });
}

bool HoldLedger::LiftPlaceholdersAgainst(const Unit& unit, Trial& trial) const {
  const size_t start = trial.Checkpoint();
  for (const auto& [key, lot] : placeholders_) {
    if (!lot.begin()->second->CountsAgainst(unit)) continue;
    for (const auto& [uid, hold] : lot) Lift(*hold, trial);
  }
  return trial.Checkpoint() > start;
}

void HoldLedger::LiftPromisesOn(const Symbol& node, Trial& trial) const {
  for (const Hold* hold : PromisedOn(node)) Lift(*hold, trial);
}

void HoldLedger::LiftReservationsOn(const NodeSet& nodes, const Unit& unit, Trial& trial) const {
  nodes.ForEach([&](NodeId node) {
    for (const Hold* hold : PromisedOn(cluster_.node(node).name)) {
      if (hold->purpose == Hold::Purpose::kReservation && hold->CountsAgainst(unit))
        trial.RemovePod(*hold->pod, node);
    }
  });
}

void HoldLedger::LiftAllPromises(Trial& trial) const {
  for (const auto& [key, lot] : placeholders_) {
    for (const auto& [uid, hold] : lot) Lift(*hold, trial);
  }
  for (const auto& [key, hold] : nominations_by_priority_) Lift(*hold, trial);
}

}  // namespace muster
