#include "plugins/consolidation/search/subsets.h"

#include <algorithm>

namespace muster::consolidation {
namespace {

constexpr size_t kMaxPool = 48;
// Looking at more nodes than this would spend the budget on pods that cannot move.
constexpr size_t kMaxNodesForPool = 256;
constexpr uint64_t kStepsPerSubset = 3;

// Returns the movers of the nodes that are the cheapest to open, and of those that have the most room for
// others.
MoverIds PoolOf(Relocation& relocation, const Slots& slots, const Bounds& bounds) {
  MoverIds pool;
  const auto add = [&](NodeId node) {
    for (const MoverId id : relocation.movers().On(node)) {
      if (pool.size() < kMaxPool && std::ranges::count(pool, id) == 0) pool.push_back(id);
    }
  };
  for (size_t i = 0; i < std::min(bounds.size(), kMaxNodesForPool) && pool.size() < kMaxPool / 2; ++i)
    add(bounds[i].second);
  const ClusterState& cluster = relocation.what_if().cluster();
  const Slots::Amounts need = slots.NeedOn(bounds[0].second);
  std::vector<std::pair<double, NodeId>> by_room;
  NodeSet(cluster.nodes()).ForEach([&](NodeId node) {
    if (cluster.pods(node).empty()) return;
    const Slots::Amounts free = slots.FreeOn(node);
    double room = 1;
    for (size_t i = 0; i < need.size(); ++i) {
      if (need[i] > 0) room = std::min(room, static_cast<double>(free[i]) / static_cast<double>(need[i]));
    }
    by_room.emplace_back(-room, node);
  });
  relocation.Spend(8 * by_room.size());
  std::ranges::sort(by_room);
  for (size_t i = 0; i < std::min(by_room.size(), kMaxNodesForPool) && pool.size() < kMaxPool; ++i)
    add(by_room[i].second);
  return pool;
}

class SubsetSearch {
 public:
  SubsetSearch(Relocation& relocation, const Slots& slots, MoverIds pool)
      : relocation_(relocation), movers_(relocation.movers()), pool_(std::move(pool)) {
    // Look-alikes on one node become neighbours, those that have done the least work first.
    std::ranges::sort(pool_, {}, [&](MoverId id) {
      const auto& [pod, node] = movers_[id].pods[0];
      return std::tuple(node, slots.TakenBy(*pod, node), movers_[id].work, id);
    });
    absl::flat_hash_map<NodeId, size_t> positions;
    slots.suitable().ForEach(
        [&](NodeId node) { open_ += Slots::CountIn(slots.FreeOn(node), slots.NeedOn(node)); });
    relocation.Spend(8 * slots.suitable().Count());
    for (const MoverId id : pool_) {
      std::vector<Relief>& reliefs = reliefs_.emplace_back();
      for (const auto& [pod, node] : movers_[id].pods) {
        if (!slots.suitable().Contains(node)) continue;
        const auto [position, is_new] = positions.try_emplace(node, nodes_.size());
        if (is_new) nodes_.push_back({slots.FreeOn(node), slots.NeedOn(node)});
        reliefs.push_back({position->second, slots.TakenBy(*pod, node)});
      }
    }
    wanted_ = slots.wanted();
  }

  // Returns the first proposal that moves exactly so many pods.
  std::optional<Proposal> WithPods(int64_t pods) {
    Descend(0, pods);
    return std::exchange(found_, std::nullopt);
  }

 private:
  struct NodeSums {
    Slots::Amounts free;
    Slots::Amounts need;
  };
  struct Relief {
    size_t node = 0;
    Slots::Amounts amounts;
  };

  void Count(size_t position, int sign) {
    for (const auto& [index, amounts] : reliefs_[position]) {
      NodeSums& node = nodes_[index];
      open_ -= Slots::CountIn(node.free, node.need);
      for (size_t i = 0; i < amounts.size(); ++i) node.free[i] += sign * amounts[i];
      open_ += Slots::CountIn(node.free, node.need);
    }
  }

  bool IsLikeTheOneBefore(size_t position) const {
    const Mover& a = movers_[pool_[position - 1]];
    const Mover& b = movers_[pool_[position]];
    // Pods with claims may differ by the devices that they have.
    return a.is_lone() && b.is_lone() && a.pods[0].node == b.pods[0].node &&
           a.pods[0].pod->spec.resource_claims.empty() && a.pods[0].pod->labels == b.pods[0].pod->labels &&
           AskAlike(*a.pods[0].pod, *b.pods[0].pod);
  }

  void Descend(size_t first, int64_t pods_left) {
    if (pods_left == 0) {
      if (open_ >= wanted_ && movers_.MayMoveTogether(chosen_)) found_ = relocation_.Try(chosen_);
      return;
    }
    for (size_t i = first; i < pool_.size() && !found_ && !relocation_.out_of_steps(); ++i) {
      relocation_.Spend(kStepsPerSubset);
      const int64_t pods = std::ssize(movers_[pool_[i]].pods);
      if (pods > pods_left || (i > first && IsLikeTheOneBefore(i))) continue;
      chosen_.push_back(pool_[i]);
      Count(i, 1);
      Descend(i + 1, pods_left - pods);
      Count(i, -1);
      chosen_.pop_back();
    }
  }

  Relocation& relocation_;
  Movers& movers_;
  MoverIds pool_;
  std::vector<std::vector<Relief>> reliefs_;  // For each of `pool_`.
  std::vector<NodeSums> nodes_;
  int64_t open_ = 0;  // The slots that sums show once the chosen movers have left.
  int64_t wanted_ = 0;
  MoverIds chosen_;
  std::optional<Proposal> found_;
};

}  // namespace

std::optional<Proposal> SearchSubsets(Relocation& relocation, const Slots& slots, const Bounds& bounds,
                                      std::optional<Proposal> best) {
  if (relocation.out_of_steps() || (best && best->cost.pods <= bounds[0].first.pods)) return best;
  Movers& movers = relocation.movers();
  const MoverIds pool = PoolOf(relocation, slots, bounds);
  if (pool.empty()) return best;
  if (!best) {
    // Placing them all anew finds a move that is too large to be reached one size after another.
    best = relocation.Try(pool);
    if (best) best = relocation.Trim(*std::move(best));
    if (best && !movers.MayMoveTogether(best->movers)) best.reset();
  }
  const double most =
      best ? best->cost.pods - 1
           : std::min(movers.CostOf(pool).pods, static_cast<double>(movers.sources().max_pods));
  SubsetSearch search(relocation, slots, pool);
  for (int64_t pods = 1; static_cast<double>(pods) <= most && !relocation.out_of_steps(); ++pods) {
    if (std::optional<Proposal> found = search.WithPods(pods)) return found;
  }
  return best;
}

}  // namespace muster::consolidation
