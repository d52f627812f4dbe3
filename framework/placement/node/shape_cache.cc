#include "framework/placement/node/shape_cache.h"

#include <algorithm>

namespace muster {
namespace {

// A shape takes 28 to about 84 bytes a node.
constexpr size_t kNodesInAllShapes = size_t{1} << 19U;
constexpr size_t kMinShapes = 32;
constexpr size_t kMaxShapes = 1024;

}  // namespace

Shape* ShapeCache::Get(const std::string& key, size_t cluster_slots) {
  std::list<Entry>& entries = most_recent_first_;
  if (!entries.empty() && entries.front().key == key) return &entries.front().shape;
  if (const auto found = by_key_.find(key); found != by_key_.end()) {
    entries.splice(entries.begin(), entries, found->second);
    return &entries.front().shape;
  }

  const size_t hash = std::hash<std::string>()(key);

  const size_t limit =
      std::clamp(kNodesInAllShapes / std::max<size_t>(cluster_slots, 1), kMinShapes, kMaxShapes);
  const Miss before = std::exchange(latest_misses_.at(hash % latest_misses_.size()), {hash, ++misses_});
  if (before.hash != hash || misses_ - before.number > limit) return nullptr;
  for (; entries.size() > limit; entries.pop_back()) by_key_.erase(entries.back().key);
  if (entries.size() == limit) {
    // The new shape takes over the memory of the oldest.
    by_key_.erase(entries.back().key);
    entries.splice(entries.begin(), entries, std::prev(entries.end()));
    entries.front().shape.Forget();
  } else {
    entries.emplace_front();
  }
  entries.front().key = key;
  by_key_.emplace(entries.front().key, entries.begin());
  return &entries.front().shape;
}

}  // namespace muster
