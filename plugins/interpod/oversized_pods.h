#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include "framework/model/lru_map.h"
#include "plugins/interpod/namespaces.h"

namespace muster {

// The required anti-affinity of pods that are beyond a limit, and that someone else has put on a node. Their
// terms get no counters, which would make every other pod pay for each term on each node.
class OversizedPods {
 public:
  OversizedPods(const ClusterState& cluster, const Namespaces& namespaces)
      : cluster_(cluster), namespaces_(namespaces) {}

  // `change` is 1 or -1.
  void Count(const Pod& pod, NodeId node, int64_t change);

  // The node labels of the domains that they keep `pod` out of, each once. Nothing if that would be a guess,
  // for lack of its namespace's labels.
  std::optional<std::vector<Labels::Entry>> DomainsClosedTo(const Pod& pod);

 private:
  struct Holder {
    SharedList<PodAffinityTerm> terms;
    int64_t count = 0;
  };
  // What one pod's terms said of the last pod that they were asked about.
  struct Answer {
    absl::flat_hash_set<Symbol> labels_read;
    // Signs all that the terms read of that pod.
    std::string question;
    std::optional<absl::flat_hash_set<Symbol>> topology_keys;
  };
  static constexpr size_t kMaxAnswers = 256;

  const Answer& Ask(const std::string& uid, const Holder& holder, const Pod& pod);

  const ClusterState& cluster_;
  const Namespaces& namespaces_;
  // By UID and node.
  std::map<std::pair<std::string, NodeId>, Holder> holders_;
  // By UID. An answer outlives a trial that removes its pod, whose terms never change.
  LruMap<std::string, Answer> answers_{kMaxAnswers};
};

}  // namespace muster
