#pragma once

#include "framework/plugin/accelerator_room.h"
#include "plugins/dra/inventory/devices.h"

namespace muster::dra {

// Tells a profile's Accelerators of those that come by claim.
class ClaimedAccelerators final : public DeviceCounter {
 public:
  ClaimedAccelerators(const Devices& devices, Duration filter_timeout)
      : devices_(devices), filter_timeout_(filter_timeout) {}

  bool HasAny() const override { return devices_.inventory().has_accelerators(); }
  int64_t On(NodeId node) const override;
  int64_t TakenBy(const Pod& pod) const override;
  FreeDevices FreeOn(NodeId node) const override;
  uint64_t LayoutOf(NodeId node) const override;
  std::shared_ptr<const ClaimDemand> DemandOf(const Pod& pod) const override;

 private:
  const Devices& devices_;
  Duration filter_timeout_;
};

}  // namespace muster::dra
