#include "framework/cluster/resource_columns.h"

#include <algorithm>

namespace muster {

void SumColumn::Add(NodeId node, int64_t amount) {
  exact_[node] += amount;
  saturated_[node] = static_cast<int64_t>(std::min<absl::int128>(exact_[node], 4 * kMaxAmount));
}

void SumColumn::Grow(size_t slots) {
  saturated_.Grow(slots);
  exact_.Grow(slots, 0);
}

const ResourceColumn& ResourceColumns::operator[](const Symbol& name) const {
  const auto found = columns_.find(name);
  return found == columns_.end() ? zero_ : found->second.column;
}

void ResourceColumns::Grow(size_t slots) {
  const auto grow = [&](ResourceColumn& column) {
    column.allocatable.Grow(slots);
    column.requested.Grow(slots);
  };
  grow(zero_);
  for (auto& [name, entry] : columns_) grow(entry.column);
  scored_cpu_.Grow(slots);
  scored_memory_.Grow(slots);
}

void ResourceColumns::CountAllocatable(NodeId node, const ResourceList& allocatable, int sign) {
  for (const auto& [name, amount] : allocatable) Use(name, sign).allocatable[node] += sign * amount;
}

void ResourceColumns::CountPod(NodeId node, const PodRequests& requests, int sign) {
  for (const auto& [name, amount] : requests.amounts) Use(name, sign).requested.Add(node, sign * amount);
  Use(PodsResource(), sign).requested.Add(node, sign);
  scored_cpu_.Add(node, sign * requests.scored_cpu);
  scored_memory_.Add(node, sign * requests.scored_memory);
}

ResourceColumn& ResourceColumns::Use(const Symbol& name, int sign) {
  auto found = columns_.find(name);
  if (found == columns_.end()) {
    // Unused columns go only now, so that a trial's add and undo do not allocate one each time.
    absl::erase_if(columns_, [](const auto& entry) { return entry.second.users == 0; });
    found = columns_.emplace(name, Entry{.column = zero_}).first;
  }
  found->second.users += sign;
  return found->second.column;
}

}  // namespace muster
