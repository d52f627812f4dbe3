#pragma once

#include <array>

#include "plugins/gang/dialects/dialect.h"
#include "plugins/gang/topology_requests/kueue_requests.h"

namespace muster::gang {

// Reads ranks and topology requests from the labels and annotations of a gang of any dialect. It is also the
// dialect of last resort: the pods of one controller that request a topology but name no gang are placed one
// by one, in one domain.
class PodCloseness final : public Dialect {
 public:
  explicit PodCloseness(const ClusterState& cluster) : kueue_(ranks_, cluster) {}

  std::string KeyOf(const Pod& pod) const override;
  Strength StrengthOf(const Pod& /*pod*/) const override { return Strength::kGrouping; }
  Verdict ReadPromise(const ParsedGang& parsed, std::span<const Pod* const> pods,
                      Promise& promise) const override;
  Verdict ReadTraits(ParsedGang& parsed) const override;

  // Assigns the ranks. Call it once the gang has all its members.
  void Rank(Gang& gang) const { ranks_.Assign(gang); }
  // Call for every gang, after its dialects' ReadCloseness, since the "widen" policy covers those too.
  Verdict ReadRequests(ParsedGang& parsed) const;

 private:
  // An operator's annotation that keeps the pods with equal values of a label in one domain.
  struct Exclusive {
    Symbol annotation;
    Symbol label;
    std::string_view noun;
    Symbol name_label;  // The label that names such a group in messages.
  };

  Verdict ReadOwn(Gang& gang) const;
  Verdict ReadExclusive(Gang& gang, const Exclusive& exclusive) const;
  Verdict ReadLossPolicy(ParsedGang& parsed) const;

  Ranks ranks_;
  KueueRequests kueue_;
  Symbol required_{"muster.sched/required-topology"};
  Symbol preferred_{"muster.sched/preferred-topology"};
  Symbol loss_policy_{"muster.sched/when-domain-too-small"};
  Symbol restart_after_{"muster.sched/restart-after"};
  Symbol lws_group_{"leaderworkerset.sigs.k8s.io/group-key"};
  std::array<Exclusive, 3> exclusives_{{
      {Symbol("leaderworkerset.sigs.k8s.io/exclusive-topology"), lws_group_, "group",
       Symbol("leaderworkerset.sigs.k8s.io/group-index")},
      {Symbol("leaderworkerset.sigs.k8s.io/subgroup-exclusive-topology"),
       Symbol("leaderworkerset.sigs.k8s.io/subgroup-index"), "subgroup",
       Symbol("leaderworkerset.sigs.k8s.io/subgroup-index")},
      {Symbol("alpha.jobset.sigs.k8s.io/exclusive-topology"), Symbol("jobset.sigs.k8s.io/job-key"), "job",
       Symbol("jobset.sigs.k8s.io/job-index")},
  }};
};

}  // namespace muster::gang
