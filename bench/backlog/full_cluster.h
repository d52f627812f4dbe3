#pragma once

#include <string>
#include <vector>

#include "tests/support/random_objects.h"
#include "tests/support/world.h"

namespace muster::test {

inline constexpr int kFullNodes = 5000;
inline constexpr const char* kRackLabel = "example.com/rack";

// A profile with blocks and racks as its levels. `more` is further entries of its pluginConfig.
std::string RackProfile(const std::string& more = "");
// Node n-INDEX has 8 GPUs and 64 CPUs. A rack has 16 nodes, and a block 16 racks.
Builder GpuNode(int index);

enum class Backlog : uint8_t {
  kMixed,           // There are 288 kinds of gang, by size, GPUs, priority and topology request.
  kAllDifferent,    // No two gangs ask for the same CPU either.
  kNoReservations,  // As kMixed, but no gang reserves, so that most freed nodes are offered to all.
  kInQueues,  // As kMixed, but each job is in one of 1,000 queues in three levels, which evict nothing for
              // each other.
  kInQueuesThatReclaim,
  kWithLimits,  // As kMixed, but every job has a time limit of its own.
};

// Every node runs a job that takes all its GPUs, and an agent that most gangs outrank. For each node, two
// gangs have waited for an hour. The scheduler has not run yet.
class FullCluster {
 public:
  FullCluster(int nodes, Backlog backlog);

  // Ends the job on some node. The scheduler has yet to see that.
  void FreeANode();

  World world;

 private:
  Dice dice_{1};
  std::vector<int> busy_;
};

}  // namespace muster::test
