#include <algorithm>
#include <bit>
#include <span>

#include "tests/plugins/consolidation/moving_cluster.h"
#include "tests/support/random_objects.h"

namespace muster::test {
namespace {

struct Size {
  int gpus = 0;
  int cpus = 0;
};
struct Resident {
  Size size;
  int node = 0;
  bool is_movable = false;
};
// Nodes of 8 GPUs and 64 cores, two to a rack, and a job that has no room on them.
struct Puzzle {
  int nodes = 0;
  std::vector<Resident> residents;
  std::vector<Size> job;
  bool needs_rack = false;
};

Puzzle RollPuzzle(Dice& dice) {
  Puzzle puzzle{.nodes = 3 + dice.Below(4)};
  for (int node = 0; node < puzzle.nodes; ++node) {
    Size free{8, 64};
    for (int tries = 1 + dice.Below(3); tries > 0 && puzzle.residents.size() < 11; --tries) {
      const Size size{1 + dice.Below(5), 4 * (1 + dice.Below(8))};
      if (size.gpus > free.gpus || size.cpus > free.cpus) continue;
      free = {free.gpus - size.gpus, free.cpus - size.cpus};
      puzzle.residents.push_back({size, node, dice.Below(5) > 0});
    }
  }
  puzzle.job.assign(1 + dice.Below(2), {5 + dice.Below(4), 8 * (1 + dice.Below(7))});
  puzzle.needs_rack = puzzle.job.size() > 1 && dice.Below(2) == 0;
  return puzzle;
}

// Tries every node for each of `pods` from `next` on. The first `in_rack` of them must share a rack.
bool FitSomehow(std::span<const Size> pods, size_t next, size_t in_rack, int rack, std::vector<Size>& free) {
  if (next == pods.size()) return true;
  const Size pod = pods[next];
  for (int node = 0; node < std::ssize(free); ++node) {
    const Size before = free[node];
    if (pod.gpus > before.gpus || pod.cpus > before.cpus || (next > 0 && next < in_rack && node / 2 != rack))
      continue;
    free[node] = {before.gpus - pod.gpus, before.cpus - pod.cpus};
    const bool fit = FitSomehow(pods, next + 1, in_rack, node / 2, free);
    free[node] = before;
    if (fit) return true;
  }
  return false;
}

std::optional<int> FewestMovesByExhaustion(const Puzzle& puzzle) {
  std::optional<int> fewest;
  for (unsigned moved = 0; moved < 1U << puzzle.residents.size(); ++moved) {
    if (fewest && std::popcount(moved) >= *fewest) continue;
    std::vector<Size> free(puzzle.nodes, {8, 64});
    std::vector<Size> pods = puzzle.job;
    bool may_move = true;
    for (size_t i = 0; i < puzzle.residents.size(); ++i) {
      const auto& [size, node, is_movable] = puzzle.residents[i];
      if (((moved >> i) & 1U) == 0) {
        free[node] = {free[node].gpus - size.gpus, free[node].cpus - size.cpus};
      } else {
        pods.push_back(size);
        may_move = may_move && is_movable;
      }
    }
    if (may_move && FitSomehow(pods, 0, puzzle.needs_rack ? puzzle.job.size() : 0, 0, free))
      fewest = std::popcount(moved);
  }
  return fewest;
}

// Returns how many pods the scheduler moves, and checks that all then have a node.
int MovesByScheduler(const Puzzle& puzzle) {
  MovingCluster cluster(puzzle.nodes, MoveArgs("after: 5s"));
  const auto with = [](Builder pod, Size size) {
    return pod.Spec(
        Cat(R"({"containers":[{"name":"host","resources":{"requests":{"cpu":")", size.cpus, "\"}}}]}"));
  };
  for (size_t i = 0; i < puzzle.residents.size(); ++i) {
    const auto& [size, node, is_movable] = puzzle.residents[i];
    const Builder pod = with(Replica(Cat("r", i), size.gpus), size);
    cluster.Start(is_movable ? Movable(pod) : pod, node);
  }
  Builder member = with(GpuPod("", 0, puzzle.job[0].gpus), puzzle.job[0]);
  if (puzzle.needs_rack) member.Annotations({{"muster.sched/required-topology", kRackKey}});
  puzzle.job.size() > 1 ? cluster.PutGang("job", static_cast<int>(puzzle.job.size()), member)
                        : cluster.world.Put(member.Named("job"));
  cluster.world.Run(20s);
  const auto moves = static_cast<int>(cluster.Evicted().size());
  if (moves == 0) return 0;
  cluster.FinishMove();
  CHECK(cluster.world.Bound() == std::ssize(puzzle.residents) + std::ssize(puzzle.job));
  return moves;
}

TEST_CASE("A move is found whenever exhaustive search finds one, and nearly always with the fewest pods") {
  int solvable = 0;
  int with_fewest = 0;
  int unsolvable = 0;
  for (int seed = 1; seed <= 1200; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const Puzzle puzzle = RollPuzzle(dice);
    const std::optional<int> fewest = FewestMovesByExhaustion(puzzle);
    if (fewest == 0) continue;
    const int moves = MovesByScheduler(puzzle);
    CAPTURE(fewest.value_or(-1));
    CHECK((moves > 0) == fewest.has_value());
    ++(fewest ? solvable : unsolvable);
    with_fewest += moves == fewest ? 1 : 0;
  }
  CAPTURE(solvable, with_fewest, unsolvable);
  CHECK(solvable > 300);
  CHECK(unsolvable > 100);
  CHECK(100 * with_fewest >= 95 * solvable);
}

}  // namespace
}  // namespace muster::test
