#pragma once

#include <optional>
#include <span>
#include <vector>

#include "plugins/consolidation/search/movers.h"

namespace muster::consolidation {

// Places for a job and for all the pods that move for it.
struct Proposal {
  MoverIds movers;
  Cost cost;
  Plan job;
  // For each mover, the plan of its replacements.
  std::vector<Plan> destinations;
};

// Tries moves for one job with the full placement search, within a budget of steps.
class Relocation {
 public:
  Relocation(const Unit& job, Movers& movers, WhatIf& what_if, uint64_t budget);

  const Unit& job() const { return job_; }
  Movers& movers() const { return movers_; }
  WhatIf& what_if() const { return what_if_; }
  void Spend(uint64_t steps) { spent_ += steps; }
  uint64_t steps() const { return what_if_.steps() + movers_.steps() + spent_; }
  bool out_of_steps() const { return steps() >= budget_; }

  // These three change the trial. PlaceMover leaves it as it was, and returns an empty plan, if it finds no
  // room.
  void Remove(MoverId id);
  void Add(std::span<const Assignment> plan);
  Plan PlaceMover(MoverId id);
  Plan PlaceLone(const PodPtr& pod, const NodeSet* within);

  // Returns a proposal if the job and these movers all find places once they have left. The job stays in
  // `within`, unless that is null. This and Trim leave the trial as it was.
  std::optional<Proposal> Try(std::span<const MoverId> ids, const NodeSet* within = nullptr);
  // Leaves out the movers that are not needed, the dearest first.
  Proposal Trim(Proposal proposal);

 private:
  Plan PlaceJob(const NodeSet* within);
  // Both need the movers to be removed. They return false if some find no place beside the job.
  bool PlaceMovers(Proposal& proposal);
  bool PlaceLoneMoversTogether(Proposal& proposal);
  // Returns the job's part of one search for it and the lone movers; empty if that cannot be made or fails.
  Plan PlaceJobAmongMovers(std::span<const MoverId> ids);
  Plan PlaceAll(const Unit& unit, const NodeSet* within);

  const Unit& job_;
  Movers& movers_;
  WhatIf& what_if_;
  uint64_t budget_;
  uint64_t spent_ = 0;
  // The nodes to which pods may move. Unset if that is all of them.
  std::optional<NodeSet> destinations_;
};

}  // namespace muster::consolidation
