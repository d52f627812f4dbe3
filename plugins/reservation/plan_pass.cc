#include "plugins/reservation/plan_pass.h"

#include <algorithm>

#include "framework/plugin/scheduler_internals.h"
#include "plugins/reservation/overstays.h"

namespace muster::reservation {
namespace {

// One job's search gets about a tenth of a second, and more for each member.
constexpr uint64_t kStepsPerSearch = 4'000'000;
constexpr uint64_t kSearchStepsPerMember = 4'000;
constexpr uint64_t kStepsToEnlist = 300;
constexpr uint64_t kStepsToDrop = 30;
constexpr int64_t kSecondsBetweenEvictions = 10;

uint64_t BudgetFor(const Unit& unit) {
  return kStepsPerSearch + (unit.gang ? kSearchStepsPerMember * unit.gang->members.size() : 0);
}

Booking BookingFor(const Unit& unit, const Target& target, bool holds_room, const Estimator& estimator) {
  Booking booking;
  booking.queue = unit.queue;
  booking.start = std::min(target.start, kNever);
  booking.end =
      target.is_known() ? std::min(estimator.EndOf(unit.run, target.start), 2 * kNever) : target.start + 1;
  if (!holds_room) return booking;
  for (const Hold& hold : PlaceholderHolds(unit, Hold::Purpose::kReservation, target.assignments).holds) {
    auto promised = std::make_shared<Pod>(*hold.pod);
    promised->promised = true;
    booking.pods.emplace_back(std::move(promised), hold.node);
  }
  return booking;
}

// Whether a gang goes on draining nodes although it could gather. A start that has been promised stands.
bool KeepsItsReservation(const Waiter& waiter, const Target& target, const Plan& gathered) {
  if (!waiter.reservation || waiter.is_gathering) return false;
  NodeSet nodes;
  for (const Assignment& each : target.assignments) nodes.Add(each.node);
  return waiter.bound ||
         std::ranges::all_of(gathered, [&](const Assignment& each) { return nodes.Contains(each.node); });
}

}  // namespace

PlanPass::PlanPass(const Parts& parts) : parts_(parts) {}

void PlanPass::Enlist(std::span<Waiter* const> waiters) {
  for (const Waiter* waiter : waiters) {
    if (enlisted_.insert(waiter->unit->arrival).second) to_plan_.push_back(waiter->unit->arrival);
  }
}

Waiter* PlanPass::NextWaiter() {
  while (true) {
    if (to_plan_.empty() && std::exchange(has_dropped_, false)) {
      const std::vector<Waiter*> front = parts_.backlog.Front();
      Enlist(front);
      has_dropped_ = !to_plan_.empty();
      if (to_plan_.empty()) Enlist(parts_.backlog.Beyond(front));
    }
    if (to_plan_.empty()) return nullptr;
    Waiter* waiter = parts_.backlog.Find(to_plan_.front());
    to_plan_.pop_front();
    if (waiter != nullptr && Backlog::IsListed(*waiter)) return waiter;
  }
}

uint64_t PlanPass::Next() {
  Waiter* waiter = NextWaiter();
  if (waiter == nullptr) return 0;
  const auto miss = parts_.misses_by_shape.find(waiter->shape);
  if (miss == parts_.misses_by_shape.end() || waiter->has_order) return kStepsToEnlist + PlanFor(*waiter);
  parts_.drop(*waiter, miss->second);
  has_dropped_ = true;
  return kStepsToDrop;
}

std::vector<const PlanPass::Job*> PlanPass::AheadOf(const Waiter& waiter) const {
  std::vector<const Job*> ahead;
  for (const Job& job : jobs_) {
    const Waiter* other = parts_.backlog.Find(job.arrival);
    if (other == nullptr || !Backlog::IsListed(*other)) continue;
    // A job that waits for quota stands only behind its own queue's, and before no other.
    if (waiter.over_quota
            ? other->unit->queue == waiter.unit->queue && parts_.backlog.IsAhead(*other->unit, waiter)
            : !job.over_quota)
      ahead.push_back(&job);
  }
  return ahead;
}

RoomKeeper::Standing PlanPass::StandingOf(const Job& job, std::span<const Job* const> ahead) const {
  RoomKeeper::Standing standing{.nodes = job.nodes.Count()};
  for (const Job* other : ahead) {
    Waiter& waiter = *parts_.backlog.Find(other->arrival);
    standing.is_contested = standing.is_contested || job.nodes.Intersects(other->suitable);
    if (waiter.reservation) standing.nodes_reserved += waiter.reservation->node_count();
    if (!other->is_booked || !(other->waits || waiter.reservation)) continue;
    if (!job.over_quota && !other->nodes.Intersects(job.suitable)) continue;
    standing.nodes_ahead.Unite(other->nodes);
    standing.rivals.push_back(&waiter);
  }
  return standing;
}

uint64_t PlanPass::PlanFor(Waiter& waiter) {
  const Unit& unit = *waiter.unit;
  const int64_t now = parts_.estimator.now();
  uint64_t steps = parts_.ends.Update(now);
  const std::vector<const Job*> ahead = AheadOf(waiter);
  std::vector<const Booking*> bookings;
  for (const Job* other : ahead) {
    if (other->is_booked) bookings.push_back(&other->booking);
  }
  std::optional<VictimPolicy> policy = parts_.policies.Of(unit);
  const std::vector<NodeId> with_windows = parts_.windows.Nodes();
  const uint64_t budget = BudgetFor(unit);

  Job job{.arrival = unit.arrival, .over_quota = waiter.over_quota};
  std::optional<Target> target;
  std::optional<Gatherer::Gathered> gathered;
  StartSearch::Miss miss{};
  bool lacks_only_overstays = false;
  const bool is_nominated = parts_.keeper.IsNominated(unit);
  parts_.slot.is_planning = true;
  parts_.host.internals().TryOut(unit, budget, [&](WhatIf& what_if) {
    QuotaCheck* quota = parts_.quotas.active != nullptr ? parts_.quotas.active->CheckOf(unit) : nullptr;
    StartSearch search(
        unit, policy,
        {parts_.host, parts_.estimator, parts_.ends, parts_.headroom, with_windows, bookings, quota, now},
        what_if, budget);
    parts_.estimator.SetTrialTime(now);
    if (!is_nominated) gathered = parts_.gatherer.Find(waiter, what_if, bookings);
    target = is_nominated ? search.WhereNominated() : search.Find(gathered.has_value());
    if (target && target->start <= now) gathered.reset();
    if (!target && !gathered) miss = search.WhyNot();
    lacks_only_overstays = target && AwaitsOnlyOverstays(*target) && search.LacksOnlyBlockers(*target);
    job.suitable = search.suitable();
    steps += search.steps();
  });
  parts_.slot.is_planning = false;
  if (!target && !gathered) {
    parts_.drop(waiter, miss);
    has_dropped_ = true;
    return steps;
  }
  waiter.miss.reset();
  if (parts_.dropped.Remove(waiter)) has_dropped_ = true;
  if (target) job.start = std::min(target->start, kNever);
  if (gathered && !(target && KeepsItsReservation(waiter, *target, gathered->plan))) {
    Gather(waiter, *gathered, ahead, std::move(job));
    return steps;
  }

  Book(waiter, *target, gathered, lacks_only_overstays, std::move(policy), ahead, std::move(job));
  return steps;
}

void PlanPass::Book(Waiter& waiter, Target& target, const std::optional<Gatherer::Gathered>& gathered,
                    bool lacks_only_overstays, std::optional<VictimPolicy> policy,
                    std::span<const Job* const> ahead, Job job) {
  const Unit& unit = *waiter.unit;
  const int64_t now = parts_.estimator.now();
  if (target.start > unit.holds_out_until.value_or(INT64_MAX)) parts_.holdouts.End(unit.key);
  for (const Assignment& each : target.assignments) job.nodes.Add(each.node);
  for (const Job* other : ahead) {
    if (other->is_booked && !other->ends_by_limits && job.nodes.Intersects(other->nodes))
      target.rests_on_limits = false;
  }
  RoomKeeper::Standing standing = StandingOf(job, ahead);
  standing.is_growing = gathered.has_value();
  review_at_ = std::min(review_at_, parts_.keeper.Keep(waiter, target, standing, std::move(policy)));
  if (gathered) review_at_ = std::min(review_at_, parts_.keeper.UnixTimeOf(gathered->until));
  if (gathered && !waiter.reservation) {
    Gather(waiter, *gathered, ahead, std::move(job));
    return;
  }
  if (waiter.reservation) {
    for (const EndIndex::Entry& each : target.blockers) review_at_ = std::min(review_at_, each.end.review_at);
  }
  if (waiter.reservation && lacks_only_overstays &&
      !EvictOverstays(waiter, target, parts_.estimator.limits(), parts_.evictor, parts_.host)) {
    job.nodes.ForEach([&](NodeId node) { parts_.ends.Outdate(node); });
    review_at_ = now;
  }

  // An eviction may fail, or its victims get stuck.
  if (lacks_only_overstays) review_at_ = std::min(review_at_, now + kSecondsBetweenEvictions);
  job.waits = target.start > now;
  if (job.waits) review_at_ = std::min(review_at_, target.start);
  job.is_booked = waiter.rests_until <= parts_.host.loop().Now() && !parts_.keeper.IsNominated(unit) &&
                  (!unit.holds_out_until || waiter.reservation);
  job.ends_by_limits = target.rests_on_limits && unit.run.is_limit;
  job.booking = BookingFor(unit, target, job.is_booked, parts_.estimator);
  has_first_ = has_first_ || (job.is_booked && (job.waits || waiter.reservation));
  jobs_.push_back(std::move(job));
}

void PlanPass::Gather(Waiter& waiter, const Gatherer::Gathered& gathered, std::span<const Job* const> ahead,
                      Job job) {
  job.nodes.Clear();
  for (const Assignment& each : gathered.plan) job.nodes.Add(each.node);
  review_at_ = std::min(review_at_, parts_.keeper.Gather(waiter, gathered, StandingOf(job, ahead)));
  job.waits = true;
  job.is_booked = waiter.reservation.has_value();
  job.booking = BookingFor(*waiter.unit, {.start = job.start, .assignments = gathered.plan}, job.is_booked,
                           parts_.estimator);
  job.booking.start = parts_.estimator.now();
  has_first_ = has_first_ || job.is_booked;
  jobs_.push_back(std::move(job));
}

std::optional<Target> CloserStart(const Unit& tightened, const Plan& plan, const PlanPass::Parts& parts) {
  NodeSet nodes;
  for (const Assignment& each : plan) nodes.Add(each.node);
  bool is_close = true;
  parts.host.internals().TryOut(tightened, BudgetFor(tightened), [&](WhatIf& what_if) {
    is_close = what_if.PlaceUnit(&nodes).size() >= tightened.needed;
  });
  if (is_close) return std::nullopt;
  const int64_t now = parts.estimator.now();
  parts.ends.Update(now);
  const std::vector<NodeId> with_windows = parts.windows.Nodes();
  const std::optional<VictimPolicy> no_policy;
  std::optional<Target> target;
  parts.slot.is_planning = true;
  parts.host.internals().TryOut(tightened, BudgetFor(tightened), [&](WhatIf& what_if) {
    target =
        StartSearch(tightened, no_policy,
                    {parts.host, parts.estimator, parts.ends, parts.headroom, with_windows, {}, nullptr, now},
                    what_if, BudgetFor(tightened))
            .Find();
  });
  parts.slot.is_planning = false;
  return target;
}

}  // namespace muster::reservation
