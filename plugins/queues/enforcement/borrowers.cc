#include "plugins/queues/enforcement/borrowers.h"

#include <algorithm>

#include "framework/victims/victim_policy.h"
#include "plugins/queues/definitions/resource_names.h"

namespace muster::queues {
namespace {

// Only so many of a queue's priorities are told apart.
constexpr int32_t kMaxLowerPriorities = 64;
constexpr int64_t kAnyAmount = 32 * kMaxAmount;

}  // namespace

Borrowers::Borrowers(const QuotaState& state, const Job& job, const Entitlement& entitlement)
    : state_(state), job_(job), entitlement_(entitlement) {
  state.evictor.ForEachVictim([&](const std::string& uid) {
    const Charge* charge = state.ledger.Find(uid);
    if (charge == nullptr || charge->has(Charge::kTerminating) || charge->has(Charge::kPromised)) return;
    for (const auto& [resource, amount] : state.ledger.PartOf(*charge)) {
      state.meter.ForEachDimension(resource, charge->pools, [&](const Dimension& dimension) {
        for (const Account* queue = charge->user->queue; queue != nullptr; queue = queue->parent)
          evicted_[{queue, dimension}] += amount;
      });
    }
  });
  may_be_enough_ = SumsAllow();
}

bool Borrowers::Lends(const Account& queue) const {
  // Jobs are not evicted where their own scheduler would not do so, unless the profile guarantees their room
  // to others.
  const bool may_lose = state_.rights.Reclaims(queue) ||
                        (queue.is_valid() && job_.queue().spec->dialect == QueueDialect::kMuster);
  if (!may_lose || queue.IsWithin(*entitlement_.queue)) return false;
  for (const Account* above = &queue; !job_.queue().IsWithin(*above); above = above->parent) {
    if (!above->spec->reclaimable) return false;
  }
  return true;
}

bool Borrowers::SumsAllow() const {
  const Account& own = *entitlement_.queue;
  const bool by_devices = state_.rights.TakesContestedDevices(own, job_.least);
  return std::ranges::all_of(job_.least, [&](const ResourceAmount& need) {
    const Dimension dimension{need.name};
    // What other dialects and other resources protect is not counted, which errs toward a search.
    if (!by_devices || !state_.rights.IsContestedDevice(own, need.name) ||
        !state_.tree.capacities().contains(dimension))
      return true;
    const Tally& all = state_.tree.root().Read(dimension);
    const auto evicted = evicted_.find(std::pair(&state_.tree.root(), dimension));
    Sum room = state_.tree.CapacityOf(dimension) - all.used + all.terminating +
               (evicted != evicted_.end() ? evicted->second : 0);
    for (const Account* queue : state_.tree.defined()) {
      if (room >= need.amount) break;
      if (!queue->levels.empty() && Lends(*queue))
        room += std::max<int64_t>(AllowanceOf(*queue, dimension).most, 0);
    }
    return room >= need.amount;
  });
}

Reclaim::Allowance Borrowers::AllowanceOf(const Account& queue, const Dimension& dimension) const {
  const Tally& tally = queue.Read(dimension);
  const auto evicted = evicted_.find(std::pair(&queue, dimension));
  const int64_t staying =
      Saturated(tally.used - tally.terminating - (evicted != evicted_.end() ? evicted->second : 0));
  const Quota* quota = queue.FindQuota(dimension);
  const int64_t guarantee = std::min(queue.OwnGuaranteeOf(dimension), kAnyAmount);
  const int64_t floor = guarantee == 0 ? 0 : std::min(quota->floor, kAnyAmount);
  if (!entitlement_.by_fair_share) return {staying - floor, staying - guarantee, staying};
  const FairShares::Share share = state_.shares.Of(queue, dimension);
  const int64_t kept = std::max({share.with_past, share.without_past, guarantee});
  return {staying - kept, staying - kept, staying};
}

uint32_t Borrowers::IndexOf(const Account& queue, const Dimension& dimension) {
  const auto [known, is_new] = indexes_.try_emplace(std::pair(&queue, dimension), allowances_.size());
  if (is_new) {
    Allowance& allowance = allowances_.emplace_back(AllowanceOf(queue, dimension));
    allowance.above_fair_share -= state_.shares.Of(queue, dimension).with_past;
  }
  return known->second;
}

std::optional<Dimension> Borrowers::MostBorrowed(const Account& queue, const Charge& charge,
                                                 const Amounts& amounts) {
  std::optional<std::pair<double, Dimension>> most;
  for (const auto& [resource, amount] : amounts) {
    state_.meter.ForEachDimension(resource, charge.pools, [&](const Dimension& dimension) {
      const bool is_shared_out =
          entitlement_.by_fair_share && (resource == CpuResource() || resource == MemoryResource());
      if (!is_shared_out && queue.OwnGuaranteeOf(dimension) == 0) return;
      const uint32_t index = IndexOf(queue, dimension);
      const double part = static_cast<double>(allowances_[index].borrowed) /
                          static_cast<double>(std::max<int64_t>(Saturated(queue.Read(dimension).used), 1));
      if (!most || part > most->first) most = {part, dimension};
    });
  }
  return most ? std::optional(most->second) : std::nullopt;
}

void Borrowers::AddDrawsOn(const Account& queue, const Charge& charge, const Amounts& amounts, Draws& draws) {
  if (!state_.rights.TakesContestedDevices(queue, amounts)) {
    if (const std::optional<Dimension> dimension = MostBorrowed(queue, charge, amounts))
      draws.push_back({IndexOf(queue, *dimension), AmountIn(amounts, dimension->resource)});
    return;
  }
  for (const auto& [resource, amount] : amounts) {
    if (!state_.rights.IsContestedDevice(queue, resource)) continue;
    state_.meter.ForEachDimension(resource, charge.pools, [&](const Dimension& dimension) {
      // A leaf without a guarantee can give up everything, but should not before the others.
      if (entitlement_.by_fair_share || queue.OwnGuaranteeOf(dimension) > 0 || &queue == charge.user->queue)
        draws.push_back({IndexOf(queue, dimension), amount});
    });
  }
}

void Borrowers::AddDraws(const Charge& charge, Draws& draws) {
  if (!charge.user->queue->spec) return;
  const Amounts amounts = state_.ledger.PartOf(charge);
  for (const Account* queue = charge.user->queue; !job_.queue().IsWithin(*queue); queue = queue->parent)
    AddDrawsOn(*queue, charge, amounts, draws);
}

bool Borrowers::AreAllowed(const Draws& draws) {
  absl::flat_hash_map<uint32_t, int64_t> sums;
  return std::ranges::all_of(draws, [&](const Draw& draw) {
    const Allowance& allowance = allowances_[draw.allowance];
    if (allowance.borrowed <= 0) return false;
    const bool fits =
        (draws.size() == 1 ? draw.amount : sums[draw.allowance] += draw.amount) <= allowance.most;
    has_met_a_floor_ = has_met_a_floor_ || !fits;
    return fits;
  });
}

bool Borrowers::CanLoseAny(const Unit& gang) {
  const Group& root = gang.gang->root;
  const bool goes_whole = root.subgroups.empty() && root.disruption != Group::Disruption::kSingle &&
                          QuorumOf(*gang.gang, root).placed <= root.min_count;
  const auto is_borrower = [&](const PodPtr& member) {
    const Charge* charge = state_.ledger.Find(member->uid);
    return charge != nullptr && !charge->has(Charge::kForeign) && Lends(*charge->user->queue);
  };
  if (std::ranges::none_of(gang.placed, is_borrower)) return false;
  if (!goes_whole) return true;
  Draws draws;
  for (const PodPtr& member : gang.placed) {
    const Charge* charge = state_.ledger.Find(member->uid);
    if (charge != nullptr && Lends(*charge->user->queue) && !state_.evictor.IsLeaving(*member))
      AddDraws(*charge, draws);
  }
  return AreAllowed(draws);
}

bool Borrowers::MayTake(const Pod& pod, const Unit* gang) {
  if (state_.evictor.IsLeaving(pod)) return true;
  const Charge* charge = state_.ledger.Find(pod.uid);
  if (charge == nullptr) return false;
  const Account& queue = *charge->user->queue;
  const bool is_in_gang = gang != nullptr && gang->gang && !AreIndependent(*gang->gang);
  // Another scheduler would only put its pod back. But such a pod, or one in no queue, must not shield a
  // gang.
  const bool is_stray = charge->has(Charge::kForeign) || !queue.spec;
  if ((is_stray && !is_in_gang) || (queue.spec && !Lends(queue))) return false;
  if (is_in_gang) {
    const auto [known, is_new] = can_lose_any_.try_emplace(gang);
    if (is_new) known->second = CanLoseAny(*gang);
    if (!known->second) return false;
  }
  Draws draws;
  AddDraws(*charge, draws);
  return AreAllowed(draws);
}

bool Borrowers::StartedPreemptible(const Pod& pod) const {
  const Charge* charge = state_.ledger.Find(pod.uid);
  return charge != nullptr && charge->has(Charge::kStartedPreemptible);
}

Reclaim::Loss Borrowers::LossOf(const Pod& pod) {
  const Charge& charge = *state_.ledger.Find(pod.uid);
  Loss loss;
  AddDraws(charge, loss.draws);
  const int64_t gpu = AmountIn(job_.least, GpuResource());
  Sum below = 0;
  for (const auto& [priority, level] : charge.user->queue->levels) {
    if (priority >= charge.priority || loss.lower_priorities == kMaxLowerPriorities) break;
    ++loss.lower_priorities;
    below += gpu > 0 ? level.gpu : level.cpu;
  }
  loss.level =
      loss.lower_priorities > 0 && below >= (gpu > 0 ? gpu : AmountIn(job_.least, CpuResource())) ? 1 : 0;
  return loss;
}

}  // namespace muster::queues
