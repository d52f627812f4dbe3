#include "framework/placement/gang/group_search.h"

#include <algorithm>

#include "base/text.h"
#include "framework/placement/gang/later_stages.h"
#include "framework/placement/gang/member_search.h"

namespace muster {
namespace {

// How often a group's parts are retried with the one that failed moved to the front.
constexpr int kMaxReorders = 3;

const NodeSet* NodesOf(const Placement& placement) { return placement.nodes ? &*placement.nodes : nullptr; }

}  // namespace

// The PlacementSearch that one PlacementGenerate plugin is given for one group.
class GroupSearch::PluginSearch final : public PlacementSearch {
 public:
  PluginSearch(GroupSearch& search, const Group& group, const Placement& parent, size_t position,
               Demand demand)
      : search_(search), group_(group), parent_(parent), position_(position), demand_(demand) {}

  const Unit& unit() const override { return search_.unit_; }
  const Gang& gang() const override { return search_.draft_.gang(); }
  const Group& group() const override { return group_; }
  const Placement& parent() const override { return parent_; }
  const ClusterState& cluster() const override { return search_.draft_.context().cluster; }

  std::optional<NodeId> NodeOf(MemberId member) const override {
    const Member& found = gang().members[member];
    return found.state == Member::State::kPlaced ? cluster().Find(found.node) : search_.draft_.NodeOf(member);
  }

  size_t needed() const override {
    const size_t to_beat =
        search_.best_size_ + (search_.draft_.context().profile.placement_score.empty() ? 1 : 0);
    return std::max<size_t>(demand_.members, is_root() ? to_beat : 0);
  }

  std::vector<std::vector<MemberId>> LookAlikes() override {
    std::vector<PendingMember> pending;
    for (const MemberId member : group_.members) {
      if (gang().members[member].wants_node()) pending.push_back({member});
    }
    SortLargestFirst(pending, gang());
    std::vector<std::vector<MemberId>> sets;
    for (MemberKind& kind : KindsOf(pending, search_.draft_)) sets.push_back(std::move(kind.members));
    return sets;
  }

  NodeSet Room(const Pod& pod, const NodeSet* within, NodeColumn<int64_t>& room) override {
    const SearchContext& context = search_.draft_.context();
    PreparedPod prepared(pod, context.profile, context.cluster);
    return context.picker.Room(prepared, {within}, room);
  }

  Tried Try(Placement placement) override {
    if (done_) return {true};
    if (!placement.seats) placement.seats = parent_.seats;
    if (!placement.nodes) {
      placement.nodes = parent_.nodes;
    } else if (parent_.nodes) {
      placement.nodes->Intersect(*parent_.nodes);
    }
    if (is_root()) search_.has_choice_ = true;
    size_t placed = 0;
    done_ = search_.Narrow(group_, placement, position_ + 1, demand_, placed);
    most_placed_ = std::max(most_placed_, placed);
    return {done_, placed};
  }

  bool done() const { return done_; }
  size_t most_placed() const { return most_placed_; }

 private:
  bool is_root() const { return &group_ == &gang().root; }

  GroupSearch& search_;
  const Group& group_;
  const Placement& parent_;
  size_t position_;
  Demand demand_;
  bool done_ = false;
  size_t most_placed_ = 0;
};

Plan GroupSearch::Run(const NodeSet* within, std::shared_ptr<const Seats> seats) {
  if (within != nullptr) everywhere_.nodes = *within;
  everywhere_.seats = std::move(seats);
  if (draft_.complete()) {
    if (!AddLaterStages(best_)) best_.clear();
  } else {
    PlaceRoot(true);
  }
  if (best_.empty() && closest_.failed_stage && !draft_.complete() && !over()) {
    // The members that outlive the present stage may have taken what a later one needs.
    everywhere_.seats = LaterStages(draft_.context(), unit_, draft_.gang(), within, nullptr)
                            .SeatsAround(closest_.failed_stage->number);
    if (everywhere_.seats) PlaceRoot(false);
  }
  if (draft_.context().out_of_steps()) closest_.gave_up = true;
  return closest_.fault.passed() ? std::move(best_) : Plan();
}

void GroupSearch::PlaceRoot(bool extras) {
  const Demand demand{std::max<int64_t>(static_cast<int64_t>(unit_.needed), 1), extras};
  PlaceGroup(draft_.gang().root, everywhere_, demand);
  // The members' first choices, as of devices, may leave too little for their siblings.
  while (best_.empty() && !over() && draft_.SkipAnAlternative())
    PlaceGroup(draft_.gang().root, everywhere_, demand);
}

bool GroupSearch::AddLaterStages(Plan& plan) {
  const Gang& gang = draft_.gang();
  if (!HasLaterStages(gang)) return true;
  auto failed =
      LaterStages(draft_.context(), unit_, gang, NodesOf(everywhere_), everywhere_.seats).Extend(plan);
  if (!failed) return true;
  closest_.failed_stage = std::move(failed);
  // A run that is under way goes on with what fits. Between two stages, it has only its holds.
  return !unit_.placed.empty() || std::ranges::any_of(gang.members, [&](const Member& member) {
    return member.pod->expected && draft_.context().holds.Find(member.pod->uid) != nullptr;
  });
}

bool GroupSearch::PlaceGroup(const Group& group, const Placement& parent, Demand demand) {
  const size_t start = draft_.size();
  size_t most_placed = 0;
  Narrow(group, parent, 0, demand, most_placed);
  return draft_.size() > start;
}

bool GroupSearch::Narrow(const Group& group, const Placement& parent, size_t position, Demand demand,
                         size_t& most_placed) {
  const auto& hooks = draft_.context().profile.placement_generate;
  const size_t start = draft_.size();
  if (position == hooks.size()) {
    const size_t outer_high_water = std::exchange(closest_.high_water, start);
    const bool met = Fill(group, parent, demand);
    most_placed = (met ? draft_.size() : closest_.high_water) - start;
    closest_.high_water = std::max(closest_.high_water, outer_high_water);
    return (met && (&group != &draft_.gang().root || WeighPlan(parent, most_placed))) || over();
  }
  const size_t notes = closest_.notes;
  PluginSearch plugin_search(*this, group, parent, position, demand);
  Verdict verdict = hooks[position]->GeneratePlacements(plugin_search);
  most_placed = plugin_search.most_placed();
  if (plugin_search.done()) return true;
  if (verdict.code == Verdict::Code::kSkip) return Narrow(group, parent, position + 1, demand, most_placed);
  if (!verdict.passed() && !verdict.does_not_fit()) {
    closest_.fault = std::move(verdict);
    closest_.faulting_plugin = hooks[position].index;
    return true;
  }
  if (closest_.notes == notes) {
    closest_.Note(draft_, {&group, demand.members}, NodesOf(parent));
    if (verdict.passed())
      verdict.message =
          Cat(draft_.context().profile.plugins[hooks[position].index].name, " found no placement");
  }
  if (closest_.notes != notes && !verdict.message.empty()) {
    closest_.refusals.insert(closest_.refusals.begin(),
                             Cat(group.name, group.name.empty() ? "" : ": ", verdict.message));
  }
  return false;
}

bool GroupSearch::WeighPlan(const Placement& placement, size_t& placed) {
  const SearchContext& context = draft_.context();
  const bool scored = has_choice_ && !context.profile.placement_score.empty();
  int64_t score = 0;
  for (const auto& hook : context.profile.placement_score) {
    if (!scored) break;
    const int64_t points = hook->ScorePlacement(unit_, placement, draft_.plan(), context.cluster);
    score += hook.weight * std::clamp<int64_t>(points, 0, kMaxScore);
  }
  const bool unbeatable = draft_.complete() && !scored;
  Plan plan = draft_.Take();
  if (const size_t size = plan.size(); std::pair(size, score) > std::pair(best_size_, best_score_)) {
    if (!AddLaterStages(plan)) {
      placed = 0;
      return false;
    }
    best_size_ = size;
    best_ = std::move(plan);
    best_score_ = score;
  }
  return unbeatable;
}

bool GroupSearch::Fill(const Group& group, const Placement& placement, Demand demand) {
  Parts parts(draft_.gang(), group);
  if (parts.order.size() == 1 && parts.order[0].subgroup == nullptr) {
    parts.minimums.RaiseOutermost(demand.members);
    return MemberSearch(draft_, placement, std::move(parts.pending), std::move(parts.minimums), closest_)
        .Run(demand.extras);
  }
  SearchContext& context = draft_.context();
  const size_t start = draft_.size();
  const bool has_slack = QuorumOf(draft_.gang(), group).available > demand.members;
  for (int reorders = 0; !over(); ++reorders) {
    const uint64_t first_step = context.picker.steps();
    const std::optional<size_t> failed = FillParts(parts, placement, demand);
    if (!failed) return true;
    const bool crowded = draft_.size() > start;
    draft_.RollBackTo(start);
    if (!crowded) break;
    if (reorders > 0) context.backtracked += context.picker.steps() - first_step;
    if (demand.extras && has_slack) {
      // The earlier parts may have taken more than they need. Those left out join in a later cycle.
      demand.extras = false;
    } else if (*failed < parts.order.size() && reorders <= kMaxReorders && context.may_backtrack()) {
      const auto part = parts.order.begin() + static_cast<ptrdiff_t>(*failed);
      std::rotate(parts.order.begin(), part, part + 1);
    } else {
      break;
    }
  }
  return false;
}

std::optional<size_t> GroupSearch::FillParts(const Parts& parts, const Placement& placement, Demand demand) {
  const size_t start = draft_.size();
  const auto still_wanted = [&] { return demand.members - static_cast<int64_t>(draft_.size() - start); };
  int64_t available_later = 0;
  for (const Part& part : parts.order) available_later += part.available;
  int64_t optional_later = std::ranges::count_if(parts.order, &Part::optional);
  int64_t groups_lacking = parts.groups_lacking;

  for (size_t i = 0; i < parts.order.size(); ++i) {
    const Part& part = parts.order[i];
    available_later -= part.available;
    if (part.optional) --optional_later;
    const int64_t members = std::max(part.shortfall, still_wanted() - available_later);
    const bool must =
        part.optional ? groups_lacking > optional_later || still_wanted() > available_later : members > 0;
    const bool helps = part.optional && (groups_lacking > 0 || still_wanted() > 0);
    if (!must && !helps && !demand.extras) continue;
    bool met = false;
    if (part.subgroup != nullptr) {
      met = PlaceGroup(*part.subgroup, placement, {std::max<int64_t>(members, 1), demand.extras});
    } else {
      Minimums minimums = parts.minimums;
      minimums.RaiseOutermost(members);
      met = MemberSearch(draft_, placement, parts.pending, std::move(minimums), closest_).Run(demand.extras);
    }
    if (!met && (must || over())) return i;
    if (met && part.optional) --groups_lacking;
  }
  if (still_wanted() <= 0 && groups_lacking <= 0) return std::nullopt;
  closest_.Note(draft_, {parts.minimums[0].group, std::max<int64_t>(still_wanted(), 1)}, NodesOf(placement));
  return parts.order.size();
}

}  // namespace muster
