#pragma once

#include <vector>

#include "framework/plugin/candidates.h"
#include "plugins/dra/needs.h"
#include "plugins/dra/search.h"

namespace muster::dra {

inline constexpr std::string_view kClaimElsewhere = "resourceclaim not available on the node";

// Answers, node by node, whether and how a pod's claims can be served. It changes nothing.
class Allocator {
 public:
  Allocator(const Devices& devices, const NeedsReader& reader, const ClusterState& cluster)
      : devices_(devices), reader_(reader), cluster_(cluster) {}

  void Filter(const Needs& needs, Candidates& candidates) const;
  // For all the pod's claims; nothing if the node does not pass.
  std::optional<std::vector<Choice>> Choose(const Needs& needs, NodeId node) const;
  // No more pods than this can each have claims like `open` on the node.
  int64_t Room(std::span<const Need* const> open, NodeId node, std::optional<View> view) const;
  // An error if a selector fails on a device that the search comes to, on a node that the pod's own rules
  // allow. Going to another node instead would read the failure as "no match".
  Verdict FindSelectorError(const Pod& pod, const Needs& needs) const;

 private:
  using NeedList = absl::InlinedVector<const Need*, 2>;
  // The claims that a node must serve together, and those of its shelves that matter to them.
  struct Task {
    NeedList needs;
    absl::InlinedVector<const Requests*, 2> claims;
    absl::InlinedVector<const Shelf*, 2> shelves;
  };

  static NeedList OpenOf(const Needs& needs);
  Task TaskOn(NodeId node, std::span<const Need* const> open) const;
  Offer OfferFor(const Task& task, std::optional<View> view) const;
  // Adds to `choices`, unless that is null. `steps` falls if the search gives up.
  Verdict Try(const Task& task, NodeId node, View view, int64_t& steps, std::vector<Choice>* choices) const;
  std::vector<Need> RivalsOn(NodeId node, const Task& task) const;
  bool AnyWants(std::span<const Need> rivals, const Offer& offer, const Solution& solution) const;
  Verdict Explain(const Task& task, const Offer& offer, const Solution& solution) const;
  void AddChoices(const Task& task, const Offer& offer, const Solution& solution, NodeId node,
                  std::vector<Choice>* choices) const;

  const Devices& devices_;
  const NeedsReader& reader_;
  const ClusterState& cluster_;
};

}  // namespace muster::dra
