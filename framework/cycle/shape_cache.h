#pragma once

#include <list>
#include <string>

#include <absl/container/flat_hash_map.h>

#include "framework/cycle/shape.h"

namespace muster {

// The shapes used most recently. The larger the cluster, the fewer are kept, so memory stays bounded.
class ShapeCache {
 public:
  // Valid until the next call. A new shape takes over the memory of the one that it pushes out.
  Shape& Get(const std::string& key, size_t cluster_slots);
  size_t size() const { return by_key_.size(); }

 private:
  struct Entry {
    std::string key;
    Shape shape;
  };

  std::list<Entry> most_recent_first_;
  absl::flat_hash_map<std::string_view, std::list<Entry>::iterator> by_key_;
};

}  // namespace muster
