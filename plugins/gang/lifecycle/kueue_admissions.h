#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "framework/cluster/partial_mirror.h"
#include "framework/victims/protections.h"
#include "plugins/gang/owners/kueue_workloads.h"

namespace muster::k8s {
class Pod;
}

namespace muster::gang {

// Decides which pods Kueue has admitted. Anyone can give a pod Kueue's labels, so they count only if they
// lead to an admitted Workload, and only for as many pods as that was admitted for, the oldest first.
class KueueAdmissions {
 public:
  // Construct it along with the plugin. `workloads` must outlive it.
  KueueAdmissions(PluginHost& host, const KueueWorkloads& workloads);

  // See OwnerIndex::Listener.
  void OnWorkloadChanged(const std::string& key);

 private:
  // A pod's creation time and UID.
  using Age = std::pair<int64_t, std::string>;
  // A pod that has Kueue's marks.
  struct Claimant {
    std::vector<std::string> links;
    Age age;
    bool is_bound = false;
  };
  // The pods and Workloads that share a name or an owner.
  struct Link {
    int64_t admitted = 0;
    std::set<Age> claimants;
    // The oldest claimant that is one too many. It is found on demand.
    mutable std::optional<Age> first_beyond;
    // The same for the pods without a node, which get what the others leave.
    std::set<Age> waiting;
    mutable std::optional<Age> first_waiting_beyond;
  };
  struct Grant {
    std::vector<std::string> links;
    int64_t count = 0;
  };

  static std::optional<Claimant> ClaimantFromWire(const k8s::Pod& wire);
  bool IsAdmitted(const Pod& pod) const;
  void Edit(const std::vector<std::string>& links, const std::function<void(Link&)>& edit);

  Protections& protections_;
  const KueueWorkloads& workloads_;
  absl::flat_hash_map<std::string, Link> links_;
  // What each admitted Workload grants, by its ObjectKey.
  absl::flat_hash_map<std::string, Grant> grants_;
  PartialMirror<k8s::Pod, Claimant> claimants_;
};

}  // namespace muster::gang
