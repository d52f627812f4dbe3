#include "framework/victims/search/allowance_meter.h"

#include <algorithm>

namespace muster {

void AllowanceMeter::Draw(std::span<const Reclaim::Draw> draws) {
  for (const auto& [index, amount] : draws) {
    State& state = states_[index];
    if (!state.in_step) undo_.emplace_back(index, state);
    state.in_step = true;
    state.drawn = std::min(state.drawn + amount, 64 * kMaxAmount);
  }
}

AllowanceMeter::Step AllowanceMeter::EndStep() {
  Step step;
  for (; step_begins_ < undo_.size(); ++step_begins_) {
    const auto& [index, before] = undo_[step_begins_];
    const Reclaim::Allowance& allowance = allowances_[index];
    State& state = states_[index];
    state.in_step = false;
    state.smallest_step = std::min(state.smallest_step, state.drawn - before.drawn);
    const bool is_needless = state.drawn - state.smallest_step >= allowance.borrowed;
    step.overdrafts += state.drawn > allowance.most || is_needless ? 1 : 0;
    step.below_fair_share += state.drawn > allowance.above_fair_share ? 1 : 0;
  }
  return step;
}

bool AllowanceMeter::WouldOverdraw(std::span<const Reclaim::Draw> draws,
                                   std::span<const Reclaim::Draw> earlier) const {
  return std::ranges::any_of(draws, [&](const Reclaim::Draw& draw) {
    int64_t drawn = states_[draw.allowance].drawn;
    for (const Reclaim::Draw& other : earlier) drawn += other.allowance == draw.allowance ? other.amount : 0;
    const Reclaim::Allowance& allowance = allowances_[draw.allowance];
    return drawn >= allowance.borrowed || drawn + draw.amount > allowance.most;
  });
}

void AllowanceMeter::RollBackTo(size_t checkpoint) {
  for (; undo_.size() > checkpoint; undo_.pop_back()) states_[undo_.back().first] = undo_.back().second;
  step_begins_ = undo_.size();
}

}  // namespace muster
