#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "framework/plugin/accelerator_room.h"
#include "framework/plugin/host.h"
#include "framework/plugin/question_points.h"

namespace muster {

// Returns whether the name of a resource or a DRA driver shows a device that does not compute, such as a
// network interface.
bool NamesNoAccelerator(std::string_view name);

// The one measure of accelerators, in thousandths of a device. Preemption, reservations, packing and the
// report all use it. Each profile has its own.
//
// A count comes from the first of these that finds any: the profile's AcceleratorPlugins, last to first; the
// extended resources; the devices of ResourceClaims.
class Accelerators {
 public:
  explicit Accelerators(const ClusterState& cluster) : cluster_(cluster) {}
  // Returns the measure of the host's profile. Call this, and the setters, while plugins are constructed.
  static Accelerators& Of(PluginHost& host);

  // Makes exactly these extended resources accelerators. If the list is empty, a resource's name decides.
  void SetResources(std::vector<Symbol> resources) { listed_ = std::move(resources); }
  void SetDeviceCounter(const DeviceCounter& counter) { devices_ = &counter; }
  void SetPacker(const Packer& packer) { packer_ = &packer; }
  void AddPlugin(const AcceleratorPlugin& plugin) { plugins_.insert(plugins_.begin(), &plugin); }

  int64_t On(NodeId node) const;
  // Returns how much the pod uses. `node` is where the pod is, if it has a node.
  int64_t TakenBy(const Pod& pod, std::optional<NodeId> node = std::nullopt) const;
  // Returns the resource by which pods request the node's accelerators; empty if they come by claim.
  Symbol ResourceOn(NodeId node) const;
  // Whether the resource counts accelerators, or parts of them.
  bool Counts(const Symbol& resource) const;
  // Returns the first resource of the list that counts accelerators, or null.
  const Symbol* FirstIn(const ResourceList& resources) const;
  // Returns the resources that count the node's accelerators, each with the thousandths that one unit is.
  // Where pods ask for device memory alone, all of the node's is one device.
  std::vector<std::pair<Symbol, double>> UnitsOn(NodeId node) const;

  // Each is null if the profile lacks the plugin.
  const DeviceCounter* devices() const { return devices_; }
  const Packer* packer() const { return packer_; }

 private:
  // What one unit of an extended resource stands for.
  struct Meaning {
    double devices = 0;
    bool is_percentage = false;  // The resource says how much of each device a pod uses.
    bool is_memory = false;      // The resource says how much device memory a pod uses.
  };

  const Meaning& MeaningOf(const Symbol& resource) const;
  int64_t Measure(const ResourceList& resources, std::optional<NodeId> node, bool is_request) const;

  const ClusterState& cluster_;
  std::vector<Symbol> listed_;
  const DeviceCounter* devices_ = nullptr;
  const Packer* packer_ = nullptr;
  std::vector<const AcceleratorPlugin*> plugins_;
  mutable absl::flat_hash_map<Symbol, Meaning> meanings_;
};

struct Gang;

// Returns the member that wants a node and takes the most accelerators, or else the most CPU. There must be
// one.
const Pod& LargestMemberOf(const Gang& gang, const Accelerators& accelerators);

}  // namespace muster
