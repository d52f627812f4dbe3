#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "framework/cluster/node_set.h"

namespace muster {

// The nodes that changed lately, so that a cache redoes only those.
class Journal {
 public:
  // Counts changes; equal positions mean an unchanged cluster.
  using Position = uint64_t;

  struct Changes {
    NodeSet any;
    NodeSet objects;  // Those whose Node object changed, appeared or went, not just their pods.
  };

  Position position() const { return dropped_ + entries_.size(); }

  // `slots` is the cluster's size. A reader further behind than that does better with a full pass, so older
  // entries are dropped.
  void Record(NodeId node, bool object_changed, size_t slots);

  // Nothing if a full pass is needed or cheaper.
  std::optional<Changes> Since(Position seen, size_t slots) const;

 private:
  struct Entry {
    NodeId node;
    bool object_changed;
  };

  std::vector<Entry> entries_;
  Position dropped_ = 0;
};

}  // namespace muster
