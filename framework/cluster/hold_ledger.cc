#include "framework/cluster/hold_ledger.h"

namespace muster {

void HoldLedger::Add(Hold hold) {
  const std::string uid = hold.pod->uid;
  Release(uid, hold.node);
  if (hold.kind == Hold::Kind::kPromised) {
    auto marked = std::make_shared<Pod>(*hold.pod);
    marked->promised = true;
    hold.pod = std::move(marked);
    promised_by_owner_.emplace(hold.owner, uid);
    promised_by_priority_.emplace(hold.priority, uid);
  }
  cluster_.AddPod(hold.pod, hold.node);
  Timer expiry = hold.lifetime ? loop_.After(*hold.lifetime, [this, uid] { Release(uid); }) : Timer();
  entries_.emplace(uid, Entry{std::move(hold), std::move(expiry)});
}

void HoldLedger::Release(const std::string& pod_uid, const Symbol& taken) {
  const auto entry = entries_.extract(pod_uid);
  if (!entry) return;
  const Hold& hold = entry.mapped().hold;
  promised_by_owner_.erase({hold.owner, entry.key()});
  promised_by_priority_.erase({hold.priority, entry.key()});
  cluster_.RemovePod(*hold.pod, hold.node);
  if (hold.node != taken) on_freed_(hold);
}

const Hold* HoldLedger::Find(const std::string& pod_uid) const {
  const auto found = entries_.find(pod_uid);
  return found == entries_.end() ? nullptr : &found->second.hold;
}

std::vector<PodPtr> HoldLedger::PromisedBelow(int32_t priority, const Symbol& node) const {
  std::vector<PodPtr> pods;
  for (const auto& [held_at, uid] : promised_by_priority_) {
    if (held_at >= priority) break;
    if (const Hold& hold = *Find(uid); hold.node == node) pods.push_back(hold.pod);
  }
  return pods;
}

void HoldLedger::LiftFor(const std::string& owner, int32_t priority, Trial& trial) const {
  if (promised_by_priority_.empty()) return;
  const auto lift = [&](const Hold& hold) {
    if (const std::optional<NodeId> node = cluster_.Find(hold.node)) trial.RemovePod(*hold.pod, *node);
  };
  for (const auto& [held_at, uid] : promised_by_priority_) {
    if (held_at >= priority) break;
    lift(*Find(uid));
  }
  for (auto own = promised_by_owner_.lower_bound({owner, ""});
       own != promised_by_owner_.end() && own->first == owner; ++own) {
    if (const Hold& hold = *Find(own->second); hold.priority >= priority) lift(hold);
  }
}

}  // namespace muster
