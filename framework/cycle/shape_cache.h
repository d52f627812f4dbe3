#pragma once

#include <array>
#include <list>
#include <string>

#include <absl/container/flat_hash_map.h>

#include "framework/cycle/shape.h"

namespace muster {

// The shapes used most recently. The larger the cluster, the fewer are kept, so memory stays bounded.
class ShapeCache {
 public:
  // Null for a key that was not asked for lately: building a shape costs two plain passes, and one that is
  // never used again would only push out others. Valid until the next call.
  Shape* Get(const std::string& key, size_t cluster_slots);

 private:
  struct Entry {
    std::string key;
    Shape shape;
  };

  std::array<size_t, 1024> hashes_seen_{};
  std::list<Entry> most_recent_first_;
  absl::flat_hash_map<std::string_view, std::list<Entry>::iterator> by_key_;
};

}  // namespace muster
