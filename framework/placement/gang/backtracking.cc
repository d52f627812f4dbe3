#include "framework/placement/gang/backtracking.h"

#include <algorithm>

namespace muster {
namespace {

// Bounds the recursion, each level of which takes a few stack frames.
constexpr size_t kDeepest = 2048;

}  // namespace

Backtracking::Backtracking(DraftPlan& draft, const NodePicker::Area& area, std::span<const MemberKind> kinds,
                           Minimums& minimums)
    : draft_(draft), area_(area), kinds_(kinds), minimums_(minimums) {
  for (const MemberKind& kind : kinds) left_.push_back(std::ssize(kind.members));
}

Backtracking::Outcome Backtracking::Descend() {
  if (minimums_.Unmet() == nullptr) return Outcome::kMet;
  SearchContext& context = draft_.context();
  context.MayPause();
  if (!context.may_backtrack() || depth_ == kDeepest) return Outcome::kGaveUp;
  const uint64_t first_step = context.picker.steps();
  const std::vector<Move> moves = Moves();
  context.picker.CountPodsPrepared(moves.size());
  context.backtracked += context.picker.steps() - first_step;
  for (const Move& move : moves) {
    if (const Outcome outcome = Make(move); outcome != Outcome::kImpossible) return outcome;
  }
  return Outcome::kImpossible;
}

std::vector<Backtracking::Move> Backtracking::Moves() {
  const CapacityEstimate estimate(draft_, area_, kinds_, left_);
  if (!estimate.AllowsEachKind(minimums_)) return {};
  std::vector<std::pair<int64_t, size_t>> by_slack;
  bool order_matters = false;
  for (size_t kind = 0; kind < kinds_.size(); ++kind) {
    order_matters = order_matters || estimate[kind].awaits_siblings;
    if (!estimate[kind].open.empty() && minimums_.Wants(kinds_[kind].minimum))
      by_slack.emplace_back(estimate[kind].total_room - left_[kind], kind);
  }
  std::ranges::sort(by_slack);
  std::vector<Move> moves;
  for (const auto& [slack, kind] : by_slack) {
    const size_t alternatives = std::min(kinds_[kind].alternatives, draft_.skipped() + 1);
    for (const NodeId node : estimate.DistinctNodes(kind, occupants_)) {
      for (size_t skipped = 0; skipped < alternatives; ++skipped) moves.push_back({kind, node, skipped});
    }
    if (order_matters) continue;
    // Order does not matter, so only the tightest kind is branched on: place one, or skip the kind.
    moves.push_back({kind, std::nullopt});
    break;
  }
  return moves;
}

Backtracking::Outcome Backtracking::Make(const Move& move) {
  const MemberKind& kind = kinds_[move.kind];
  const uint64_t occupant = HashCombine(move.skipped, move.kind);
  const uint64_t mark = HashCombine(occupant, move.node ? IndexOf(*move.node) + 1 : 0);
  if (!visited_.insert(state_ + mark).second) return Outcome::kImpossible;
  const size_t start = draft_.size();
  const int64_t left = left_[move.kind];
  if (move.node) {
    const MemberId member = kind.members[kind.members.size() - left];
    PreparedPod prepared = draft_.Prepare(member);
    if (!draft_.context().picker.Takes(prepared, area_, *move.node)) return Outcome::kImpossible;
    draft_.PlaceOn({member, *move.node, move.skipped}, prepared);
    minimums_.Count(kind.minimum, 1);
    occupants_[*move.node] += occupant;
  }
  left_[move.kind] = move.node ? left - 1 : 0;
  state_ += mark;
  ++depth_;

  const Outcome outcome = Descend();
  if (outcome == Outcome::kMet) return outcome;

  --depth_;
  state_ -= mark;
  left_[move.kind] = left;
  if (move.node) {
    occupants_[*move.node] -= occupant;
    minimums_.Count(kind.minimum, -1);
    draft_.RollBackTo(start);
  }
  return outcome;
}

}  // namespace muster
