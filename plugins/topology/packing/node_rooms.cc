#include "plugins/topology/packing/node_rooms.h"

#include <algorithm>
#include <cmath>

#include <absl/hash/hash.h>

#include "framework/cluster/node_matching.h"

namespace muster::topology {
namespace {

constexpr size_t kMaxPools = 1024;
// Beside the usual kinds, this much weight goes to pods that take most of their devices' part of the CPU and
// memory, and a tenth as much to a pod that takes a whole node.
constexpr float kWeightOfUnknown = 0.03F;
constexpr float kPartOfWholeNodes = 0.1F;
constexpr float kPartOfHost = 0.75F;

}  // namespace

float NodeRoom::Usable(const Room& left) const {
  const auto free = static_cast<float>(left.free());
  if (free == 0) return 0;
  const auto capacity = static_cast<float>(left.devices.capacity);
  const float host = std::min((left.host.cpu + 1) / (allocatable.cpu + 1),
                              (left.host.memory + 1) / (allocatable.memory + 1));
  const float unknown =
      (free == capacity ? kPartOfWholeNodes * free : 0) + std::min(free, capacity * host / kPartOfHost);
  return pool->Usable(left) + (weight_of_unknown * unknown);
}

void NodeRooms::NodeChanged(NodeId node, const Node* before, const Node* after) {
  const auto count = [&](const Node* each) {
    return each != nullptr && accelerators_.FirstIn(each->allocatable) != nullptr ? 1 : 0;
  };
  nodes_with_resources_ += count(after) - count(before);
  if (IndexOf(node) < rooms_.size()) rooms_[node].pool_hash_ = 0;
}

bool NodeRooms::any_accelerators() const {
  return nodes_with_resources_ > 0 ||
         (accelerators_.devices() != nullptr && accelerators_.devices()->HasAny());
}

uint64_t NodeRooms::Update() {
  if (const uint64_t version = mix_.Update(); std::exchange(epoch_, version) != version) {
    stamps_.Clear();
    rooms_.Clear();
    pools_.clear();
  }
  stamps_.Grow(cluster_.slots());
  rooms_.Grow(cluster_.slots());
  return epoch_;
}

void NodeRooms::Refresh(NodeId node) {
  NodeRoom& now = rooms_[node];
  const DeviceCounter* devices = accelerators_.devices();
  const uint64_t layout = devices != nullptr && devices->HasAny() ? devices->LayoutOf(node) : 0;
  if (std::exchange(now.layout_, layout) != layout || now.pool_hash_ == 0) Describe(node, now);
  stamps_[node] = {cluster_.version(node), now.pool_hash_};
  if (!now.has_accelerators) return;
  const ResourceColumns& resources = cluster_.resources();
  now.room = {FreeOn(node, now),
              HostAmountsOf(resources[CpuResource()].Free(node), resources[MemoryResource()].Free(node))};
  now.usable = now.Usable(now.room);
  const auto& [free, host] = now.room;
  stamps_[node].hash =
      absl::HashOf(now.pool_hash_, free.capacity, free.whole, free.parts, host.cpu, host.memory);
}

void NodeRooms::Describe(NodeId node, NodeRoom& room) {
  room.units = accelerators_.UnitsOn(node);
  room.has_accelerators = !room.units.empty() || accelerators_.On(node) > 0;
  room.room.devices.capacity = room.room.devices.whole = 0;
  room.room.devices.parts.clear();
  room.usable = 0;
  room.pool_hash_ = 1;
  if (!room.has_accelerators) return;
  room.allocatable = HostAmountsOf(cluster_.node(node).allocatable);
  room.weight_of_unknown = mix_.usual().empty() ? 1 : kWeightOfUnknown;

  const Asks asks = AsksOn(node, room);
  if (pools_.size() >= kMaxPools) pools_.clear();
  std::shared_ptr<const PoolMix>& pool = pools_[asks];
  if (!pool) {
    auto made = std::make_shared<PoolMix>();
    for (size_t k = 0; k < asks.size(); ++k) {
      const PodMix::Kind& kind = mix_.usual()[k];
      if (const auto [devices, milli] = asks[k]; devices > 0)
        made->Add(k, kind.weight, kind.host, {devices, milli});
    }
    pool = std::move(made);
  }
  room.pool = pool;
  room.pool_hash_ = absl::HashOf(asks, room.allocatable.cpu, room.allocatable.memory) | 2U;
}

NodeRooms::Asks NodeRooms::AsksOn(NodeId node, const NodeRoom& room) const {
  Asks asks;
  asks.reserve(mix_.usual().size());
  for (const PodMix::Kind& kind : mix_.usual()) {
    const auto& [demand, rules] = *kind.sample;
    NodeSet admitted(node);
    KeepMatching(cluster_, rules, admitted);
    const bool may_run = !admitted.empty() && AdmitsPod(cluster_.node(node).taints, rules.tolerations);
    const DeviceAsk ask = may_run ? demand.On(node, room.units, true) : DeviceAsk();
    asks.emplace_back(ask.devices, ask.milli);
  }
  return asks;
}

FreeDevices NodeRooms::FreeOn(NodeId node, const NodeRoom& room) const {
  const DeviceCounter* devices = accelerators_.devices();
  FreeDevices all = devices != nullptr && devices->HasAny() ? devices->FreeOn(node) : FreeDevices();
  double capacity = 0;
  double free = 0;
  for (const auto& [resource, unit] : room.units) {
    const ResourceColumn& column = cluster_.resources()[resource];
    capacity += unit * static_cast<double>(column.allocatable[node]);
    free += unit * static_cast<double>(std::max<int64_t>(column.Free(node), 0));
  }
  // The kubelet chooses the devices, so what is free is taken to lie on the fewest.
  const auto milli = [](double amount) {
    return static_cast<int32_t>(std::min<double>(amount + 0.5, kMaxMilliOnNode));
  };
  all.capacity += milli(capacity);
  all.whole += static_cast<int32_t>(milli(free) / kMilliPerDevice);
  all.Add(static_cast<int32_t>(milli(free) % kMilliPerDevice));
  return all;
}

}  // namespace muster::topology
