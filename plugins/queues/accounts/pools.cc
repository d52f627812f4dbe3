#include "plugins/queues/accounts/pools.h"

#include <algorithm>

namespace muster::queues {

bool NodePools::SetNode(NodeId id, const Node* node) {
  if (pools_.empty()) return false;
  const PoolMask mask = node != nullptr ? Required(node->labels) : 0;
  if (IndexOf(id) >= masks_.size()) masks_.Grow(((IndexOf(id) / kLanes) + 1) * kLanes);
  if (counted_.Test(id) && --nodes_by_class_[masks_[id]] == 0) nodes_by_class_.erase(masks_[id]);
  counted_.Set(id, node != nullptr);
  if (node != nullptr) ++nodes_by_class_[mask];
  return std::exchange(masks_[id], mask) != mask;
}

std::vector<PoolMask> NodePools::Classes() const {
  std::vector<PoolMask> classes;
  classes.reserve(nodes_by_class_.size() + 1);
  for (const auto& [mask, nodes] : nodes_by_class_) classes.push_back(mask);
  if (classes.empty()) classes.push_back(0);
  return classes;
}

PoolMask NodePools::Required(const Labels& labels) const {
  const auto has = [&](const Labels::Entry& wanted) {
    const Symbol* value = labels.Find(wanted.key);
    return value != nullptr && *value == wanted.value;
  };
  PoolMask mask = 0;
  for (size_t i = 0; i < pools_.size(); ++i) {
    if (std::ranges::all_of(pools_[i].selector, has)) mask |= PoolMask{1} << i;
  }
  return mask;
}

PoolMask NodePools::Allowed(const Labels& selector) const {
  PoolMask mask = 0;
  for (size_t i = 0; i < pools_.size(); ++i) {
    const auto contradicts = [&](const Labels::Entry& wanted) {
      const Symbol* value = selector.Find(wanted.key);
      return value != nullptr && *value != wanted.value;
    };
    if (std::ranges::none_of(pools_[i].selector, contradicts)) mask |= PoolMask{1} << i;
  }
  return mask;
}

}  // namespace muster::queues
