#include "plugins/topology/packing/rack_score.h"

#include <algorithm>
#include <array>

namespace muster::topology {
namespace {

// A raw score is a kind of hole and two counts, as digits of this many bits. The lowest is the best.
constexpr uint32_t kCountBits = 24;
enum Hole : uint8_t { kUsedNode, kUsedRack, kEmptyRack };
constexpr std::array<int64_t, 3> kHoleScores = {24, 10, 0};
constexpr int64_t kBestRackScore = 20;

int64_t Digits(std::initializer_list<int64_t> digits) {
  uint64_t number = 0;
  for (const int64_t digit : digits)
    number = (number << kCountBits) + std::clamp<int64_t>(digit, 0, (int64_t{1} << kCountBits) - 1);
  return static_cast<int64_t>(number);
}

}  // namespace

Scope RackScore::Sign(ShapeKey& key) const {
  rooms_.Update();
  if (network_.TreeFor({})->size() == 1) return Scope::kNode;
  // The domains' ids hold for one tree only.
  key.Add(network_.generation());
  return Scope::kDomain;
}

void RackScore::Domains(const NodeSet& nodes, NodeColumn<int64_t>& keys) const {
  const Network::TreePtr tree = network_.TreeFor({});
  nodes.ForEach(
      [&](NodeId node) { keys[node] = rooms_.On(node).room.untouched() ? int64_t{tree->LeafOf(node)} : -1; });
}

void RackScore::Score(const ClusterState& cluster, const NodeSet& nodes, NodeColumn<int64_t>& scores) const {
  const Network::TreePtr tree = network_.TreeFor({});
  if (tree->size() == 1) {
    nodes.ForEach([&](NodeId node) {
      scores[node] = Digits({rooms_.On(node).room.untouched() ? kEmptyRack : kUsedNode, 0, 0});
    });
    return;
  }
  UpdateTally(cluster, *tree);
  nodes.ForEach([&](NodeId node) {
    const DomainId rack = tree->LeafOf(node);
    const Usage& usage = tally_.domains[rack];
    scores[node] = tally_.nodes[node].used_nodes > 0
                       ? Digits({kUsedNode, 0, 0})
                       : Digits({usage.used_nodes > 0 ? kUsedRack : kEmptyRack, usage.untouched,
                                 tally_.domains[(*tree)[rack].parent].untouched});
  });
}

void RackScore::Normalize(std::span<ScoreGroup> groups) {
  int64_t best_rack = INT64_MAX;
  for (const ScoreGroup& group : groups) {
    if (group.score > 0) best_rack = std::min(best_rack, group.score);
  }
  for (ScoreGroup& group : groups) {
    const uint64_t hole = static_cast<uint64_t>(group.score) >> (2 * kCountBits);
    group.score = group.score == best_rack ? kBestRackScore : kHoleScores.at(hole);
  }
}

void RackScore::UpdateTally(const ClusterState& cluster, const DomainTree& tree) const {
  std::optional<Journal::Changes> changes;
  if (tally_.seen && tally_.generation == network_.generation())
    changes = cluster.journal().Since(*tally_.seen, cluster.slots());
  if (!changes) {
    tally_ = {.generation = network_.generation(), .domains = std::vector<Usage>(tree.size())};
    changes.emplace().any = NodeSet(cluster.nodes());
  }
  tally_.seen = cluster.journal().position();
  tally_.nodes.Grow(cluster.slots());
  changes->any.Intersect(cluster.nodes());
  changes->any.ForEach([&](NodeId node) {
    const Room& room = rooms_.On(node).room;
    const Usage now = room.untouched() ? Usage{0, room.devices.capacity / kMilliPerDevice} : Usage{1, 0};
    const Usage before = std::exchange(tally_.nodes[node], now);
    tree.Climb(tree.LeafOf(node), [&](DomainId id) {
      tally_.domains[id].used_nodes += now.used_nodes - before.used_nodes;
      tally_.domains[id].untouched += now.untouched - before.untouched;
    });
  });
}

}  // namespace muster::topology
