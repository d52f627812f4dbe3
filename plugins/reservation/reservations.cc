#include <algorithm>

#include "base/go_duration.h"
#include "base/log.h"
#include "base/text.h"
#include "plugins/builtin.h"
#include "plugins/reservation/waiting_gangs.h"

namespace muster::reservation {
namespace {

// A search that found nothing in so many steps is not repeated for a while.
constexpr uint64_t kStepsWorthARest = 50'000;
constexpr Duration kRestAfterMiss = std::chrono::seconds(30);
constexpr int kPollsPerPatience = 10;
// The pause after an expiry is bounded, because even services that outlasted earlier reservations may end.
constexpr int kMaxRestInTimeouts = 36;
constexpr std::string_view kCapped = "Gangs ahead of it have reserved as much of the cluster as is allowed.";
constexpr std::string_view kSearchGaveUp = "The search for room to reserve gave up at its work limit.";
constexpr std::string_view kNeverFits =
    "It would not fit even on an empty cluster, so no room is reserved for it.";
constexpr std::string_view kHeldForOthers = "The room that it could reserve is held for others.";

NodeSet ExistingOf(std::span<const Symbol> names, const ClusterState& cluster) {
  std::vector<NodeId> nodes;
  for (const Symbol& name : names) {
    if (const std::optional<NodeId> node = cluster.Find(name)) nodes.push_back(*node);
  }
  return NodeSet(nodes);
}

// Returns whether a preemption is making room for the unit.
bool IsNominated(const Unit& unit, const HoldLedger& holds) {
  return std::ranges::any_of(unit.ready, [&](const PodPtr& pod) { return holds.Find(pod->uid) != nullptr; });
}

// Moves the target to room that is free elsewhere, but only for fewer blockers. So trying a gang again moves
// its reservation only if the cluster has changed.
std::optional<Target> Settled(std::optional<Target> target, TargetFinder& finder) {
  while (target) {
    NodeSet nodes;
    for (const Assignment& assignment : target->assignments) nodes.Add(assignment.node);
    std::optional<Target> better = finder.Find(nodes);
    if (!better || better->blockers.size() >= target->blockers.size()) break;
    target = std::move(better);
  }
  return target;
}

struct Args {
  Duration after = std::chrono::minutes(5);     // How long a gang waits before it reserves; zero for never.
  Duration timeout = std::chrono::minutes(10);  // How long a reservation may go without progress.
  // Any reservation but the first is made only if all together then cover at most this share of the nodes.
  int64_t max_percent = 10;
};

Args ReadArgs(const Field& args) {
  // Keeps sums of times from overflowing.
  constexpr Duration kMaxTime = std::chrono::hours(24 * 365);
  const Args defaults;
  const Args read{.after = args["reserveAfter"].GoDuration(defaults.after),
                  .timeout = args["reserveTimeout"].GoDuration(defaults.timeout),
                  .max_percent = args["maxReservedPercent"].Int(defaults.max_percent, 0, 100)};
  if (read.after < Duration::zero() || read.after > kMaxTime)
    args["reserveAfter"].Fail(R"(expected a time up to a year, such as "5m", or "0s" for never)");
  if (read.timeout < std::chrono::seconds(1) || read.timeout > kMaxTime)
    args["reserveTimeout"].Fail(R"(expected a time from a second to a year, such as "10m")");
  return read;
}

class Reservations final : public GangExtension {
 public:
  Reservations(const Args& args, PluginHost& host)
      : args_(args),
        host_(host),
        waiting_(host.shared().Get<WaitingGangs>(host)),
        policies_(host.shared().Get<VictimPolicies>(host)),
        protections_(host.shared().Get<Protections>(host)),
        accelerators_(Accelerators::Of(host)) {}

  PostFilterResult PostFilter(const Unit& unit, const Diagnosis& diagnosis, WhatIf& what_if) override {
    if (diagnosis.over_quota) {
      waiting_.Leave(unit.key, "dropped");
      return {.holds = waiting_.TakeUpdates()};
    }
    what_if.AllowPauses();
    std::string message = *Consider(unit, [&](Waiter& waiter) {
      waiting_.TakeTurn(waiter);
      return waiting_.WhileReserving(unit, what_if, [&] { return Search(waiter, what_if); });
    });
    return {.verdict = {Verdict::Code::kSkip, std::move(message)}, .holds = waiting_.TakeUpdates()};
  }
  std::optional<Verdict> Repeat(const Unit& unit, const Verdict& earlier) override;
  bool SignUnit(const Unit& unit, ShapeKey& key) const override;
  Outlook OutlookOf(const Unit& unit) const override;
  void Assessed(const Unit& unit, const Verdict& verdict) override;
  void Planned(const Unit& unit, const Plan& plan) override;
  void Forget(const std::string& key) override {
    waiting_.Leave(key, "dropped");
    waiting_.ApplyUpdates();
  }

 private:
  using Waiter = WaitingGangs::Waiter;

  using Message = std::optional<std::string>;

  // For a unit that has found no room. Calls `search` if it may reserve some now. This and the next six
  // return what the unit's pods are told.
  Message Consider(const Unit& unit, absl::FunctionRef<Message(Waiter&)> search);
  // Makes, moves or ends the waiter's reservation.
  std::string Search(Waiter& waiter, WhatIf& what_if);
  std::string Cap(Waiter& waiter);
  // The search has found no room to reserve.
  std::string Miss(Waiter& waiter, std::string_view why);
  std::string Reserve(Waiter& waiter, const Target& target, std::optional<VictimPolicy> policy);
  // Ends the reservation, if there is one, and makes none for the length of `rest`.
  std::string Refrain(Waiter& waiter, std::string why, Duration rest, std::string_view outcome);
  std::string Expire(Waiter& waiter);
  // Only a stall sends a reservation to other busy nodes, because it would lose what it has waited for.
  std::optional<Target> NextTarget(Waiter& waiter, TargetFinder& finder);
  // Returns how long the waiter's reservation may go without progress.
  Duration Patience(const Waiter& waiter) const;
  bool IsStalled(Waiter& waiter);
  void WatchProgress(Waiter& waiter);

  Args args_;
  PluginHost& host_;
  WaitingGangs& waiting_;
  const VictimPolicies& policies_;
  const Protections& protections_;
  const Accelerators& accelerators_;
  Duration rest_after_miss_{};  // By the cost of the last search that found nothing.
};

void Reservations::Assessed(const Unit& unit, const Verdict& verdict) {
  Waiter* waiter = waiting_.Find(unit.key);
  if (waiter == nullptr) return;
  if (!verdict.passed()) {
    waiting_.Leave(unit.key, "dropped");
  } else if (unit.needed == 0 || unit.ready.empty()) {
    waiting_.Leave(unit.key, "bound");
  } else if (IsNominated(unit, host_.internals().holds())) {
    waiting_.EndReservation(*waiter, "nominated");
  } else if (waiter->reservation && waiter->reservation->planned) {
    // The plan has failed at Reserve, Permit or PreBind. The gang keeps its room while it tries again.
    Reservation& reservation = *waiter->reservation;
    if (!std::exchange(reservation.has_failed, true)) reservation.progress_at = host_.loop().Now();
    if (IsStalled(*waiter)) {
      Expire(*waiter);
    } else {
      waiting_.HoldRoom(*waiter, *reservation.planned);
      WatchProgress(*waiter);
    }
  }
  waiting_.ApplyUpdates();
}

void Reservations::Planned(const Unit& unit, const Plan& plan) {
  Waiter* waiter = waiting_.Find(unit.key);
  if (waiter == nullptr || !waiter->reservation) return;
  // The plan holds the room while it is committed, and the reservation moves there in case it fails.
  const Target target{.assignments = MinimumOf(unit, plan)};
  waiter->reservation->Adopt(target, host_.loop().Now());
  waiter->reservation->planned = PlaceholderHolds(unit, Hold::Purpose::kReservation, target.assignments);
  host_.internals().holds().Replace(unit.key, Hold::Purpose::kReservation, {});
}

bool Reservations::SignUnit(const Unit& unit, ShapeKey& key) const {
  // These decide whether reserved room is lent to the unit.
  for (const PodPtr& pod : unit.ready) {
    key.Add(protections_.is_pinned(*pod), protections_.is_admitted(*pod),
            protections_.is_non_preemptible(*pod), protections_.group_priority(*pod));
  }
  // A gang whose reservation holds nothing for the moment still has one.
  const Waiter* waiter = waiting_.Find(unit.key);
  key.Add(waiter != nullptr && waiter->reservation ? unit.key : std::string());
  return true;
}

PostFilterPlugin::Outlook Reservations::OutlookOf(const Unit& unit) const {
  const Waiter* waiter = unit.gang ? waiting_.Find(unit.key) : nullptr;
  if (waiter == nullptr) return {};
  if (const std::optional<Reservation>& held = waiter->reservation)
    return {.acts_now = host_.cluster().nodes().count() < held->cluster_size &&
                        !waiting_.Allows(*waiter, held->nodes.size())};
  if (waiter->capped) return {.acts_now = waiting_.IsUncapped(*waiter)};
  // It has found nothing to reserve, so a change to any node, full or not, may help it.
  const bool is_due = host_.loop().Now() >= std::max(waiter->since + args_.after, waiter->not_before);
  return {.clears_below = is_due && !IsNominated(unit, host_.internals().holds()) ? INT32_MAX : INT32_MIN};
}

std::optional<Verdict> Reservations::Repeat(const Unit& unit, const Verdict& earlier) {
  const Message message = Consider(unit, [&](Waiter& waiter) -> Message {
    const bool missed = earlier.message == kSearchGaveUp || earlier.message == kNeverFits ||
                        earlier.message == kHeldForOthers;
    return missed ? Message(Miss(waiter, earlier.message)) : std::nullopt;
  });
  return message ? std::optional(Verdict{Verdict::Code::kSkip, *message}) : std::nullopt;
}

Reservations::Message Reservations::Consider(const Unit& unit, absl::FunctionRef<Message(Waiter&)> search) {
  if (!CanReserve(unit)) waiting_.NoteTurnOf(unit);
  if (!CanReserve(unit) || args_.after == Duration::zero()) return "";
  Waiter& waiter = waiting_.Join(unit);
  const TimePoint now = host_.loop().Now();
  if (const TimePoint due = std::max(waiter.since + args_.after, waiter.not_before); now < due) {
    waiter.timer = host_.loop().After(due - now, [this, key = unit.key] { host_.RequeueUnit(key); });
    return waiter.why_not;
  }
  const bool was_capped = waiter.capped;
  const bool stays_capped = was_capped && !waiting_.IsUncapped(waiter);
  waiting_.SetCapped(waiter, false);
  waiter.unit = unit;
  waiter.max_percent = static_cast<size_t>(args_.max_percent);
  waiting_.JumpAhead(waiter);
  Message message;
  if (IsNominated(unit, host_.internals().holds())) {
    message = Refrain(waiter, "", {}, "nominated");
  } else if (!waiter.reservation && (stays_capped || waiting_.IsFarBack(waiter))) {
    message = Cap(waiter);
  } else {
    message = search(waiter);
    if (!message) waiting_.SetCapped(waiter, was_capped);
  }
  // Another gang has moved up among those that look for room.
  if (was_capped && !waiter.capped) waiting_.WakeUncapped();
  return message;
}

std::string Reservations::Search(Waiter& waiter, WhatIf& what_if) {
  const Unit& unit = waiter.unit;
  waiter.wanted_nodes = 0;
  std::optional<VictimPolicy> policy = policies_.Of(unit);
  TargetFinder finder(unit, policy, accelerators_, host_, what_if);
  const bool stalled = IsStalled(waiter);
  const std::optional<Target> target = NextTarget(waiter, finder);
  if (target) return Reserve(waiter, *target, std::move(policy));
  if (stalled && waiter.reservation) return Expire(waiter);
  const std::optional<bool> fits = finder.FitsEmptyCluster();
  rest_after_miss_ = what_if.steps() >= kStepsWorthARest ? kRestAfterMiss : Duration::zero();
  return Miss(waiter, !fits.has_value() ? kSearchGaveUp : *fits ? kHeldForOthers : kNeverFits);
}

std::string Reservations::Cap(Waiter& waiter) {
  std::string message = Refrain(waiter, Cat(kCapped), {}, "displaced");
  waiting_.SetCapped(waiter, true);
  return message;
}

std::string Reservations::Miss(Waiter& waiter, std::string_view why) {
  waiter.ticket = WaitingGangs::kNoTicket;
  return Refrain(waiter, Cat(why), rest_after_miss_, why == kHeldForOthers ? "displaced" : "dropped");
}

std::optional<Target> Reservations::NextTarget(Waiter& waiter, TargetFinder& finder) {
  const NodeSet everywhere(host_.cluster().nodes());
  if (!waiter.reservation) return Settled(finder.Find(everywhere), finder);
  Reservation& reservation = *waiter.reservation;
  if (!IsStalled(waiter)) {
    const NodeSet own = ExistingOf(reservation.nodes, host_.cluster());
    std::optional<Target> target = finder.Confirm(reservation.assignments);
    if (!target) target = finder.Find(own);
    // Taking the busy nodes of the reservations behind it would make each of those move in turn.
    if (!target) {
      NodeSet unreserved = everywhere;
      unreserved.Subtract(ExistingOf(waiting_.NodesOfThoseBehind(waiter), host_.cluster()));
      if (unreserved != everywhere) target = finder.Find(unreserved);
    }
    return Settled(target ? std::move(target) : finder.Find(everywhere), finder);
  }
  if (reservation.moved) return std::nullopt;
  absl::flat_hash_set<std::string> stuck;
  for (const PodPtr& pod : reservation.blockers) stuck.insert(pod->uid);
  std::optional<Target> target = stuck.empty() ? std::nullopt : finder.Find(everywhere, stuck);
  // Another gang may have displaced the reservation while the search paused.
  if (target && waiter.reservation) {
    reservation.Adopt(*target, host_.loop().Now());
    reservation.progress_at = host_.loop().Now();
    reservation.moved = true;
  }
  return target;
}

std::string Reservations::Reserve(Waiter& waiter, const Target& target, std::optional<VictimPolicy> policy) {
  const Unit& unit = waiter.unit;
  absl::flat_hash_set<NodeId> nodes;
  for (const Assignment& assignment : target.assignments) nodes.insert(assignment.node);
  if (!waiting_.Allows(waiter, nodes.size())) {
    waiter.wanted_nodes = nodes.size();
    return Cap(waiter);
  }
  if (!waiter.reservation) {
    log::Info("Reserving room",
              {{"gang", unit.gang->title}, {"nodes", nodes.size()}, {"blockers", target.blockers.size()}});
    waiting_.BeginReservation(waiter);
  }
  waiter.reservation->Adopt(target, host_.loop().Now());
  waiter.reservation->policy = std::move(policy);
  waiter.reservation->planned.reset();
  waiter.reservation->cluster_size = host_.cluster().nodes().count();
  WatchProgress(waiter);
  waiting_.HoldRoom(waiter, PlaceholderHolds(unit, Hold::Purpose::kReservation, target.assignments));
  return Cat("Room is reserved for it on ", nodes.size(), " node(s).");
}

std::string Reservations::Refrain(Waiter& waiter, std::string why, Duration rest, std::string_view outcome) {
  waiter.not_before = host_.loop().Now() + rest;
  waiter.why_not = why;
  waiter.timer.Cancel();
  waiting_.EndReservation(waiter, outcome);
  return why;
}

std::string Reservations::Expire(Waiter& waiter) {
  const Duration waited = host_.loop().Now() - waiter.since;
  const Duration rest = waiter.reservation->AwaitsOnlyJobs()
                            ? args_.timeout
                            : std::clamp(waited, args_.timeout, kMaxRestInTimeouts * args_.timeout);
  waiter.ticket = WaitingGangs::kNoTicket;
  log::Info("A reservation has expired", {{"unit", waiter.unit.key}, {"rest", FormatGoDuration(rest)}});
  std::string message =
      Refrain(waiter, "Its reservation expired, as no pod in its way ended; it reserves again later.", rest,
              "expired");
  waiter.timer = host_.loop().After(rest, [this, key = waiter.unit.key] { host_.RequeueUnit(key); });
  return message;
}

Duration Reservations::Patience(const Waiter& waiter) const {
  // Jobs do end, if only after days, so the longer the gang has waited the longer it holds out.
  const Reservation& reservation = *waiter.reservation;
  return reservation.AwaitsOnlyJobs() ? std::max(args_.timeout, reservation.progress_at - waiter.since)
                                      : args_.timeout;
}

bool Reservations::IsStalled(Waiter& waiter) {
  if (!waiter.reservation) return false;
  waiter.reservation->Poll(host_);
  return host_.loop().Now() >= waiter.reservation->progress_at + Patience(waiter);
}

void Reservations::WatchProgress(Waiter& waiter) {
  const Duration patience = Patience(waiter);
  const Duration left = waiter.reservation->progress_at + patience - host_.loop().Now();
  waiter.timer = host_.loop().After(std::min(left, patience / kPollsPerPatience), [this, &waiter] {
    if (IsStalled(waiter)) {
      host_.RequeueUnit(waiter.unit.key);
    } else if (waiter.reservation) {
      WatchProgress(waiter);
    }
  });
}

}  // namespace

GangExtension::Info ReservationsInfo() {
  const auto configure = [](const Field& field) -> GangExtension::Factory {
    return [args = ReadArgs(field)](PluginHost& host) { return std::make_unique<Reservations>(args, host); };
  };
  return {{"reserveAfter", "reserveTimeout", "maxReservedPercent"}, configure};
}

}  // namespace muster::reservation
