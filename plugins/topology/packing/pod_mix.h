#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "plugins/topology/packing/demand.h"
#include "plugins/topology/packing/stranding.h"

namespace muster::topology {

// The kinds of pod with accelerators that the cluster gets: those that run, those that wait, and the last to
// have ended. Pods are of one kind if they ask for the same accelerators and nodes, and for about the same
// CPU and memory.
class PodMix {
 public:
  // What the pods of a kind have in common.
  struct Sample {
    Demand demand;
    PodSpec rules;  // Only its node selector, required node affinity and tolerations are set.
  };
  struct Kind {
    std::string key;
    std::shared_ptr<const Sample> sample;
    HostAmounts host;  // The mean request.
    float weight = 0;  // Its part of the pods of all the usual kinds.
  };

  // Call only while the plugin is constructed.
  explicit PodMix(PluginHost& host);

  // Adopts the present mix if that is due and it differs by enough to matter, since every cached rank is then
  // computed again. Returns how many mixes it has adopted so far.
  uint64_t Update();
  // The commonest kinds, as of the last Update that adopted any.
  const std::vector<Kind>& usual() const { return usual_; }

 private:
  struct Tally {
    std::shared_ptr<const Sample> sample;
    int64_t pods = 0;
    double cpu = 0;
    double memory = 0;
  };
  using Tallies = absl::node_hash_map<std::string, Tally>;
  struct Counted {
    Tallies::value_type* kind = nullptr;
    HostAmounts host;
  };

  void OnPodChanged(const PodPtr& before, const PodPtr& after);
  TimePoint EndOfPause() const;
  bool IsDue() const;
  void Schedule();
  void Count(const Pod& pod);
  void Uncount(const Counted& counted);
  std::vector<Kind> Commonest() const;

  PluginHost& host_;
  const Accelerators& accelerators_;
  // By UID. A new pod is looked at later, because its claims may not have been listed yet.
  absl::flat_hash_map<std::string, PodPtr> new_;
  absl::flat_hash_map<std::string, Counted> live_;
  std::deque<Counted> ended_;
  Tallies tallies_;
  size_t changes_ = 0;
  TimePoint updated_at_;
  std::vector<Kind> usual_;
  uint64_t version_ = 0;
  Timer next_;
  TimePoint next_at_;
};

}  // namespace muster::topology
