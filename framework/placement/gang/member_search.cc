#include "framework/placement/gang/member_search.h"

#include <algorithm>

#include <absl/container/flat_hash_set.h>

#include "framework/placement/gang/backtracking.h"

namespace muster {
namespace {

// With more kinds than this, the ways to fill a node are too many to list.
constexpr size_t kMaxKindsToPack = 16;

}  // namespace

MemberSearch::MemberSearch(DraftPlan& draft, const Placement& placement, std::vector<PendingMember> pending,
                           Minimums minimums, Attempt& closest)
    : draft_(draft),
      area_(draft.context().picker.AreaOf(placement.nodes ? &*placement.nodes : nullptr)),
      seats_(placement.seats.get()),
      pending_(std::move(pending)),
      minimums_(std::move(minimums)),
      closest_(closest) {
  SortLargestFirst(pending_, draft.gang());
}

template <typename Wanted>
bool MemberSearch::Sweep(std::span<const PendingMember> order, Wanted wanted) {
  bool missed = false;
  bool placed_after_a_miss = false;
  for (const PendingMember& each : order) {
    if (draft_.NodeOf(each.member) || !wanted(each)) continue;
    draft_.context().MayPause();
    if (draft_.context().out_of_steps()) {
      closest_.gave_up = true;
      return false;
    }
    if (draft_.Place(each.member, area_, seats_)) {
      minimums_.Count(each.minimum, 1);
      placed_after_a_miss = missed;
    } else {
      missed = true;
    }
  }
  return placed_after_a_miss;
}

bool MemberSearch::Run(bool extras) {
  if (!Greedy(pending_) && !TryHarder()) return false;
  while (extras && Sweep(pending_, [](const PendingMember&) { return true; })) {
  }
  return true;
}

bool MemberSearch::Greedy(std::span<const PendingMember> order) {
  const size_t start = draft_.size();
  for (bool again = true; again;) {
    again = false;
    // Inner minimums go first, or members that only an outer one needs could take their room.
    for (size_t depth = minimums_.deepest() + 1; depth-- > 0;)
      again |= Sweep(order, [&](const PendingMember& each) { return minimums_.Wants(each.minimum, depth); });
    if (minimums_.Unmet() == nullptr) return true;
  }
  closest_.Note(draft_, *minimums_.Unmet(), area_.nodes);
  absl::flat_hash_set<MemberId> placed_here;
  for (size_t i = start; i < draft_.size(); ++i) placed_here.insert(draft_.places()[i].member);
  missed_.clear();
  for (const PendingMember& each : order) {
    if (placed_here.contains(each.member)) minimums_.Count(each.minimum, -1);
    if (!draft_.NodeOf(each.member)) missed_.push_back(each);
  }
  draft_.RollBackTo(start);
  return false;
}

bool MemberSearch::TryHarder() {
  SearchContext& context = draft_.context();
  if (missed_.size() == pending_.size() || context.out_of_steps()) return false;
  const std::vector<MemberKind> kinds = KindsOf(pending_, draft_);
  // Identical members with at most one rule fit equally in any order, unless the first picks a domain.
  const bool uniform = kinds.size() == 1 && kinds[0].rules <= 1;
  if (uniform && kinds[0].ties == 0) return false;

  const size_t nodes = area_.nodes != nullptr ? area_.nodes->Count() : context.cluster.nodes().count();
  // With few kinds the estimate is always made, so that a gang that clearly cannot fit is told so.
  if (kinds.size() > 8 && !context.may_backtrack(kinds.size() * nodes)) {
    closest_.gave_up = true;
    return false;
  }
  std::vector<int64_t> left;
  left.reserve(kinds.size());
  for (const MemberKind& kind : kinds) left.push_back(std::ssize(kind.members));
  const CapacityEstimate estimate(draft_, area_, kinds, left);
  if (!estimate.AllowsEachKind(minimums_) || !estimate.AllowsKindsTogether(minimums_[0].lack)) return false;

  std::optional<ResourceSums> sums;
  if (kinds.size() > 1 && kinds.size() <= kMaxKindsToPack &&
      !sums.emplace(draft_, kinds, estimate).Allow(minimums_[0].lack))
    return false;

  if (!uniform && TryOtherOrders(kinds, estimate)) return true;
  if (sums && TryPacking(*sums)) return true;
  for (size_t kind = 0; kind < kinds.size(); ++kind) {
    if (kinds[kind].ties > 0 && TryEachDomain(kinds[kind], estimate[kind])) return true;
  }
  if (uniform && context.may_backtrack()) return false;
  const Backtracking::Outcome outcome = Backtracking(draft_, area_, kinds, minimums_).Run();
  if (outcome == Backtracking::Outcome::kGaveUp) closest_.gave_up = true;
  return outcome == Backtracking::Outcome::kMet;
}

bool MemberSearch::TryOtherOrders(std::span<const MemberKind> kinds, const CapacityEstimate& estimate) {
  std::vector<PendingMember> missed_first = missed_;
  absl::flat_hash_set<MemberId> missed;
  for (const PendingMember& each : missed_) missed.insert(each.member);
  std::ranges::copy_if(pending_, std::back_inserter(missed_first),
                       [&](const PendingMember& each) { return !missed.contains(each.member); });

  // A member that is tied to a few nodes must not find them taken by one that could go anywhere.
  std::vector<std::pair<size_t, size_t>> by_nodes;
  by_nodes.reserve(kinds.size());
  for (size_t kind = 0; kind < kinds.size(); ++kind) by_nodes.emplace_back(estimate[kind].rooms.size(), kind);
  std::ranges::sort(by_nodes);
  std::vector<PendingMember> fewest_nodes_first;
  for (const auto& [count, kind] : by_nodes) {
    for (const MemberId member : kinds[kind].members)
      fewest_nodes_first.push_back({member, kinds[kind].minimum});
  }
  // The preferred nodes were chosen for the order that failed.
  seats_ = nullptr;
  return Greedy(fewest_nodes_first) || (missed_first != fewest_nodes_first && Greedy(missed_first));
}

bool MemberSearch::TryPacking(const ResourceSums& sums) {
  const Seats seats = sums.Pack(minimums_[0].lack);
  if (seats.empty()) return false;
  std::vector<PendingMember> seated_first;
  for (const bool seated : {true, false}) {
    std::ranges::copy_if(pending_, std::back_inserter(seated_first),
                         [&](const PendingMember& each) { return seats.contains(each.member) == seated; });
  }
  seats_ = &seats;
  const bool met = Greedy(seated_first);
  seats_ = nullptr;
  return met;
}

bool MemberSearch::TryEachDomain(const MemberKind& kind, const CapacityEstimate::KindCapacity& capacity) {
  SearchContext& context = draft_.context();
  // The roomiest node of each topology domain or, if no rule spans nodes, one node for each amount of room.
  absl::flat_hash_map<uint64_t, std::tuple<int64_t, uint32_t, NodeId>> best_of_domain;
  for (const auto& [node, room] : capacity.rooms) {
    if (!capacity.open.Contains(node)) continue;
    const auto domain = capacity.domains.find(node);
    auto& best = best_of_domain[domain == capacity.domains.end() ? room : domain->second];
    best = std::max(best, std::tuple(room, context.cluster.tie_break(node), node));
  }
  std::vector<std::tuple<int64_t, uint32_t, NodeId>> seeds;
  seeds.reserve(best_of_domain.size());
  for (const auto& [domain, best] : best_of_domain) seeds.push_back(best);
  std::ranges::sort(seeds, std::greater());

  const size_t start = draft_.size();
  for (const auto& [room, tie_break, node] : seeds) {
    if (!context.may_backtrack()) break;
    const uint64_t first_step = context.picker.steps();
    PreparedPod prepared = draft_.Prepare(kind.members[0]);
    if (!context.picker.Takes(prepared, area_, node)) continue;
    draft_.PlaceOn({kind.members[0], node, draft_.skipped()}, prepared);
    minimums_.Count(kind.minimum, 1);
    if (Greedy(pending_)) return true;
    minimums_.Count(kind.minimum, -1);
    draft_.RollBackTo(start);
    context.backtracked += context.picker.steps() - first_step;
  }
  return false;
}

}  // namespace muster
