#pragma once

#include <string>
#include <vector>

#include "framework/plugin/accelerator_room.h"
#include "plugins/dra/claims/claim_writer.h"
#include "plugins/dra/inventory/devices.h"

namespace muster::dra {

struct Timeouts {
  Duration filter{};
  Duration binding{};
};

// One claim that a pod needs. `choice` has an allocation unless the search must still find one.
struct Need {
  // Names the claim for messages.
  std::string Title() const;

  Choice choice;
  RequestsPtr requests;
  bool own = false;     // No other pod can share the claim.
  bool failed = false;  // The allocation's binding conditions have failed, or timed out.
  // For an extended resource: why a claim cannot provide it; empty if one can.
  std::string obstacle;
  // The blocks with a device on which a selector fails. Valid until a ResourceSlice changes.
  std::vector<const DeviceBlock*> erring;
};

// The devices that nominated pods will need, among those that several nodes can reach.
struct NominatedDevices {
  // Excludes the devices of the node's own nominees, whose claims are solved together with the pod's.
  BlockMasks AgainstPodOn(NodeId node) const;

  BlockMasks all;
  absl::flat_hash_map<NodeId, BlockMasks> by_node;
};

struct Needs {
  bool empty() const { return allocated.empty() && open.empty(); }

  Verdict verdict;  // A rejection here applies to every node.
  std::vector<Need> allocated;
  std::vector<Need> open;
  View view = View::kNow;
  bool wide = false;      // Placing a pod on one node can change the answer for another.
  NominatedDevices kept;  // Set from Allocator::KeptFrom, not by NeedsReader.
  size_t skipped = 0;     // How many entries of each firstAvailable list to try last.
  // If set, devices are tried in the order in which this packs them for the pod.
  const Packer* packer = nullptr;
  const Pod* pod = nullptr;
};

// Finds the claims that a pod needs, and their current state.
class NeedsReader {
 public:
  NeedsReader(const Devices& devices, const ClaimWriter& writer, const EventLoop& loop,
              const Timeouts& timeouts)
      : devices_(devices), writer_(writer), loop_(loop), timeouts_(timeouts) {}

  // A cheap check that returns false only if Read would find nothing.
  bool MayNeed(const Pod& pod) const;
  // Checks that all the pod's claims exist, and that the pod may use them.
  Verdict CheckClaims(const Pod& pod) const;
  // Reads the pod's needs from the cluster as it is now, including any trial.
  Needs Read(const Pod& pod) const;

 private:
  Verdict Resolve(const Pod& pod, std::vector<Need>& claims) const;
  // Returns kSkip if the entry needs no claim.
  Verdict Resolve(const Pod& pod, const PodClaim& entry, Need& need) const;
  Verdict ResolveExpected(const Pod& pod, const PodClaim& entry, Need& need) const;
  Verdict Add(Need need, Needs& needs) const;
  Verdict AddOpen(Need need, Needs& needs) const;

  const Devices& devices_;
  const ClaimWriter& writer_;
  const EventLoop& loop_;
  Timeouts timeouts_;
};

// How much longer the claim's binding conditions may take.
Duration BindingTimeLeft(const Allocation& allocation, Duration timeout, absl::Time now);

}  // namespace muster::dra
