#include "plugins/topology/search/domain_search.h"

#include <algorithm>

#include "framework/placement/partial_room.h"
#include "plugins/topology/search/failure_messages.h"

namespace muster::topology {
namespace {

// After failing to place this many members in preferred domains, the search goes on to the bounds.
constexpr int64_t kMaxMembersTriedForPreferred = 20'000;
constexpr int64_t kMinTriesForPreferred = 8;

int64_t WantedSlots(const PlacementSearch& search, int64_t slots) {
  const Group& group = search.group();
  const bool has_minimum = group.min_count > 0 || group.min_groups > 0;
  // The number of independent members to come is unknown, so they start in the roomiest domain.
  if (&group == &search.gang().root && !has_minimum && !group.closeness.empty()) return INT64_MAX;
  return slots + std::ranges::count_if(group.members, [&](MemberId id) {
           const Member::State state = search.gang().members[id].state;
           return state == Member::State::kBlocked || state == Member::State::kComing;
         });
}

// Whether the pod has soft constraints of its own, which only Score plugins heed.
bool HasPreferences(const PodSpec& spec) {
  return !spec.node_affinity.preferred.empty() ||
         std::ranges::count(spec.pod_affinity, PodAffinityTerm::Kind::kPreferred, &PodAffinityTerm::kind) >
             0 ||
         !std::ranges::all_of(spec.spread, &SpreadConstraint::required);
}

}  // namespace

DomainSearch::DomainSearch(PlacementSearch& search, const DomainTree& tree, const PlacedMembers& placed,
                           std::vector<int64_t> slice_sizes, const NodeSet* within)
    : search_(search),
      tree_(tree),
      placed_(placed),
      within_(within),
      capacity_(search, tree, within),
      // Slice sizes count members, so they apply only if each member is one slot.
      spans_(
          tree, capacity_.leaf_room,
          capacity_.slots == std::ssize(capacity_.pending) ? std::move(slice_sizes) : std::vector<int64_t>(),
          capacity_.slots),
      wanted_slots_(WantedSlots(search, capacity_.slots)) {}

Verdict DomainSearch::Run() {
  const bool is_bounded = !tree_.requests().required.empty();
  const std::vector<DomainId> bounds = BoundsFor(tree_, placed_);
  int64_t most = 0;
  for (const DomainId bound : bounds) most = std::max(most, capacity_.fit[bound]);
  // A topology that is only preferred is not what keeps the group waiting.
  if (!is_bounded && std::cmp_less(most, search_.needed())) return Verdict::Skip();

  if (TryInnerLevels(most)) return Verdict::Success();
  for (const DomainId bound : Rank(bounds, 1)) {
    if (Try(bound)) return Verdict::Success();
  }
  return is_bounded ? ExplainFailure(bounds) : Verdict::Unschedulable("");
}

std::vector<std::vector<DomainId>> DomainSearch::InnerLevels() const {
  if (tree_.requests().preferred.empty()) return {};
  std::vector<bool> listed(tree_.size());
  std::vector<DomainId> level;
  const auto list = [&](DomainId id) {
    if (!tree_[id].in_bound || tree_[id].bound || listed[id]) return;
    listed[id] = true;
    level.push_back(id);
  };
  for (DomainId id = 0; id < tree_.size(); ++id) {
    if (tree_[id].preferred) list(id);
  }
  std::vector<std::vector<DomainId>> levels;
  while (!level.empty()) {
    levels.push_back(std::exchange(level, {}));
    for (const DomainId id : levels.back()) list(tree_[id].parent);
  }
  return levels;
}

bool DomainSearch::TryInnerLevels(int64_t members) {
  const int64_t placed = std::ssize(placed_.members);
  int64_t tries =
      std::max(kMinTriesForPreferred, kMaxMembersTriedForPreferred / std::ssize(capacity_.pending));
  for (std::vector<DomainId>& level : InnerLevels()) {
    std::erase_if(level, [&](DomainId id) { return placed > 0 && placed_.counts[id] < placed; });
    for (const DomainId id : Rank(std::move(level), members)) {
      if (tries-- == 0) return false;
      if (Try(id)) return true;
    }
  }
  return false;
}

std::vector<DomainId> DomainSearch::Rank(std::vector<DomainId> domains, int64_t members) {
  members = std::max(members, static_cast<int64_t>(search_.needed()));
  std::erase_if(domains, [&](DomainId id) { return capacity_.fit[id] < members; });
  if (domains.size() < 2) return domains;
  using SortKey = std::tuple<int64_t, int64_t, int64_t, Spans::Span, int64_t, int64_t, uint32_t>;
  std::vector<std::pair<SortKey, DomainId>> ranked;
  ranked.reserve(domains.size());
  for (const DomainId id : domains) {
    const int64_t room = spans_.room(id);
    ranked.emplace_back(
        SortKey(placed_.members.empty() ? 0 : -placed_.counts[id], -capacity_.fit[id],
                -std::min(room, wanted_slots_), spans_.SpanOf(id, std::min(room, capacity_.slots)), room,
                spans_.room(tree_[id].parent), tree_[id].order),
        id);
  }
  std::ranges::sort(ranked);
  std::ranges::transform(ranked, domains.begin(), [](const auto& entry) { return entry.second; });
  return domains;
}

bool DomainSearch::Try(DomainId domain) {
  if (std::cmp_less(capacity_.fit[domain], search_.needed())) return false;
  const RankPlacer placer(search_, tree_, capacity_);
  NodeAssignment assignment =
      placed_.members.empty() ? placer.Compact(domain, spans_) : placer.Near(domain, placed_);
  NodeSet narrow;
  for (const DomainId leaf : assignment.leaves) narrow.Unite(tree_[leaf].nodes);
  const bool all_assigned = assignment.seats.size() == capacity_.pending.size();
  const auto has_preferences = [&](const DomainCapacity::Pending& each) {
    return HasPreferences(search_.gang().members[each.member].pod->spec);
  };
  // Inside one leaf all nodes are equally close, so the pods' own preferences may decide.
  if (assignment.leaves.size() == 1 && std::ranges::any_of(capacity_.pending, has_preferences))
    assignment.seats.clear();

  const auto seats = std::make_shared<const Seats>(std::move(assignment.seats));
  const auto is_done_in = [&](NodeSet nodes) {
    if (within_ != nullptr) nodes.Intersect(*within_);
    const PlacementSearch::Tried tried = search_.Try({tree_.NameOf(domain), std::move(nodes), seats});
    most_placed_[domain] = std::max(most_placed_[domain], static_cast<int64_t>(tried.placed));
    return tried.done;
  };
  // A member that does not fit on its assigned node should still stay near the others.
  if (all_assigned && narrow != tree_[domain].nodes && is_done_in(std::move(narrow))) return true;
  return is_done_in(tree_[domain].nodes);
}

int64_t DomainSearch::FitOf(DomainId domain) const {
  const auto tried = most_placed_.find(domain);
  return tried == most_placed_.end() ? capacity_.fit[domain] : tried->second;
}

DomainId DomainSearch::Roomiest(const std::vector<DomainId>& bounds) const {
  int64_t most = 0;
  for (const DomainId id : bounds) most = std::max(most, FitOf(id));
  const auto pod_of = [&](const DomainCapacity::Pending& each) -> const Pod& {
    return *search_.gang().members[each.member].pod;
  };
  const auto size_of = [&](const DomainCapacity::Pending& each) {
    return AmountOf(pod_of(each).spec.requests.amounts, capacity_.measure);
  };
  const PartialRoom room(search_.cluster(),
                         pod_of(*std::ranges::max_element(capacity_.pending, {}, size_of)));
  std::pair<double, DomainId> best(-1, bounds[0]);
  for (const DomainId id : bounds) {
    if (FitOf(id) < most) continue;
    const double part = room.In(tree_[id].nodes, static_cast<int64_t>(search_.needed()) - most);
    if (part > best.first) best = {part, id};
  }
  return best.second;
}

Verdict DomainSearch::ExplainFailure(const std::vector<DomainId>& bounds) const {
  const DomainId roomiest = Roomiest(bounds);
  const std::vector<Group>& subgroups = search_.group().subgroups;
  // Otherwise the trial stopped at a subgroup, which gives its own reason.
  const bool is_counted =
      !most_placed_.contains(roomiest) ||
      std::ranges::all_of(subgroups, [](const Group& each) { return each.closeness.empty(); });
  return TooSmall(search_, tree_, placed_, roomiest,
                  is_counted ? std::optional(FitOf(roomiest)) : std::nullopt);
}

}  // namespace muster::topology
