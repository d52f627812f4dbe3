#include <algorithm>
#include <random>
#include <set>

#include "base/text.h"
#include "framework/model/from_wire.h"
#include "framework/placement/cycle.h"
#include "framework/placement/trial_what_if.h"
#include "framework/plugin/registration.h"
#include "proto/node.pb.h"
#include "proto/pod.pb.h"
#include "tests/support/bare_engine.h"
#include "tests/support/catch.h"
#include "tests/support/random_objects.h"

namespace muster::test {
namespace {

// Keeps pods out of zones that hold over five pods more than the emptiest, and prefers emptier zones: one
// placement changes the results of a whole zone.
class ZoneBalance final : public FilterPlugin, public ScorePlugin, public ClusterObserver {
 public:
  void AddPod(const Pod& /*pod*/, NodeId node) override { ++pods_.at(ZoneOf(node)); }
  void RemovePod(const Pod& /*pod*/, NodeId node) override { --pods_.at(ZoneOf(node)); }

  Scope SignFilter(const PodContext& /*context*/, ShapeKey& /*key*/) const override { return Scope::kDomain; }
  void Filter(const PodContext& /*context*/, Candidates& candidates) const override {
    candidates.RejectIf({.text = "crowded"},
                        [&](NodeId node) { return pods_.at(ZoneOf(node)) > std::ranges::min(pods_) + 5; });
  }
  void FilterDomains(const PodContext& /*context*/, const NodeSet& nodes,
                     NodeColumn<int64_t>& keys) const override {
    nodes.ForEach([&](NodeId node) { keys[node] = static_cast<int64_t>(ZoneOf(node)); });
  }

  Scope SignScore(const PodContext& /*context*/, ShapeKey& /*key*/) const override { return Scope::kDomain; }
  void Score(const PodContext& /*context*/, const NodeSet& nodes,
             NodeColumn<int64_t>& scores) const override {
    nodes.ForEach([&](NodeId node) { scores[node] = pods_.at(ZoneOf(node)); });
  }
  void ScoreDomains(const PodContext& context, const NodeSet& nodes,
                    NodeColumn<int64_t>& keys) const override {
    FilterDomains(context, nodes, keys);
  }
  bool Normalizes() const override { return true; }
  void NormalizeScore(const PodContext& /*context*/, std::span<ScoreGroup> groups) const override {
    ScaleToMaxScore(groups, true);
  }

 private:
  static size_t ZoneOf(NodeId node) { return IndexOf(node) % 3; }

  std::array<int64_t, 3> pods_{};
};

std::set<NodeId> Listed(const NodeSet& nodes) {
  std::set<NodeId> listed;
  nodes.ForEach([&](NodeId node) { listed.insert(node); });
  return listed;
}

// All that a trial may touch, as text.
std::string Snapshot(const ClusterState& cluster) {
  std::string text;
  NodeSet(cluster.nodes()).ForEach([&](NodeId node) {
    for (const PodPtr& pod : cluster.pods(node)) text += pod->name + " ";
    for (const char* name : {"cpu", "memory", "pods", "nvidia.com/gpu"})
      text += Cat(cluster.resources()[Symbol(name)].Free(node), " ");
    text += Cat(cluster.resources().scored_cpu()[node], "\n");
  });
  return text;
}

}  // namespace

TEST_CASE("a NodeSet behaves as a plain set") {
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    std::array<NodeSet, 2> sets;
    std::array<std::set<NodeId>, 2> plain;
    for (size_t i = 0; i < 2; ++i) {
      for (int count = dice.OneOf({0, 3, 100, 3000}); count > 0; --count) {
        const auto node = static_cast<NodeId>(dice.Below(300));
        sets.at(i).Add(node);
        plain.at(i).insert(node);
      }
    }
    NodeBitset dense;
    dense.Unite(sets[1]);
    REQUIRE(dense.count() == plain[1].size());
    REQUIRE(NodeSet(dense) == sets[1]);

    std::set<NodeId> both;
    std::set<NodeId> only_first;
    for (const NodeId node : plain[0]) (plain[1].contains(node) ? both : only_first).insert(node);
    const auto after = [&](auto change) {
      NodeSet copy = sets[0];
      change(copy);
      return Listed(copy);
    };
    REQUIRE(after([&](NodeSet& set) { set.Intersect(sets[1]); }) == both);
    REQUIRE(after([&](NodeSet& set) { set.Intersect(dense); }) == both);
    REQUIRE(after([&](NodeSet& set) { set.Subtract(sets[1]); }) == only_first);
    REQUIRE(after([&](NodeSet& set) { set.RemoveIf([&](NodeId node) { return sets[1].Contains(node); }); }) ==
            only_first);
    plain[0].insert(plain[1].begin(), plain[1].end());
    REQUIRE(after([&](NodeSet& set) { set.Unite(sets[1]); }) == plain[0]);
  }
}

TEST_CASE("cached shapes pick what a plain pass picks, through any churn") {
  const bool with_domains = GENERATE(false, true);
  int placed = 0;
  int refused = 0;
  for (unsigned seed = 0; seed < 12; ++seed) {
    CAPTURE(seed, with_domains);
    Dice dice(seed);
    BareEngine engine("", with_domains ? std::vector{DescribePlugin<ZoneBalance>("ZoneBalance")}
                                       : std::vector<PluginInfo>());
    const int node_names = dice.OneOf({6, 70, 200});
    std::vector<PodPtr> kinds;
    kinds.reserve(8);
    for (int i = 0; i < 8; ++i) kinds.push_back(ToPod(RandomPod(dice, Cat("kind-", i))));
    for (int i = 0; i < node_names; i += 2) engine.Put(RandomNode(dice, Cat("n-", i)));
    std::vector<std::pair<PodPtr, Symbol>> running;
    NodePicker picker;

    for (int step = 0; step < 600; ++step) {
      const std::string some_node = Cat("n-", dice.Below(node_names));
      if (dice.Percent(10)) engine.Put(RandomNode(dice, some_node));
      if (dice.Percent(3)) engine.cluster().RemoveNode(Symbol(some_node));
      if (dice.Percent(25) && !running.empty()) {
        std::swap(running[dice.Below(static_cast<int>(running.size()))], running.back());
        engine.cluster().RemovePod(*running.back().first, running.back().second);
        running.pop_back();
      }
      // The last kind comes seldom, and so falls behind the journal.
      const PodPtr& kind = kinds[dice.Percent(2) ? 7 : dice.Below(7)];
      PreparedPod prepared(*kind, engine.profile(), engine.cluster());
      prepared.PrepareScores();
      const std::optional<NodeId> cached = picker.Pick(prepared, {});
      REQUIRE(cached == picker.PickUncached(prepared, NodeSet(engine.cluster().nodes())));
      ++(cached ? placed : refused);
      if (!cached) continue;
      running.emplace_back(std::make_shared<Pod>(*kind), engine.cluster().node(*cached).name);
      engine.cluster().AddPod(running.back().first, running.back().second);
    }
  }
  CHECK(placed > 1000);
  CHECK(refused > 100);
}

TEST_CASE("shapes that push each other out of the cache, or keep to an area, stay right") {
  Dice dice(1);
  BareEngine engine;
  for (int i = 0; i < 400; ++i) engine.Put(RandomNode(dice, Cat("n-", i)));
  const NodeSet half =
      NodeSet(engine.cluster().nodes()).Where([](NodeId node) { return IndexOf(node) % 2 == 0; });
  NodePicker picker;
  for (int i = 0; i < 3000; ++i) {
    const PodPtr pod = ToPod(MakePod("p", {{"cpu", Cat(1 + dice.Below(1500), "m")}}));
    PreparedPod prepared(*pod, engine.profile(), engine.cluster());
    prepared.PrepareScores();
    const bool in_half = dice.Percent(30);
    const NodePicker::Area area = in_half ? NodePicker::Area{&half, 1} : NodePicker::Area{};
    // Only a key that comes twice gets a shape.
    picker.Pick(prepared, area);
    const auto node = picker.Pick(prepared, area);
    REQUIRE(node == picker.PickUncached(prepared, in_half ? half : NodeSet(engine.cluster().nodes())));
    if (node) engine.cluster().AddPod(pod, engine.cluster().node(*node).name);
  }
}

TEST_CASE("a look-alike pod costs what changed, not the size of the cluster") {
  BareEngine engine;
  for (int i = 0; i < 2000; ++i) engine.Put(MakeNode(Cat("n-", i), {{"cpu", "8"}}));
  NodePicker picker;
  const auto place = [&] {
    const uint64_t before = picker.steps();
    const PodPtr pod = ToPod(MakePod("p", {{"cpu", "1"}}));
    PreparedPod prepared(*pod, engine.profile(), engine.cluster());
    prepared.PrepareScores();
    engine.cluster().AddPod(pod, engine.cluster().node(*picker.Pick(prepared, {})).name);
    return picker.steps() - before;
  };
  // A plain pass, then the pass that builds the shape.
  CHECK(place() >= 2000);
  CHECK(place() >= 2000);
  CHECK(place() < 100);
}

TEST_CASE("shapes that come in turn are built only if they can all be kept") {
  constexpr size_t kSlotsThatAllow32Shapes = 100'000;
  const auto built_in_second_round = [](int shapes) {
    ShapeCache cache;
    int built = 0;
    for (int i = 0; i < 2 * shapes; ++i)
      built += cache.Get(Cat(i % shapes), kSlotsThatAllow32Shapes) != nullptr ? 1 : 0;
    return built;
  };
  // Two keys may share a place in the record of misses.
  CHECK(built_in_second_round(20) >= 16);
  CHECK(built_in_second_round(100) == 0);
}

TEST_CASE("a trial leaves the cluster as it found it") {
  for (unsigned seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    BareEngine engine;
    ClusterState& cluster = engine.cluster();
    for (int i = 0; i < 5; ++i) engine.Put(RandomNode(dice, Cat("n-", i)));
    for (int i = 0; i < 20; ++i)
      cluster.AddPod(ToPod(RandomPod(dice, Cat("old-", i))), Symbol(Cat("n-", dice.Below(5))));
    const std::string before = Snapshot(cluster);
    {
      Trial trial(cluster);
      const auto shuffle = [&] {
        for (int i = 0; i < 15; ++i) {
          const auto node = static_cast<NodeId>(dice.Below(5));
          const auto pods = cluster.pods(node);
          if (!pods.empty() && dice.Percent(50))
            trial.RemovePod(*pods[dice.Below(static_cast<int>(pods.size()))], node);
          trial.AddPod(ToPod(RandomPod(dice, Cat("new-", i))), node);
        }
      };
      shuffle();
      const std::string halfway = Snapshot(cluster);
      REQUIRE(halfway != before);
      const size_t checkpoint = trial.Checkpoint();
      shuffle();
      trial.RollBackTo(checkpoint);
      REQUIRE(Snapshot(cluster) == halfway);
    }
    REQUIRE(Snapshot(cluster) == before);
  }
}

TEST_CASE("a promise counts against its priority and below, but not its owner, and expires") {
  BareEngine engine;
  engine.Put(MakeNode("n", {{"cpu", "1"}}));
  const PodPtr pod = ToPod(MakePod("p", {{"cpu", "1"}}));
  engine.holds().Set({.purpose = Hold::Purpose::kNomination,
                      .owner = "owner",
                      .pod = ToPod(MakePod("expected", {{"cpu", "1"}})),
                      .node = Symbol("n"),
                      .priority = 5,
                      .lifetime = 1min});
  Cycle cycle(engine.cluster(), engine.holds());
  const auto fits = [&](const std::string& key, int32_t priority) {
    return !cycle.Decide({.key = key, .ready = {pod}, .priority = priority}, engine.profile()).plan.empty();
  };
  CHECK_FALSE(fits("other", 5));
  CHECK(fits("other", 6));
  CHECK(fits("owner", 5));
  CHECK(fits("owner", 6));
  CHECK_FALSE(fits("other", 4));
  engine.virtual_loop().Advance(1min);
  CHECK(fits("other", 4));
  CHECK(engine.holds().size() == 0);
}

TEST_CASE("whether a unit fits is unknown to a search that gives up") {
  const auto [size, steps, fits] = GENERATE(table<int, uint64_t, std::optional<bool>>(
      {{50, 1'000'000, true}, {51, 1'000'000, false}, {50, 100, std::nullopt}}));
  BareEngine engine;
  for (int i = 0; i < 50; ++i) engine.Put(MakeNode(Cat("n-", i), {{"cpu", "8"}}));
  std::vector<PodPtr> pods;
  pods.reserve(size);
  for (int i = 0; i < size; ++i) pods.push_back(ToPod(MakePod(Cat("p-", i), {{"cpu", "8"}})));
  const Unit unit = GangUnit(pods, size);
  std::optional<bool> answer;
  Cycle(engine.cluster(), engine.holds(), steps).Explore(unit, engine.profile(), [&](SearchContext& context) {
    answer = TrialWhatIf(context, unit, *unit.gang).UnitFits();
  });
  CHECK(answer == fits);
}

TEST_CASE("a search that runs out of steps says so, and not that the gang does not fit") {
  BareEngine engine;
  for (int i = 0; i < 100; ++i) engine.Put(MakeNode(Cat("n-", i), {{"cpu", "8"}}));
  std::vector<PodPtr> pods;
  pods.reserve(50);
  for (int i = 0; i < 50; ++i) pods.push_back(ToPod(MakePod(Cat("p-", i), {{"cpu", Cat(100 + i, "m")}})));
  const Decision decision =
      Cycle(engine.cluster(), engine.holds(), 1000).Decide(GangUnit(pods, 50), engine.profile());
  CHECK(decision.plan.empty());
  REQUIRE(decision.rejections.size() == 50);
  CHECK_THAT(decision.rejections[0].message.text(), HasSubstring("gang g: the search gave up"));
}

}  // namespace muster::test
