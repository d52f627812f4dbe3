#pragma once

#include <compare>
#include <memory>

#include "framework/plugin/queue_points.h"

namespace muster {

// The lowest priority of the classes system-cluster-critical and system-node-critical.
inline constexpr int32_t kSystemCriticalPriority = 2'000'000'000;

// Where one user of one queue stands in the fair order. Lower numbers go first.
struct FairTurn {
  uint32_t queue = 0;
  uint32_t user = 0;
};

// What the Queues plugin has noted of a unit. It derives from this.
struct QueueEntry {
  std::shared_ptr<const FairTurn> turn;
};

// Returns whether the unit's priority counts against every queue, as the cluster cannot do without it.
inline bool CrossesQueues(const Unit& unit) {
  return unit.queue.empty() && unit.priority >= kSystemCriticalPriority;
}

// Returns whether priority decides between a unit and the pods or holds of a queue, which is empty for none.
inline bool PriorityApplies(const Unit& unit, const Symbol& queue) {
  return queue.empty() || queue == unit.queue || CrossesQueues(unit);
}

// Returns whether only their turns in the fair order can put one of the two before the other.
inline bool GoByTurns(const Unit& a, const Unit& b) {
  if (CrossesQueues(a) || CrossesQueues(b) || a.half_bound() || b.half_bound()) return false;
  return a.queue != b.queue || (!a.queue.empty() && a.priority == b.priority);
}

// The order in which units get their turn. With queues it is the fair order, then priority, then the users'
// turns. The rest is up to the QueueSort plugin, and among equals to arrival. The queue, reservations and
// explanations all ask this class.
class QueueOrder {
 public:
  // The part of the order that queues decide.
  struct Rank {
    enum class Tier : uint8_t { kCritical, kHalfBound, kOrdinary };

    auto operator<=>(const Rank&) const = default;

    Tier tier = Tier::kOrdinary;
    uint32_t queue = 0;
    int64_t negated_priority = 0;
    uint32_t user = 0;
  };

  explicit QueueOrder(const QueueSortPlugin& sort) : sort_(&sort) {}

  // Returns whether `a` goes before `b`.
  bool operator()(const Unit& a, const Unit& b) const {
    return a.entry || b.entry ? Before(a, RankOf(a), b, RankOf(b)) : SortsBefore(a, b);
  }

  // Does the same with ranks that were taken earlier.
  bool Before(const Unit& a, const Rank& rank_of_a, const Unit& b, const Rank& rank_of_b) const {
    return rank_of_a != rank_of_b ? rank_of_a < rank_of_b : SortsBefore(a, b);
  }

  static Rank RankOf(const Unit& unit) {
    using enum Rank::Tier;
    if (!unit.entry) return {};
    const FairTurn& place = *unit.entry->turn;
    if (unit.queue.empty()) return {CrossesQueues(unit) ? kCritical : kOrdinary, place.queue};
    return {unit.half_bound() ? kHalfBound : kOrdinary, place.queue, -int64_t{unit.priority}, place.user};
  }

 private:
  bool SortsBefore(const Unit& a, const Unit& b) const {
    return sort_->Less(a, b) || (!sort_->Less(b, a) && a.arrival < b.arrival);
  }

  const QueueSortPlugin* sort_;
};

}  // namespace muster
