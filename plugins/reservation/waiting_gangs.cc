#include "plugins/reservation/waiting_gangs.h"

#include <algorithm>
#include <bit>
#include <ranges>

namespace muster::reservation {
namespace {

// Only the first so many capped gangs look for room, so that the work does not grow with the backlog.
constexpr size_t kLookAhead = 16;

const metrics::Counters kOutcomes("muster_reservation_outcomes_total",
                                  "Reservations that have ended, by how.", {"outcome"});

}  // namespace

WaitingGangs::WaitingGangs(PluginHost& host)
    : host_(host),
      protections_(host.shared().Get<Protections>(host)),
      quotas_(host.shared().Get<QuotaSlot>(host)) {
  for (const char* outcome : {"bound", "nominated", "expired", "displaced", "dropped"})
    kOutcomes.With({outcome});
  host.shared().Get<QuotaSlot>(host).on_steady_order.emplace_back([this] { Resort(); });
}

bool WaitingGangs::Precedes(const Waiter* a, const Waiter* b) const {
  return a->ticket != b->ticket ? a->ticket < b->ticket
                                : host_.internals().order().Steady()(a->unit, b->unit);
}

void WaitingGangs::JumpAhead(Waiter& waiter) const {
  if (!waiter.unit.entry || waiter.reservation) return;
  const QueueOrder order = host_.internals().order();
  const auto pass = [&](const Waiter* other) {
    if (other->ticket < waiter.ticket && !GoByTurns(waiter.unit, other->unit) &&
        order(waiter.unit, other->unit))
      waiter.ticket = other->ticket;
  };
  std::ranges::for_each(holders_, pass);
  std::ranges::for_each(capped_ | std::views::take(kLookAhead), pass);
}

void WaitingGangs::TakeTurn(Waiter& waiter) {
  if (waiter.unit.entry && waiter.ticket == kNoTicket && Allows(waiter, 1)) waiter.ticket = ++last_ticket_;
}

void WaitingGangs::Resort() {
  const std::vector<Waiter*> capped(capped_.begin(), capped_.end());
  capped_.clear();
  capped_.insert(capped.begin(), capped.end());
  WakeUncapped();
}

WaitingGangs::Waiter* WaitingGangs::Find(const std::string& key) {
  const auto found = waiters_.find(key);
  return found == waiters_.end() ? nullptr : &found->second;
}

WaitingGangs::Waiter& WaitingGangs::Join(const Unit& unit) {
  const auto [entry, is_new] = waiters_.try_emplace(unit.key);
  Waiter& waiter = entry->second;

  if (!is_new) return waiter;
  waiter.unit.key = unit.key;
  waiter.since = host_.loop().Now();
  // An earlier leader found no room for it either, so a restart does not cost it its turn.
  static const Symbol kUnschedulable("Unschedulable");
  if (unit.created_at > 0 && unit.ready[0]->scheduled.reason == kUnschedulable) {
    const int64_t age = absl::ToUnixSeconds(host_.loop().WallNow()) - unit.created_at;
    waiter.since -= std::chrono::seconds(std::clamp<int64_t>(age, 0, int64_t{365} * 24 * 3600));
  }
  return waiter;
}

void WaitingGangs::Leave(const std::string& key, std::string_view outcome) {
  Waiter* waiter = Find(key);
  if (waiter == nullptr) return;
  const bool was_capped = waiter->capped;
  SetCapped(*waiter, false);
  EndReservation(*waiter, outcome);
  waiters_.erase(key);
  if (was_capped) WakeUncapped();
}

void WaitingGangs::NoteTurnOf(const Unit& unit) {
  if (!unit.entry || !noted_turns_.insert_or_assign(unit.entry->turn.get(), unit.entry->turn).second) return;
  if (std::has_single_bit(noted_turns_.size()))
    absl::erase_if(noted_turns_, [](const auto& each) { return each.second.expired(); });
}

void WaitingGangs::BeginReservation(Waiter& waiter) {
  Reservation& reservation = waiter.reservation.emplace();
  reservation.made_at = absl::ToUnixSeconds(host_.loop().WallNow());
  if (!waiter.unit.entry) return;
  const FairTurn::Place& own = waiter.unit.entry->turn->now;
  for (const auto& [turn, alive] : noted_turns_) {
    if (!alive.expired() && std::tie(turn->now.queue, turn->now.user) <= std::tie(own.queue, own.user))
      reservation.turns_ahead.insert(turn);
  }
}

bool WaitingGangs::Allows(const Waiter& waiter, size_t nodes) const {
  size_t ahead = 0;
  for (const Waiter* other : holders_) {
    if (Precedes(other, &waiter)) ahead += other->reservation->nodes.size();
  }
  return ahead == 0 || ahead + nodes <= host_.cluster().nodes().count() * waiter.max_percent / 100;
}

bool WaitingGangs::IsFarBack(const Waiter& waiter) const {
  if (capped_.size() < kLookAhead) return false;
  // The fair order moves, so ever new gangs are among the first.
  return Precedes(*std::next(capped_.begin(), kLookAhead - 1), &waiter) ||
         (waiter.unit.entry && !Allows(waiter, 1));
}

bool WaitingGangs::IsUncapped(const Waiter& waiter) const {
  return waiter.capped && !IsFarBack(waiter) && Allows(waiter, std::max<size_t>(waiter.wanted_nodes, 1));
}

std::vector<Symbol> WaitingGangs::NodesOfThoseBehind(const Waiter& waiter) const {
  std::vector<Symbol> nodes;
  for (const Waiter* other : holders_) {
    if (Precedes(&waiter, other)) std::ranges::copy(other->reservation->nodes, std::back_inserter(nodes));
  }
  return nodes;
}

void WaitingGangs::SetCapped(Waiter& waiter, bool capped) {
  if (std::exchange(waiter.capped, capped) == capped) return;
  if (capped) {
    capped_.insert(&waiter);
  } else {
    capped_.erase(&waiter);
  }
}

void WaitingGangs::HoldRoom(Waiter& waiter, HoldUpdate room) {
  SetCapped(waiter, false);
  for (Hold& hold : room.holds)
    hold.yields_to = [this, key = waiter.unit.key](const Unit& unit) { return YieldsTo(key, unit); };
  updates_.push_back(std::move(room));
  if (std::ranges::count(holders_, &waiter) == 0) holders_.push_back(&waiter);
  Reservation& reservation = *waiter.reservation;
  if (std::exchange(reservation.nodes_held, reservation.nodes.size()) >= reservation.nodes.size()) return;
  std::ranges::sort(holders_, std::bind_front(&WaitingGangs::Precedes, this));
  for (Waiter* other : std::vector(holders_)) {
    if (!Precedes(&waiter, other) || Allows(*other, other->reservation->nodes.size())) continue;
    other->wanted_nodes = other->reservation->nodes.size();
    SetCapped(*other, true);
    Release(*other, "displaced");
    host_.RequeueUnit(other->unit.key);
  }
}

void WaitingGangs::EndReservation(Waiter& waiter, std::string_view outcome) {
  if (!waiter.reservation) return;
  Release(waiter, outcome);
  WakeUncapped();
}

void WaitingGangs::Release(Waiter& waiter, std::string_view outcome) {
  kOutcomes.With({outcome}).Add();
  waiter.reservation.reset();
  std::erase(holders_, &waiter);
  updates_.push_back({waiter.unit.key, Hold::Purpose::kReservation});
}

void WaitingGangs::ApplyUpdates() {
  for (HoldUpdate& update : TakeUpdates())
    host_.internals().holds().Replace(update.owner, update.purpose, std::move(update.holds));
}

void WaitingGangs::WakeUncapped() {
  size_t seen = 0;
  for (const Waiter* waiter : capped_) {
    if (++seen > kLookAhead) break;
    if (IsUncapped(*waiter)) host_.RequeueUnit(waiter->unit.key);
  }
}

bool WaitingGangs::YieldsTo(const std::string& key, const Unit& unit) const {
  const auto owner = waiters_.find(key);
  if (owner == waiters_.end() || !owner->second.reservation) return true;
  const Waiter& holder = owner->second;
  return IsAhead(unit, holder) || (unit.arrival != reserving_ && HasBetterRight(unit, holder.unit)) ||
         holder.reservation->Lends(unit, protections_, host_);
}

bool WaitingGangs::HasBetterRight(const Unit& unit, const Unit& other) const {
  if (!unit.within_guarantee() || CrossesQueues(other)) return false;
  // A gang that the guarantee could cover keeps its turn, or its queue's small jobs would starve it.
  if (unit.queue == other.queue) return other.needs_to_borrow;
  // A department's guarantee is no right against its own teams.
  return !other.within_guarantee() ||
         (quotas_.active != nullptr && quotas_.active->IsBelow(unit.guaranteed_by, other.guaranteed_by));
}

bool WaitingGangs::IsAhead(const Unit& unit, const Waiter& holder) const {
  if (!GoByTurns(unit, holder.unit)) return host_.internals().order()(unit, holder.unit);
  if (HasBetterRight(holder.unit, unit)) return false;
  // A unit that cannot reserve must not wait behind one reservation after another, nor a stream of them keep
  // one from being met.
  if (!CanReserve(unit)) {
    return unit.entry && unit.created_at <= holder.reservation->made_at &&
           holder.reservation->turns_ahead.contains(unit.entry->turn.get()) &&
           host_.internals().order()(unit, holder.unit);
  }
  const auto own = waiters_.find(unit.key);
  return own != waiters_.end() && own->second.ticket != kNoTicket && Precedes(&own->second, &holder);
}

std::string WaitingGangs::WhileReserving(const Unit& unit, WhatIf& what_if,
                                         absl::FunctionRef<std::string()> search) {
  if (!unit.within_guarantee()) return search();
  const std::optional<uint64_t> outer = std::exchange(reserving_, unit.arrival);
  const ClusterState& cluster = what_if.cluster();
  for (const Waiter* holder : holders_) {
    if (holder->unit.key == unit.key || YieldsTo(holder->unit.key, unit)) continue;
    for (const Symbol& name : holder->reservation->nodes) {
      const std::optional<NodeId> node = cluster.Find(name);
      for (const Hold* hold : host_.internals().holds().PromisedOn(name)) {
        if (node && hold->owner == holder->unit.key &&
            std::ranges::count(cluster.pods(*node), hold->pod) == 0)
          what_if.trial().AddPod(hold->pod, *node);
      }
    }
  }
  std::string message = search();
  reserving_ = outer;
  return message;
}

}  // namespace muster::reservation
