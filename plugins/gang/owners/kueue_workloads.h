#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "framework/cluster/mirror.h"
#include "framework/plugin/version_switch.h"
#include "plugins/gang/owners/owner_index.h"
#include "proto/pod.pb.h"
#include "proto/unavailable.h"

namespace muster::gang {

// What Kueue adds to the pods that it admits.
struct KueueUpdate {
  Labels labels;
  Labels annotations;
  Labels node_selector;
  std::vector<Toleration> tolerations;
};

// One pod set (role) of an admitted Workload.
struct KueuePodSet {
  // A domain to which Kueue's topology-aware scheduling has assigned some of the set's pods.
  struct Domain {
    std::vector<Symbol> values;  // One label value for each of `levels`.
    int64_t count = 0;
  };

  std::string name;
  int64_t requested = 0;
  int64_t admitted = 0;
  int64_t finished = 0;  // How many of `requested` have finished for good.
  // The set's template. Null in a Workload with one set, where any existing pod serves as the model.
  std::shared_ptr<const k8s::PodTemplate> pod;
  PodPtr marks;  // A pod with no more than that template's links to gangs.
  std::vector<std::string> flavors;
  std::vector<KueueUpdate> updates;  // Those of the admission checks.
  std::vector<Symbol> levels;
  std::vector<Domain> domains;
};

struct KueueWorkload : OwnerObject {
  enum class State : uint8_t { kPending, kAdmitted, kEvicted, kReplaced, kFinished };

  State state = State::kPending;
  std::string owner_kind;         // The kind of the job that owns the Workload.
  std::vector<KueuePodSet> sets;  // Empty unless the Workload has quota.
  // The name of the first Workload of an elastic job; empty for any other.
  std::string first_slice;
  std::vector<std::string> owner_uids;
};

struct KueueFlavor : OwnerObject {
  KueueUpdate update;
};

// Watches Kueue's Workloads and ResourceFlavors.
class KueueWorkloads {
 public:
  // Construct it along with the plugin. It reports changes through `index`.
  explicit KueueWorkloads(const OwnerIndex& index);

  // Returns the name by which the pod's Workload is found and reported; empty if it names none.
  static const std::string& NameFor(const Pod& pod);
  // Returns the pod's Workload, which for an elastic job is the slice now in force; null if there is none, or
  // if it cannot be read.
  const KueueWorkload* Of(const Pod& pod) const;
  // Like Of, but by the Workload's own ObjectKey.
  const KueueWorkload* Find(const std::string& key) const { return workloads_.Find(key).get(); }
  const KueueFlavor* Flavor(const std::string& name) const { return flavors_.Find(name).get(); }
  const std::string& flavors_unavailable() const { return flavors_.unavailable(); }
  // Why Workloads cannot be read; empty if they can.
  const std::string& unavailable() const { return workloads_.unavailable(); }
  // Whether Workloads may exist although they cannot be read.
  bool hidden() const { return !unavailable().empty() && !muster::unavailable::IsNotServed(unavailable()); }

 private:
  void OnChange(const KueueWorkload* before, const KueueWorkload* after);

  const OwnerIndex& index_;
  Mirror<KueueWorkload> workloads_;
  Mirror<KueueFlavor> flavors_;
  // The ObjectKeys of an elastic job's Workloads, by that of its first.
  absl::flat_hash_map<std::string, std::set<std::string>> slices_;
  VersionSwitch workload_versions_;
  VersionSwitch flavor_versions_;
};

}  // namespace muster::gang
