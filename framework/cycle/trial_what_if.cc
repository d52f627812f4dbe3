#include "framework/cycle/trial_what_if.h"

#include <algorithm>

#include "framework/cycle/prepared_pod.h"

namespace muster {

bool TrialWhatIf::Fits(const Pod& pod, NodeId node, Diagnosis* diagnosis) {
  ++fit_checks_;
  NodeSet nodes(node);
  PreparedPod(pod, profile_, cluster_).Filter(nodes, diagnosis);
  return !nodes.empty();
}

bool TrialWhatIf::InGang(const Pod& pod) const {
  return std::ranges::any_of(all_profiles_, [&](const std::unique_ptr<Profile>& profile) {
    return profile->gangs.plugin != nullptr && !profile->gangs->GangKey(pod).empty();
  });
}

std::vector<VictimReviewPlugin*> TrialWhatIf::ReviewersOf(const Pod& pod) const {
  std::vector<VictimReviewPlugin*> reviewers;
  for (const auto& hook : profile_.victim_review) {
    if (hook->Reviews(pod)) reviewers.push_back(hook.plugin);
  }
  return reviewers;
}

}  // namespace muster
