#pragma once

#include <span>
#include <vector>

#include "framework/placement/gang/draft_plan.h"
#include "framework/placement/gang/minimums.h"

namespace muster {

// Interchangeable members: the filters, their siblings' rules and the minimums all treat them alike.
struct MemberKind {
  std::vector<MemberId> members;
  size_t minimum = 0;
  // How many rules tie a member to the place of an earlier one, and how many hard rules about other pods it
  // has in all. Required pod affinity terms and shared choices are such ties.
  size_t ties = 0;
  size_t rules = 0;
  // The ids, from FilterPlugin::OpenChoices, that several of the members have.
  std::vector<Symbol> shared_choices;
  size_t alternatives = 1;
};

// Sorts by priority, size and then rank. Small pods fit into the gaps that large ones leave.
void SortLargestFirst(std::vector<PendingMember>& pending, const Gang& gang);

// Tells members apart by which of their siblings' hard inter-pod rules select them.
class SiblingSelectors {
 public:
  void AddThoseOf(const Pod& member);
  // Whether they are so many that each member had better be a kind of its own, as most would be anyway.
  bool too_many() const { return selectors_.size() > kMaxSelectors; }
  // Returns a sign for each selector.
  std::string Selecting(const Pod& member) const;

 private:
  static constexpr size_t kMaxSelectors = 64;

  std::vector<const LabelSelector*> selectors_;
};

// Groups the members into kinds, in the order in which each kind first appears in `pending`.
std::vector<MemberKind> KindsOf(std::span<const PendingMember> pending, DraftPlan& draft);

}  // namespace muster
