#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>
#include <absl/functional/function_ref.h>

#include "framework/plugin/queue_order.h"
#include "framework/queue/fair_set.h"
#include "framework/queue/offer_log.h"
#include "framework/queue/queued_unit.h"

namespace muster {

// Wakes the waiting units that a change can help, each when its turn has come. Units of one shape form a
// line, and only its first is asked or woken. The next follows unless that one comes back to the line.
//
// Reserved room is lent by the length of a run. So a line whose units differ in that has a second speaker,
// its shortest, which has a Line of its own to remember what it has been offered.
class WaitIndex {
 public:
  // What a unit waits for.
  struct Wait {
    // These two are empty for a unit that has not been tried.
    UnitShape shape;
    std::vector<size_t> awaited_plugins;
    std::vector<WaitCondition> conditions;
    TimePoint deaf_until;  // Hints that come before this time take effect at it.
  };
  struct Listener {
    // It must Remove the unit.
    std::function<void(QueuedUnit&)> wake;
    // The unit cannot fit, but its message may be out of date.
    std::function<void(QueuedUnit&)> refresh;
    // WakeNext may have something new.
    std::function<void()> on_work;
  };

  WaitIndex(EventLoop& loop, ClusterState& cluster, const HoldLedger& holds, QueueOrder order,
            const uint64_t& order_version, Listener listener)
      : loop_(loop),
        holds_(holds),
        order_(order),
        order_version_(order_version),
        listener_(std::move(listener)),
        offers_(cluster),
        check_(cluster, holds) {}

  void Add(QueuedUnit& unit, Wait wait);
  void Remove(QueuedUnit& unit);
  // Moves a waiting unit to the line of its new shape, and offers it `nodes`.
  void Reshape(QueuedUnit& unit, UnitShape shape, NodeSet nodes);
  // Call this when a woken unit has been tried, or will not be.
  void EndTurn(const QueuedUnit& unit);
  // Wakes the first unit in queue order that a change can help, unless that is behind `limit`, which may be
  // null. Returns whether it has.
  bool WakeNext(const Unit* limit);

  // Whether units of other namespaces stand behind one that has been woken and not yet tried.
  bool holds_up_other_namespaces() const;

  // Offers a node that has changed or lost a pod; see OfferCheck::Offer for `is_remade`.
  void Offer(NodeId node, bool is_remade = false);
  // Asks the hints of the plugins that keep units waiting.
  void OnEvent(const ClusterEvent& event);
  // Acts as if a hint had said that something may help the unit, if it waits.
  void Hint(const QueuedUnit& unit);
  // Does the same for a change to a plugin's own objects; see PluginHost::Requeue.
  void Requeue(const Profile& profile, size_t plugin, const std::function<bool(const Pod&)>& helps);
  // See SchedulerInternals::RequeueUsersOf. A ResourceClaim goes by "namespace/name" too.
  void RequeueUsersOf(const Symbol& claim);

 private:
  struct Line;
  struct Waiter {
    QueuedUnit* queued = nullptr;
    Wait wait;
    Line* line = nullptr;
    std::vector<Symbol> claims;
  };
  struct UnitOf {
    const Unit& operator()(const Waiter* waiter) const { return waiter->queued->unit; }
  };

  struct Shorter {
    bool operator()(const Waiter* a, const Waiter* b) const;
  };
  struct Before {
    bool operator()(const Line* a, const Line* b) const;
    QueueOrder order;
  };
  using Lines = std::set<Line*, Before>;
  struct Line {
    const Waiter& first() const { return whole != nullptr ? **whole->by_length.begin() : *waiters.First(); }
    Line& root() { return whole != nullptr ? *whole : *this; }
    bool has_many_lengths() const;

    std::string key;
    const Profile* profile = nullptr;
    FairSet<Waiter, UnitOf> waiters;
    Symbol ns;                    // That of the unit that began it.
    std::vector<size_t> plugins;  // Those that any of its waiters has awaited.
    std::set<const Waiter*, Shorter> by_length;
    std::unique_ptr<Line> shortest;
    Line* whole = nullptr;  // Set in a `shortest`, which has no waiters or plugins of its own.
    OfferLog::Position offers_seen = 0;
    bool spans_namespaces = false;
    bool hinted = false;
    Timer late_hint;
    // The unit that was woken for the line, and has not been tried yet.
    const QueuedUnit* woken = nullptr;
    // Its place in `in_order_`, and what that goes by: its first unit and that one's rank when it was listed.
    std::optional<Lines::iterator> place;
    const Unit* listed_as = nullptr;
    QueueOrder::Rank rank;
  };

  Line& LineFor(const QueuedUnit& unit, const Wait& wait);
  void Listen(Line& line, size_t plugin);
  void NoteClaims(Waiter& waiter);
  // A line is taken out of `in_order_` while its first waiter changes. Relist drops one that has ended.
  void Unlist(Line& line);
  void Relist(Line& line);
  // These two do that for one speaker.
  void UnlistOne(Line& line);
  void ListOne(Line& line);
  static void NoteRank(Line& line);
  // Sorts the lines again if the fair order has changed.
  void Resort();
  bool IsDue(const Line& line) const { return line.hinted || line.offers_seen < offers_.end(); }
  // Returns whether the line's first unit should be tried.
  bool Consider(Line& line);
  void Hint(Line& line);
  void HintAll(const Profile::Instance& plugin, absl::FunctionRef<bool(const Pod&)> helps);
  void RefreshIfFew(const Line& line, const QueuedUnit* except) const;

  EventLoop& loop_;
  const HoldLedger& holds_;
  QueueOrder order_;
  const uint64_t& order_version_;
  uint64_t sorted_at_ = 0;
  Listener listener_;
  OfferLog offers_;
  OfferCheck check_;
  absl::node_hash_map<const QueuedUnit*, Waiter> waiters_;
  size_t tried_waiters_ = 0;
  absl::node_hash_map<std::string, Line> lines_;
  // The lines of units that have been tried, without those that await the turn of a woken one.
  Lines in_order_{Before{order_}};
  Lines::iterator next_ = in_order_.end();  // No line before it is due.
  absl::flat_hash_map<const QueuedUnit*, Line*> woken_for_;
  absl::node_hash_map<const Profile::Instance*, absl::flat_hash_set<Line*>> by_plugin_;
  // The waiting units by claim. Those of one line use different claims, so its first is of no use here.
  absl::flat_hash_map<Symbol, absl::flat_hash_set<QueuedUnit*>> by_claim_;
};

}  // namespace muster
