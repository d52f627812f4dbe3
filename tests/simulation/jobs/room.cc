#include "tests/simulation/jobs/room.h"

#include <algorithm>
#include <functional>

namespace muster::test::jobs {

void Room::Take(const Need& need, int node) {
  // Two schedulers may overfill a node, which takes nothing from the other nodes.
  Shape& size = free_[node].size;
  size = {std::max(size.gpus - need.shape.gpus, 0), std::max(size.cpu - need.shape.cpu, 0)};
  if (!need.rack_of.empty()) racks_taken_.emplace_back(need.rack_of, free_[node].rack);
}

bool Room::Fits(Stage stage) {
  Shape left;
  for (const NodePlan& node : free_) left = {left.gpus + node.size.gpus, left.cpu + node.size.cpu};
  for (const Need& need : stage) left = {left.gpus - need.shape.gpus, left.cpu - need.shape.cpu};
  std::ranges::sort(stage, std::greater());
  return left.gpus >= 0 && left.cpu >= 0 && Place(stage, 0, 0);
}

bool Room::Allows(const Need& need, int node) const {
  if (need.shape.cpu > free_[node].size.cpu || need.shape.gpus > free_[node].size.gpus) return false;
  if (need.rack_of.empty()) return true;
  const std::string family = need.rack_of.substr(0, need.rack_of.find('/'));
  return std::ranges::all_of(racks_taken_, [&](const auto& taken) {
    const bool neither_takes_one = taken.first.ends_with('/') && need.rack_of.ends_with('/');
    return !taken.first.starts_with(family) || neither_takes_one ||
           (taken.first == need.rack_of) == (taken.second == free_[node].rack);
  });
}

bool Room::Place(const Stage& stage, size_t next, int first_node) {
  if (next == stage.size()) return true;
  const Need& need = stage[next];
  for (int node = first_node; node < std::ssize(free_); ++node) {
    const auto is_twin = [&](const NodePlan& other) {
      return other.size == free_[node].size && other.rack == free_[node].rack;
    };
    if (!Allows(need, node) || std::any_of(free_.begin() + first_node, free_.begin() + node, is_twin))
      continue;
    const NodePlan before = free_[node];
    Take(need, node);
    // Equal pods take their nodes in order, which leaves out mere permutations.
    const bool placed = Place(stage, next + 1, next + 1 < stage.size() && stage[next + 1] == need ? node : 0);
    free_[node] = before;
    if (!need.rack_of.empty()) racks_taken_.pop_back();
    if (placed) return true;
  }
  return false;
}

}  // namespace muster::test::jobs
