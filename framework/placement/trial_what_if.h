#pragma once

#include "framework/placement/gang/draft_plan.h"

namespace muster {

// The WhatIf that a PostFilter plugin is given. Its destructor undoes all that the plugin tried.
class TrialWhatIf final : public WhatIf {
 public:
  // `gang` is the unit's gang, or a gang of one for a lone pod. Without a `slicer` it never pauses. The holds
  // that do not count against the unit have been lifted, but for those on `unlifted`.
  TrialWhatIf(SearchContext& context, const Unit& unit, const Gang& gang, Slicer* slicer = nullptr,
              const NodeSet* unlifted = nullptr)
      : context_(context),
        slicer_(slicer),
        unit_(unit),
        gang_(gang),
        first_step_(context.picker.steps()),
        trial_(context.cluster) {
    if (unlifted != nullptr) unlifted_ = *unlifted;
  }

  Trial& trial() override { return trial_; }
  const ClusterState& cluster() const override { return context_.cluster; }
  bool Fits(const Pod& pod, NodeId node, Diagnosis* diagnosis) override;
  Plan PlaceUnit(const NodeSet* within) override;
  Plan PlaceOther(const Unit& unit, const Gang& gang, const NodeSet* within) override;
  void Substitute(const Unit* part) override { part_ = part; }
  std::optional<bool> UnitFits() override;
  std::optional<std::vector<Placement>> Bounds() const override;
  NodeSet Room(const Pod& pod, const NodeSet* within, NodeColumn<int64_t>& room) override;
  ResourceList NeedsOf(const Pod& pod) override {
    return PreparedPod(pod, context_.profile, context_.cluster).Needs();
  }
  NodeSet SuitableFor(const Pod& pod) override;
  std::optional<NodeSet> BoundAround(NodeId node) const override;
  bool MayFitWithoutPodsBelow(int32_t priority) override;
  void LiftHoldsOn(const NodeSet& nodes) override;
  void AllowPauses() override;
  void MayPause(uint64_t steps) override { context_.MayPause(steps); }
  uint64_t steps() const override { return context_.picker.steps() - first_step_; }
  std::vector<VictimReviewPlugin*> ReviewersOf(const Pod& pod) const override;

 private:
  SearchContext& context_;
  Slicer* slicer_;
  NodeSet unlifted_;
  const Unit& unit_;
  const Gang& gang_;
  const Unit* part_ = nullptr;
  uint64_t first_step_;
  Trial trial_;
};

}  // namespace muster
