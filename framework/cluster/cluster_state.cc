#include "framework/cluster/cluster_state.h"

#include <algorithm>

#include "base/check.h"

namespace muster {
namespace {

// Unlike Abseil's hash, this is the same in every process.
uint32_t StableHash(std::string_view text, uint64_t seed) {
  uint64_t hash = seed;
  for (const char c : text) {
    hash = (hash + static_cast<unsigned char>(c)) * 0x9E3779B97F4A7C15ULL;
    hash ^= hash >> 29U;
  }
  return static_cast<uint32_t>((hash * 0x9E3779B97F4A7C15ULL) >> 32U);
}

void FillLabel(LabelColumn& column, const Symbol& key, NodeId id, const Node* node) {
  const Symbol* value = node != nullptr ? node->labels.Find(key) : nullptr;
  column.labelled.Set(id, value != nullptr);
  column.values[id] = value != nullptr ? *value : Symbol();
}

}  // namespace

std::optional<NodeId> ClusterState::Find(const Symbol& name) const {
  const auto found = ids_.find(name);
  if (found == ids_.end() || !existing_.Test(found->second)) return std::nullopt;
  return found->second;
}

const LabelColumn& ClusterState::label(const Symbol& key) const {
  if (const LabelColumn* known = label_columns_.Find(key)) return *known;
  if (!nodes_with_label_.contains(key)) return unlabelled_;
  LabelColumn& column = label_columns_[key];
  column.values.Grow(slots());
  NodeSet(existing_).ForEach([&](NodeId id) { FillLabel(column, key, id, &node(id)); });
  return column;
}

NodeId ClusterState::SetNode(NodePtr node) {
  const NodeId id = SlotFor(node->name);
  ReplaceNode(id, std::move(node));
  return id;
}

void ClusterState::RemoveNode(const Symbol& name) {
  const std::optional<NodeId> id = Find(name);
  if (!id) return;
  const NodePtr owner_of_name = slots_[*id].node;
  ReplaceNode(*id, nullptr);
  FreeIfUnused(name);
}

void ClusterState::AddPod(PodPtr pod, const Symbol& node_name) {
  const NodeId id = SlotFor(node_name);
  if (recording_ != nullptr) recording_->push_back({pod, id, pods(id).size(), true});
  InsertPod(std::move(pod), id, pods(id).size());
}

void ClusterState::RemovePod(const Pod& pod, const Symbol& node_name) {
  const NodeId id = ids_.at(node_name);
  const size_t position = PositionOf(pod, id);
  const PodPtr owner_of_name = ErasePod(id, position);
  if (recording_ != nullptr) recording_->push_back({owner_of_name, id, position, false});
  FreeIfUnused(node_name);
}

void ClusterState::RefreshPod(const Pod& before, PodPtr after, const Symbol& node_name) {
  const NodeId id = ids_.at(node_name);
  const size_t position = PositionOf(before, id);
  PodPtr& pod = slots_[id].pods[position];
  if (recording_ != nullptr)
    recording_->insert(recording_->end(), {{pod, id, position, false}, {after, id, position, true}});
  pod = std::move(after);
  versions_[id] = ++versions_made_;
}

void ClusterState::NoteChange(NodeId id, bool object_changed) {
  journal_.Record(id, object_changed, slots());
  versions_[id] = version_ = ++versions_made_;
}

NodeId ClusterState::SlotFor(const Symbol& name) {
  if (const auto found = ids_.find(name); found != ids_.end()) return found->second;
  if (free_slots_.empty()) {
    const size_t grown = slots() + kLanes;
    for (size_t index = grown; index > slots(); --index)
      free_slots_.push_back(static_cast<NodeId>(index - 1));
    slots_.Grow(grown);
    tie_breaks_.Grow(grown);
    versions_.Grow(grown);
    resources_.Grow(grown);
    unlabelled_.values.Grow(grown);
    for (auto& [key, column] : label_columns_) column.values.Grow(grown);
  }
  const NodeId id = free_slots_.back();
  free_slots_.pop_back();
  ids_.emplace(name, id);
  tie_breaks_[id] = StableHash(name.text(), seed_);
  return id;
}

void ClusterState::FreeIfUnused(const Symbol& name) {
  const NodeId id = ids_.at(name);
  if (slots_[id].node || !pods(id).empty()) return;
  free_slots_.push_back(id);
  ids_.erase(name);
}

void ClusterState::ReplaceNode(NodeId id, NodePtr node) {
  const NodePtr before = std::exchange(slots_[id].node, std::move(node));
  const Node* after = slots_[id].node.get();
  if (before) resources_.CountAllocatable(id, before->allocatable, -1);
  if (after != nullptr) resources_.CountAllocatable(id, after->allocatable, 1);
  if (!before || after == nullptr || before->labels != after->labels) {
    CountLabels(after, 1);
    CountLabels(before.get(), -1);
  }
  const auto has_taint = [&](auto is_kind) {
    return after != nullptr && std::ranges::any_of(after->taints, is_kind);
  };
  existing_.Set(id, after != nullptr);
  cordoned_.Set(id, after != nullptr && after->unschedulable);
  hard_tainted_.Set(id, has_taint(&Taint::KeepsPodsOff));
  soft_tainted_.Set(
      id, has_taint([](const Taint& taint) { return taint.effect == TaintEffect::kPreferNoSchedule; }));
  for (auto& [key, column] : label_columns_) FillLabel(column, key, id, after);
  NoteChange(id, true);
  for (ClusterObserver* observer : observers_) observer->NodeChanged(id, before.get(), after);
}

void ClusterState::CountLabels(const Node* node, int sign) {
  if (node == nullptr) return;
  for (const auto& [key, value] : node->labels) {
    const auto count = nodes_with_label_[key] += sign;
    if (count == 0) nodes_with_label_.erase(key);
  }
}

size_t ClusterState::PositionOf(const Pod& pod, NodeId id) const {
  const std::vector<PodPtr>& on_node = slots_[id].pods;
  // Searches from the back, where a trial's pods and new holds are.
  size_t position = on_node.size();
  while (position > 0 && on_node[position - 1].get() != &pod) --position;
  Check(position > 0, "the pod is on the node that it is removed from");
  return position - 1;
}

void ClusterState::InsertPod(PodPtr pod, NodeId id, size_t position) {
  std::vector<PodPtr>& on_node = slots_[id].pods;
  const Pod& added = **on_node.insert(on_node.begin() + static_cast<ptrdiff_t>(position), std::move(pod));
  resources_.CountPod(id, added.spec.requests, 1);
  NoteChange(id, false);
  for (ClusterObserver* observer : observers_) observer->AddPod(added, id);
}

PodPtr ClusterState::ErasePod(NodeId id, size_t position) {
  std::vector<PodPtr>& on_node = slots_[id].pods;
  PodPtr pod = std::move(on_node[position]);
  on_node.erase(on_node.begin() + static_cast<ptrdiff_t>(position));
  resources_.CountPod(id, pod->spec.requests, -1);
  NoteChange(id, false);
  for (ClusterObserver* observer : observers_) observer->RemovePod(*pod, id);
  return pod;
}

}  // namespace muster
