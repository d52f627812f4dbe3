#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "framework/cluster/trial.h"
#include "framework/placement/gang/attempt.h"

namespace muster {

// One later stage of a gang, as a gang of its own that needs all its members.
struct StageTrial {
  // Changes the cluster to what it will be when the stage begins.
  void Apply(Trial& trial) const;

  int number = 0;
  Unit unit;
  Gang gang;
  std::vector<std::pair<PodPtr, NodeId>> finished;  // Pods in the cluster that will be gone.
  std::vector<std::pair<PodPtr, NodeId>> planned;   // Pods of earlier stages that will still run.
  Attempt closest;
};

// Finds room for each later stage of a gang in turn, with the members that end before it gone.
class LaterStages {
 public:
  // `within` is null for the whole cluster. `seats` may be null.
  LaterStages(SearchContext& context, const Unit& unit, const Gang& gang, const NodeSet* within,
              std::shared_ptr<const Seats> seats)
      : context_(context), unit_(unit), gang_(gang), within_(within), seats_(std::move(seats)) {}

  // `plan`, which is not applied to the cluster, places the present stage. The later stages are appended as
  // far as they fit. Returns the first that does not, or null.
  std::shared_ptr<StageTrial> Extend(Plan& plan);

  // Returns nodes for the members that run through `stage` which leave that stage room; null if it has none.
  std::shared_ptr<const Seats> SeatsAround(int stage);

 private:
  // Members that have no node yet and begin in stage `from` or later are to be placed.
  std::shared_ptr<StageTrial> TrialOf(int stage, int from) const;
  // Prefers the nodes that the gang has already, so that it holds no more than its largest stage needs.
  Plan Place(StageTrial& stage);
  // Notes the nodes of the members in `plan`.
  void Note(const Plan& plan);

  SearchContext& context_;
  const Unit& unit_;
  const Gang& gang_;
  const NodeSet* within_;
  std::shared_ptr<const Seats> seats_;
  // The planned members, with their picks. A null pod is that of a member without a node.
  std::vector<std::pair<PodPtr, NodeId>> planned_;
  NodeSet own_nodes_;
};

}  // namespace muster
