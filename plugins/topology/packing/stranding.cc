#include "plugins/topology/packing/stranding.h"

#include <algorithm>
#include <numeric>

#include "base/vectorised.h"

namespace muster::topology {
namespace {

constexpr auto kDevice = static_cast<float>(kMilliPerDevice);
// A kind's requests are averages, and rounding must not undo an exact fit.
constexpr float kTolerance = 0.999F;
// The lanes are summed as integers of this many parts, which is exact in any order and so can be vectorised.
constexpr float kParts = 64;
// This much of a kind counts only as far as the CPU and memory would let many of its pods run.
constexpr float kWeightOfHost = 0.42F;

MUSTER_VECTORISED float SumUsable(const PoolMix::Columns& kinds, const Room& room) {
  PoolMix::Column count;
  PoolMix::Column sum;
  const auto whole = static_cast<float>(room.devices.whole);
  count.fill(whole);
  sum.fill(whole * kDevice);
  for (const float part : room.devices.parts) {
    for (size_t k = 0; k < kMaxKinds; ++k) {
      const float holds = part >= kinds.milli[k] ? 1 : 0;
      count[k] += holds;
      sum[k] += holds * part;
    }
  }
  const HostAmounts host = room.host;
  int32_t total = 0;
  for (size_t k = 0; k < kMaxKinds; ++k) {
    // Pods of several devices leave a rest that is too small for one more.
    const auto pods = static_cast<int32_t>((count[k] + 0.5F) * kinds.per_device[k]);
    const float reach =
        sum[k] - ((count[k] - (static_cast<float>(pods) * kinds.devices[k])) * kinds.milli[k]);
    const float by_cpu = (host.cpu + 1) * kinds.per_cpu[k];
    const float by_memory = (host.memory + 1) * kinds.per_memory[k];
    const float by_host = by_cpu < by_memory ? by_cpu : by_memory;
    const auto usable = static_cast<int32_t>(
        kinds.weight[k] * (reach - (kWeightOfHost * (by_host < reach ? reach - by_host : 0))) * kParts);
    total += usable * static_cast<int32_t>(pods > 0) * static_cast<int32_t>(host.cpu >= kinds.cpu[k]) *
             static_cast<int32_t>(host.memory >= kinds.memory[k]);
  }
  return static_cast<float>(total) / kParts;
}

}  // namespace

HostAmounts HostAmountsOf(int64_t millicores, int64_t bytes) {
  constexpr float kMebibyte = 1024 * 1024;
  return {static_cast<float>(std::max<int64_t>(millicores, 0)),
          static_cast<float>(std::max<int64_t>(bytes, 0)) / kMebibyte};
}

HostAmounts HostAmountsOf(const ResourceList& amounts) {
  return HostAmountsOf(AmountOf(amounts, CpuResource()), AmountOf(amounts, MemoryResource()));
}

int32_t Room::free() const {
  return std::accumulate(devices.parts.begin(), devices.parts.end(),
                         static_cast<int32_t>(devices.whole * kMilliPerDevice));
}

void Room::TakeShare(int32_t free, int32_t milli) {
  if (auto* const part = std::ranges::find(devices.parts, free); part != devices.parts.end()) {
    devices.parts.erase(part);
  } else if (devices.whole > 0) {
    --devices.whole;
  }
  devices.Add(free - milli);
}

void Room::Take(const DeviceAsk& ask) {
  if (ask.milli >= kMilliPerDevice) {
    devices.whole = std::max(devices.whole - ask.devices, 0);
    return;
  }
  absl::InlinedVector<int32_t, 8> holding;
  std::ranges::copy_if(devices.parts, std::back_inserter(holding),
                       [&](int32_t part) { return part >= ask.milli; });
  std::ranges::sort(holding);
  holding.insert(holding.end(), std::min(devices.whole, ask.devices), kMilliPerDevice);
  holding.resize(std::min<size_t>(holding.size(), ask.devices));
  for (const int32_t free : holding) TakeShare(free, ask.milli);
}

void PoolMix::Add(size_t kind, float weight, const HostAmounts& host, const DeviceAsk& ask) {
  const size_t k = size_++;
  const auto milli = static_cast<float>(ask.devices * ask.milli);
  kinds_.weight.at(k) = weight;
  kind_of_lane_[k] = kind;
  kinds_.cpu[k] = host.cpu * kTolerance;
  kinds_.memory[k] = host.memory * kTolerance;
  kinds_.devices[k] = static_cast<float>(ask.devices);
  kinds_.per_device[k] = 1 / kinds_.devices[k];
  kinds_.milli[k] = static_cast<float>(ask.milli);
  kinds_.per_cpu[k] = host.cpu > 0 ? milli / host.cpu : kMaxMilliOnNode;
  kinds_.per_memory[k] = host.memory > 0 ? milli / host.memory : kMaxMilliOnNode;
}

float PoolMix::Usable(const Room& room) const { return size_ == 0 ? 0 : SumUsable(kinds_, room); }

float PoolMix::Reach(size_t lane, const Room& room) const {
  auto count = static_cast<float>(room.devices.whole);
  float sum = count * kDevice;
  for (const float part : room.devices.parts) {
    if (part < kinds_.milli[lane]) continue;
    ++count;
    sum += part;
  }
  const bool fits = count >= kinds_.devices[lane] && room.host.cpu >= kinds_.cpu[lane] &&
                    room.host.memory >= kinds_.memory[lane];
  return fits ? sum : 0;
}

float PoolMix::Stranded(const Room& room, const Room& empty,
                        absl::FunctionRef<bool(size_t kind)> has_resources) const {
  float weights = 0;
  float stranded = 0;
  for (size_t k = 0; k < size_; ++k) {
    if (Reach(k, empty) == 0) continue;
    const float weight = kinds_.weight[k] * kinds_.devices[k] * kinds_.milli[k];
    weights += weight;
    stranded +=
        weight * (static_cast<float>(room.free()) - (has_resources(kind_of_lane_[k]) ? Reach(k, room) : 0));
  }
  return weights > 0 ? stranded / weights : 0;
}

}  // namespace muster::topology
