#pragma once

#include <array>
#include <span>

#include <absl/functional/function_ref.h>

#include "framework/plugin/accelerator_room.h"

// How much of a node's free accelerators the cluster's usual pods could use. The rest is stranded.
namespace muster::topology {

inline constexpr size_t kMaxKinds = 64;
// A node with more counts as having this much, so that the sums cannot overflow.
inline constexpr int32_t kMaxMilliOnNode = 1024 * kMilliPerDevice;

// Millicores and MiB.
struct HostAmounts {
  float cpu = 0;
  float memory = 0;
};
HostAmounts HostAmountsOf(int64_t millicores, int64_t bytes);
HostAmounts HostAmountsOf(const ResourceList& amounts);

// What one node has left.
struct Room {
  int32_t free() const;
  // Whether none of its accelerators is in use.
  bool untouched() const { return free() == devices.capacity; }
  // Takes `milli` of the device that has `free` left, or the last of a device that has less.
  void TakeShare(int32_t free, int32_t milli);
  // Takes the ask from the fullest devices that hold it.
  void Take(const DeviceAsk& ask);

  FreeDevices devices;
  HostAmounts host;
};

// The usual kinds of pod, as they would run on the nodes of one pool. The arrays have a lane for each kind.
class PoolMix {
 public:
  // `weight` is the kind's part of all pods. A kind that cannot run in the pool is not added.
  void Add(size_t kind, float weight, const HostAmounts& host, const DeviceAsk& ask);

  // Returns the thousandths of a device that the next pod could use, on average. It counts a kind by the
  // devices that such pods could take, and partly by what the CPU and memory would let them take.
  float Usable(const Room& room) const;
  // Returns the free thousandths that no pod of a kind could take although it could on the `empty` node. Each
  // kind weighs by the accelerators that its pods ask for.
  float Stranded(const Room& room, const Room& empty,
                 absl::FunctionRef<bool(size_t kind)> has_resources) const;

  using Column = std::array<float, kMaxKinds>;
  struct Columns {
    Column weight{};
    Column cpu{};
    Column memory{};
    Column devices{};
    Column per_device{};  // The inverse of `devices`.
    Column milli{};
    // The thousandths of a device that go with one millicore, and with one MiB.
    Column per_cpu{};
    Column per_memory{};
  };

 private:
  float Reach(size_t lane, const Room& room) const;

  Columns kinds_;
  std::array<size_t, kMaxKinds> kind_of_lane_{};
  size_t size_ = 0;
};

}  // namespace muster::topology
