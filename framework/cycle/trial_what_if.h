#pragma once

#include <memory>
#include <span>

#include "framework/cycle/profile.h"

namespace muster {

// What a PostFilter plugin of `profile` works on. All that it tries is undone when this ends.
class TrialWhatIf final : public WhatIf {
 public:
  TrialWhatIf(ClusterState& cluster, const Profile& profile,
              std::span<const std::unique_ptr<Profile>> all_profiles)
      : cluster_(cluster), profile_(profile), all_profiles_(all_profiles), trial_(cluster) {}

  Trial& trial() override { return trial_; }
  const ClusterState& cluster() const override { return cluster_; }
  bool Fits(const Pod& pod, NodeId node, Diagnosis* diagnosis) override;
  bool InGang(const Pod& pod) const override;
  std::vector<VictimReviewPlugin*> ReviewersOf(const Pod& pod) const override;

  uint64_t fit_checks() const { return fit_checks_; }

 private:
  const ClusterState& cluster_;
  const Profile& profile_;
  std::span<const std::unique_ptr<Profile>> all_profiles_;
  Trial trial_;
  uint64_t fit_checks_ = 0;
};

}  // namespace muster
