#include "plugins/dra/allocator/search.h"

#include <algorithm>

namespace muster::dra {
namespace {

using Outcome = Solution::Outcome;
using Taken = Solution::Taken;

// The attribute values that one constraint has seen among the devices taken so far.
struct ConstraintState {
  bool Allows(const AttributeValues& next) const {
    const auto is_in = [](const Symbol& value) {
      return [&value](const AttributeValues* other) { return std::ranges::count(*other, value) > 0; };
    };
    if (constraint->distinct)
      return std::ranges::none_of(
          next, [&](const Symbol& each) { return std::ranges::any_of(values, is_in(each)); });
    return std::ranges::any_of(next,
                               [&](const Symbol& each) { return std::ranges::all_of(values, is_in(each)); });
  }

  const Constraint* constraint = nullptr;
  std::vector<const AttributeValues*> values;
};

// What the search has allocated to one claim so far.
struct ClaimState {
  Masks devices;  // The exclusive ones, admin access included.
  int64_t size = 0;
  std::vector<ConstraintState> met;
};

DeviceRef NextOf(const Offer::Option& option, const Masks& left) {
  const auto preferred = std::ranges::find_if(option.order, [&](DeviceRef ref) { return Has(left, ref); });
  return preferred != option.order.end() ? *preferred : *FirstOf(left);
}

// A backtracking search. Each method returns kNone to backtrack, and any other outcome to end the search.
class Search {
 public:
  Search(const Offer& offer, int64_t steps) : offer_(offer), steps_(steps), used_up_(offer.blocks().size()) {
    for (const Requests* requests : offer.claims()) {
      ClaimState& state = claims_.emplace_back(ClaimState{used_up_});
      for (const Constraint& constraint : requests->constraints) state.met.push_back({&constraint});
    }
  }

  Solution Run() {
    const int64_t allowed = steps_;
    const Outcome outcome = Serve(0);
    return {outcome, std::move(taken_), allowed - steps_};
  }

 private:
  Outcome Serve(size_t line) {
    if (line == offer_.lines().size()) return Outcome::kFound;
    const ClaimState& state = ClaimOf(line);
    for (const Offer::Option& option : offer_.lines()[line].options) {
      if (--steps_ < 0) return Outcome::kGaveUp;
      if (option.count == 0 || option.sub->all) {
        if (const std::optional<DeviceRef> bad = FirstOf(option.erring)) return Fail(line, option, *bad);
      }
      if (option.count == 0 || state.size + option.count > kMaxDevices) continue;
      Masks left = option.open;
      for (size_t s = 0; s < left.size(); ++s)
        left[s] = (left[s] | option.erring[s]) & ~state.devices[s] & ~(option.sub->admin ? 0 : used_up_[s]);
      if (const Outcome outcome = Fill(line, option, option.count, std::move(left));
          outcome != Outcome::kNone)
        return outcome;
    }
    return Outcome::kNone;
  }

  // Takes `wanted` more devices from `left` for the option, and then serves the later lines.
  Outcome Fill(size_t line, const Offer::Option& option, int64_t wanted, Masks left) {
    if (wanted == 0) return Serve(line + 1);
    absl::InlinedVector<DeviceRef, 4> dead_ends;
    for (int64_t count = CountOf(left); count > 0 && (count >= wanted || offer_.any_erring()); --count) {
      if (--steps_ < 0) return Outcome::kGaveUp;
      const DeviceRef ref = NextOf(option, left);
      left[ref.block] &= ~Bit(ref.index);
      if (Has(option.erring, ref)) return Fail(line, option, ref);
      if (count < wanted || !Allows(line, *option.sub, ref)) continue;
      steps_ -= std::ssize(dead_ends);
      if (std::ranges::any_of(dead_ends, [&](DeviceRef other) { return Alike(line, ref, other); })) continue;
      Take(line, *option.sub, ref);
      if (const Outcome outcome = Fill(line, option, wanted - 1, left); outcome != Outcome::kNone)
        return outcome;
      PutBack();
      dead_ends.push_back(ref);
    }
    return Outcome::kNone;
  }

  Outcome Fail(size_t line, const Offer::Option& option, DeviceRef ref) {
    taken_.push_back({line, option.sub, ref});
    return Outcome::kError;
  }

  ClaimState& ClaimOf(size_t line) { return claims_[offer_.lines()[line].claim]; }

  // Whether the device is in use, and so has consumed its counters.
  bool InUse(DeviceRef ref) const {
    return offer_.Busy(ref) || std::ranges::any_of(taken_, [&](const Taken& each) {
             return each.ref == ref && !each.sub->admin;
           });
  }

  Amounts ConsumedOf(DeviceRef ref) const {
    Amounts consumed = offer_.Consumed(ref);
    for (const Taken& each : taken_) {
      if (each.ref == ref && !each.sub->admin) AddAmounts(consumed, each.consumed, 1);
    }
    return consumed;
  }

  bool Allows(size_t line, const Subrequest& sub, DeviceRef ref) {
    const auto& [device, draws] = offer_.At(ref);
    for (const size_t index : sub.constraints) {
      const ConstraintState& met = ClaimOf(line).met[index];
      const AttributeValues* values = device->traits->Find(met.constraint->attribute);
      if (values == nullptr || !met.Allows(*values)) return false;
    }
    if (sub.admin) return true;
    if (device->shared && SharesLeft(device->capacity(), ConsumedOf(ref),
                                     *Consumption(device->capacity(), sub.capacity)) == 0) {
      return false;
    }
    return draws.empty() || InUse(ref) || std::ranges::all_of(draws, [&](const Draw& draw) {
             return drawn_[draw.counter] + draw.amount <= offer_.Left(*draw.counter);
           });
  }

  void Take(size_t line, const Subrequest& sub, DeviceRef ref) {
    const Device& device = *offer_.At(ref).device;
    Taken taken{line, &sub, ref};
    if (device.shared) taken.consumed = Consumption(device.capacity(), sub.capacity).value_or(Amounts());
    Account(taken, 1);
    for (const size_t index : sub.constraints) {
      ConstraintState& met = ClaimOf(line).met[index];
      met.values.push_back(device.traits->Find(met.constraint->attribute));
    }
    taken_.push_back(std::move(taken));
  }

  void PutBack() {
    const Taken taken = std::move(taken_.back());
    taken_.pop_back();
    Account(taken, -1);
    for (const size_t index : taken.sub->constraints) ClaimOf(taken.line).met[index].values.pop_back();
  }

  // Adds (`sign` 1) or removes (-1) a device's usage. `taken` must not be in `taken_`.
  void Account(const Taken& taken, int sign) {
    const auto& [device, draws] = offer_.At(taken.ref);
    const Mask bit = device->shared ? 0 : Bit(taken.ref.index);
    ClaimState& state = ClaimOf(taken.line);
    state.size += sign;
    state.devices[taken.ref.block] ^= bit;
    if (taken.sub->admin) return;
    used_up_[taken.ref.block] ^= bit;
    if (draws.empty() || InUse(taken.ref)) return;
    for (const auto& [counter, amount] : draws)
      drawn_[counter] = sign > 0 ? drawn_[counter] + amount : drawn_[counter] - amount;
  }

  // Whether the two devices are interchangeable in every solution from this line on.
  bool Alike(size_t line, DeviceRef a, DeviceRef b) const {
    const auto same_in = [&](const Masks& masks) { return Has(masks, a) == Has(masks, b); };
    const Device& first = *offer_.At(a).device;
    const Device& second = *offer_.At(b).device;
    if (first.shared != second.shared || offer_.At(a).draws != offer_.At(b).draws || !same_in(used_up_))
      return false;
    if (offer_.Busy(a) != offer_.Busy(b)) return false;
    if (first.shared &&
        (first.capacity() != second.capacity() || InUse(a) != InUse(b) || ConsumedOf(a) != ConsumedOf(b)))
      return false;
    const auto same_values = [&](const ConstraintState& met) {
      const AttributeValues* of_first = first.traits->Find(met.constraint->attribute);
      const AttributeValues* of_second = second.traits->Find(met.constraint->attribute);
      return of_first == of_second ||
             (of_first != nullptr && of_second != nullptr && *of_first == *of_second);
    };
    const auto same_for = [&](const Offer::Line& later) {
      return std::ranges::all_of(
          later.options, [&](const auto& option) { return same_in(option.open) && same_in(option.erring); });
    };
    return std::ranges::all_of(
               claims_, [&](const ClaimState& each) { return std::ranges::all_of(each.met, same_values); }) &&
           std::ranges::all_of(offer_.lines().subspan(line), same_for);
  }

  const Offer& offer_;
  int64_t steps_;
  std::vector<Taken> taken_;
  Masks used_up_;
  absl::InlinedVector<ClaimState, 2> claims_;
  absl::flat_hash_map<const Counter*, Quantity> drawn_;
};

}  // namespace

Solution Solve(const Offer& offer, int64_t steps) {
  // If a selector fails, the search must run, since that error may be the reason to report.
  if (!offer.any_erring() && offer.Room() == 0) return {};
  Solution solution = Search(offer, steps).Run();
  return offer.pool_problem().empty() || solution.outcome == Outcome::kError
             ? std::move(solution)
             : Solution{.steps = solution.steps};
}

}  // namespace muster::dra
