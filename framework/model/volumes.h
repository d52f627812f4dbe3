#pragma once

#include <cstdint>
#include <vector>

#include "framework/model/symbol.h"

namespace muster {

namespace k8s {
class Pod;
}

struct PodVolume {
  enum class Kind : uint8_t { kClaim, kInlineDisk };

  bool operator==(const PodVolume&) const = default;

  Kind kind = Kind::kClaim;
  Symbol name;
};

// Only the volumes that restrict placement.
std::vector<PodVolume> VolumesFromWire(const k8s::Pod& wire);

}  // namespace muster
