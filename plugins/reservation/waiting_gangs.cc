#include "plugins/reservation/waiting_gangs.h"

#include <algorithm>

#include "framework/plugin/quotas.h"

namespace muster::reservation {
namespace {

// Only the first so many capped gangs look for room, so that the work does not grow with the backlog.
constexpr size_t kLookAhead = 16;

const metrics::Counters kOutcomes("muster_reservation_outcomes_total",
                                  "Reservations that have ended, by how.", {"outcome"});

// A gang that reserves has had its turn. If later jobs could pass it by theirs, its nodes would drain in
// vain.
bool KeepsTurn(const WaitingGangs::Waiter& holder, const Unit& unit) {
  return holder.reservation && unit.created_at > holder.reservation->made_at &&
         GoByTurns(unit, holder.unit) && (!unit.within_guarantee || unit.queue == holder.unit.queue);
}

}  // namespace

WaitingGangs::WaitingGangs(PluginHost& host)
    : host_(host), protections_(host.shared().Get<Protections>(host)) {
  for (const char* outcome : {"bound", "nominated", "expired", "displaced", "dropped"})
    kOutcomes.With({outcome});
  host.shared().Get<QuotaSlot>(host).on_steady_order.emplace_back([this] { Resort(); });
}

bool WaitingGangs::Precedes(const Waiter* a, const Waiter* b) const {
  return KeepsTurn(*a, b->unit) || (!KeepsTurn(*b, a->unit) && IsEarlier(a, b));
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

bool WaitingGangs::Allows(const Waiter& waiter, size_t nodes) const {
  size_t ahead = 0;
  for (const Waiter* other : holders_) {
    if (Precedes(other, &waiter)) ahead += other->reservation->nodes.size();
  }
  return ahead == 0 || ahead + nodes <= host_.cluster().nodes().count() * waiter.max_percent / 100;
}

bool WaitingGangs::IsFarBack(const Waiter& waiter) const {
  return capped_.size() >= kLookAhead && Precedes(*std::next(capped_.begin(), kLookAhead - 1), &waiter);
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
  std::ranges::sort(holders_, std::bind_front(&WaitingGangs::IsEarlier, this));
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
  const Unit& holder = owner->second.unit;
  // A guarantee goes before a wish to borrow. In its own queue, a gang that the guarantee could cover keeps
  // its turn.
  const bool goes_by_guarantee =
      unit.queue == holder.queue ? unit.within_guarantee && holder.needs_to_borrow
                                 : unit.within_guarantee != holder.within_guarantee && !CrossesQueues(unit);
  const bool is_ahead = goes_by_guarantee
                            ? unit.within_guarantee
                            : host_.internals().order()(unit, holder) && !KeepsTurn(owner->second, unit);
  return is_ahead || owner->second.reservation->Lends(unit, protections_, host_);
}

}  // namespace muster::reservation
