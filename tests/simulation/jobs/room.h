#pragma once

#include <compare>
#include <string>
#include <vector>

#include "tests/simulation/jobs/plan.h"

namespace muster::test::jobs {

struct Need {
  auto operator<=>(const Need&) const = default;

  Shape shape;
  // "FAMILY/GROUP" if the pod's group shares a rack, and keeps the family's other groups out of it.
  // "FAMILY/" for a pod of the family that takes no rack, which the others' rules keep out all the same.
  std::string rack_of;
};

// Pods that are alive at the same time.
using Stage = std::vector<Need>;

// The free room of a cluster. It tries every placement, and shares no code with the scheduler.
class Room {
 public:
  explicit Room(std::vector<NodePlan> nodes) : free_(std::move(nodes)) {}

  void Take(const Need& need, int node);
  bool Fits(Stage stage);

 private:
  bool Allows(const Need& need, int node) const;
  bool Place(const Stage& stage, size_t next, int first_node);

  std::vector<NodePlan> free_;
  std::vector<std::pair<std::string, int>> racks_taken_;
};

}  // namespace muster::test::jobs
