#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "framework/model/affinity.h"
#include "framework/model/labels.h"
#include "framework/model/resources.h"
#include "framework/model/taints.h"
#include "framework/model/volumes.h"

namespace muster {

// What a pod takes from its node.
struct PodRequests {
  bool operator==(const PodRequests&) const = default;

  // The effective request: containers, sidecars, init containers, pod level, resizes and overhead.
  ResourceList amounts;
  // The same with 100m and 200Mi for each container that asks for none. Only NodeResourcesFit's score uses
  // it.
  int64_t scored_cpu = 0;
  int64_t scored_memory = 0;
};

struct HostPort {
  bool operator==(const HostPort&) const = default;

  Symbol ip;  // Empty for all addresses.
  Symbol protocol;
  int32_t port = 0;
};

struct PodSpec {
  bool operator==(const PodSpec&) const = default;

  Symbol scheduler_name;
  int32_t priority = 0;
  bool may_preempt = true;
  PodRequests requests;
  Labels node_selector;
  NodeAffinityRules node_affinity;
  std::vector<PodAffinityTerm> pod_affinity;
  std::vector<SpreadConstraint> spread;
  std::vector<Toleration> tolerations;
  std::vector<HostPort> host_ports;
  std::vector<Symbol> gates;
  // Only the volumes that restrict placement.
  std::vector<PodVolume> volumes;
  // One for each container, init containers included.
  std::vector<Symbol> images;
  std::vector<Symbol> resource_claims;
  // What the node must list in status.declaredFeatures.
  std::vector<Symbol> node_features;
  Symbol pod_group;     // spec.schedulingGroup.podGroupName.
  Symbol workload_ref;  // spec.workloadRef.name.
};

struct OwnerRef {
  bool operator==(const OwnerRef&) const = default;

  Symbol api_version;
  Symbol kind;
  Symbol name;
  Symbol uid;
};

// A status condition, less its type and times.
struct Condition {
  bool operator==(const Condition&) const = default;

  Symbol status;
  Symbol reason;
  Symbol message;
};

// What scheduling reads of a Pod. Immutable: a change makes a new one. Identity is the UID, as names are
// reused.
struct Pod {
  // "namespace/name".
  std::string Key() const;
  bool bound() const { return !node_name.empty(); }

  Symbol ns;
  std::string name;
  std::string uid;
  std::string resource_version;
  int64_t generation = 0;
  int64_t created_at = 0;  // Unix seconds.
  bool terminating = false;
  Labels labels;
  Labels annotations;
  std::optional<OwnerRef> controller;
  PodSpec spec;
  Symbol node_name;
  Symbol nominated_node;
  Condition scheduled;                // PodScheduled.
  std::optional<int64_t> started_at;  // Unix seconds.
  // A scheduler has marked it as a preemption's victim.
  bool preempted = false;
  // This copy stands on a node only for a promise (see Hold), and may never run there.
  bool promised = false;
  // Set if a field could not be read; such a pod is never placed.
  Symbol defect;
};
using PodPtr = std::shared_ptr<const Pod>;

// True if the two versions of a pod would be placed alike. Status changes never count.
bool SameSchedulingInputs(const Pod& a, const Pod& b);

}  // namespace muster
