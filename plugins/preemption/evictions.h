#pragma once

#include <list>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include "framework/plugin/cycle_points.h"
#include "framework/plugin/evictor.h"

namespace muster {

// What a preemption has decided.
struct Sentence {
  // Where members of the preemptor go.
  std::vector<Nomination> seats;
  // Those that only go with their gang come first. If the scheduler is killed midway, the preemptor then
  // still needs the rest, and its next plan takes them.
  std::vector<PodPtr> victims;
  // Those of them whose group goes whole.
  std::vector<PodPtr> fallen;
};

// Carries out preemptions.
class Evictions {
 public:
  explicit Evictions(PluginHost& host);

  const Evictor& evictor() const { return evictor_; }
  // Starts to evict, and returns the nominations: the unit's, and the withdrawal of those that they outrank.
  PostFilterResult Start(const Unit& unit, const Sentence& sentence);

 private:
  // A group's members whose deletion may yet fail. Nobody else would come back for them.
  struct Remains {
    std::vector<PodPtr> pods;
    absl::flat_hash_set<std::string> members;  // The UIDs of all that were to go.
    Evictor::Cause cause;
    int tries = 0;
    Timer timer;
  };

  // New members have brought its gang back to its minimum, so it is no dead half any more.
  bool HasRegrouped(const Pod& survivor, const absl::flat_hash_set<std::string>& fallen);
  void SweepLater(std::list<Remains>::iterator remains);

  PluginHost& host_;
  Evictor& evictor_;
  std::list<Remains> remains_;
};

// Counts a search for victims in the metrics.
void CountPreemptionAttempt();

}  // namespace muster
