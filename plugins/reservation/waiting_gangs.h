#pragma once

#include <optional>
#include <set>
#include <string>

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "framework/holds/hold_ledger.h"
#include "framework/plugin/cycle_points.h"
#include "framework/plugin/queue_order.h"
#include "framework/plugin/quotas.h"
#include "framework/plugin/scheduler_internals.h"
#include "plugins/reservation/reservation.h"

namespace muster::reservation {

inline bool CanReserve(const Unit& unit) { return unit.gang && unit.needed > 0; }

// The gangs of all profiles that wait for room, and their reservations. Changes to holds are gathered,
// because the ledger cannot change during a trial. This is one of the SharedParts.
class WaitingGangs {
 public:
  static constexpr uint64_t kNoTicket = UINT64_MAX;

  struct Waiter {
    // The gang as of its last attempt. It has only its key until it has waited long enough to reserve.
    Unit unit;
    // When the gang began to wait.
    TimePoint since;
    // The gang reserves nothing before this time, and its pods show `why_not` meanwhile.
    TimePoint not_before;
    std::string why_not;
    bool capped = false;
    // How many nodes it would have reserved but for the cap; 0 if that is not known.
    size_t wanted_nodes = 0;
    // The share of the nodes that all reservations may cover for it to have one that is not the first.
    size_t max_percent = 0;
    // The fair order changes with every bind, and reservations would keep displacing each other. So with
    // queues, a gang keeps its place once its turn has come. The lowest ticket goes first.
    uint64_t ticket = kNoTicket;
    std::optional<Reservation> reservation;
    Timer timer;
  };

  explicit WaitingGangs(PluginHost& host);

  Waiter* Find(const std::string& key);
  // Returns the gang's entry, which is added if it is new.
  Waiter& Join(const Unit& unit);
  // Removes the gang, and ends its reservation.
  void Leave(const std::string& key, std::string_view outcome);

  // Call this for a unit that has found no room and cannot reserve any.
  void NoteTurnOf(const Unit& unit);
  // Gives the waiter a reservation that holds nothing yet.
  void BeginReservation(Waiter& waiter);

  // Returns whether the cap lets the gang reserve so many nodes.
  bool Allows(const Waiter& waiter, size_t nodes) const;
  // Whether so many capped gangs are ahead of this one that it need not look for room.
  bool IsFarBack(const Waiter& waiter) const;
  // Whether the gang was capped, and should look for room again.
  bool IsUncapped(const Waiter& waiter) const;
  // Returns the nodes on which gangs behind this one have reserved room.
  std::vector<Symbol> NodesOfThoseBehind(const Waiter& waiter) const;
  // Gives the gang the ticket of the first one that its priority puts it before.
  void JumpAhead(Waiter& waiter) const;
  // Gives the gang the next ticket, if it has none and the cap leaves any room.
  void TakeTurn(Waiter& waiter);
  // The waiter's unit and ticket must not change while it is capped.
  void SetCapped(Waiter& waiter, bool capped);
  // Wakes the gangs for which IsUncapped.
  void WakeUncapped();
  // Holds the room of the waiter's reservation, and if it has grown, ends those behind it that the cap no
  // longer allows.
  void HoldRoom(Waiter& waiter, HoldUpdate room);
  // Calls `search` with the room of those ahead held again. A guarantee lets a gang start in such room, but
  // not reserve it, or reservations would chase each other whenever a queue crosses its guarantee.
  std::string WhileReserving(const Unit& unit, WhatIf& what_if, absl::FunctionRef<std::string()> search);
  void EndReservation(Waiter& waiter, std::string_view outcome);

  // The gathered changes to holds are either taken, for a PostFilterResult, or applied to the ledger.
  std::vector<HoldUpdate> TakeUpdates() { return std::exchange(updates_, {}); }
  void ApplyUpdates();

 private:
  struct Before {
    bool operator()(const Waiter* a, const Waiter* b) const { return gangs->Precedes(a, b); }
    const WaitingGangs* gangs;
  };

  bool Precedes(const Waiter* a, const Waiter* b) const;
  void Resort();
  bool YieldsTo(const std::string& key, const Unit& unit) const;
  // Returns whether the unit's guarantee goes before the other's wish to borrow.
  bool HasBetterRight(const Unit& unit, const Unit& other) const;
  bool IsAhead(const Unit& unit, const Waiter& holder) const;
  void Release(Waiter& waiter, std::string_view outcome);

  PluginHost& host_;
  const Protections& protections_;
  const QuotaSlot& quotas_;
  absl::node_hash_map<std::string, Waiter> waiters_;
  std::vector<Waiter*> holders_;  // The waiters that have a reservation.
  std::set<Waiter*, Before> capped_{Before{this}};
  std::vector<HoldUpdate> updates_;
  absl::flat_hash_map<const FairTurn*, std::weak_ptr<const FairTurn>> noted_turns_;
  uint64_t last_ticket_ = 0;
  std::optional<uint64_t> reserving_;  // The Unit::arrival of the gang that looks for room to reserve.
};

}  // namespace muster::reservation
