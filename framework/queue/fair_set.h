#pragma once

#include <algorithm>
#include <set>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "framework/plugin/queue_order.h"

namespace muster {

// A set of items in queue order, which changes whenever queues or users change places. Only the items of one
// user are kept sorted, and the first of all is found on demand. `UnitOf` gives an item's unit, which must
// not change while the item is in the set.
template <typename T, typename UnitOf>
class FairSet {
 public:
  // `version` is QuotaSlot::order_version. One search finds the first `look_ahead` items.
  FairSet(QueueOrder order, const uint64_t& version, size_t look_ahead)
      : before_{order}, version_(&version), look_ahead_(look_ahead) {}

  bool empty() const { return size_ == 0; }
  size_t size() const { return size_; }

  void Insert(T* item) {
    Lane& lane = lanes_.try_emplace(TurnOf(item), Lane{std::set<T*, Before>(before_)}).first->second;
    if (!lane.items.insert(item).second) return;
    ++size_;
    NoteHead(lane);
    if (front_version_ != *version_) front_.clear();
    if (!front_.empty() && before_(item, front_.back())) AddToFront(item);
  }

  void Erase(T* item) {
    const auto lane = lanes_.find(TurnOf(item));
    if (lane == lanes_.end() || lane->second.items.erase(item) == 0) return;
    --size_;
    std::erase(front_, item);
    if (lane->second.items.empty()) {
      lanes_.erase(lane);
    } else {
      NoteHead(lane->second);
    }
  }

  // The set must not be empty.
  T* First() const {
    if (lanes_.size() == 1) return *lanes_.begin()->second.items.begin();
    if (front_.empty() || front_version_ != *version_) FindFront();
    return front_.front();
  }

  // Returns the first `count` items, in order. `count` is at most `look_ahead`.
  std::vector<T*> Front(size_t count) const {
    count = std::min(count, size_);
    if (count == 0) return {};
    if (lanes_.size() == 1) {
      const auto first = lanes_.begin()->second.items.begin();
      return {first, std::next(first, static_cast<ptrdiff_t>(count))};
    }
    if (front_.size() < count || front_version_ != *version_) FindFront();
    return {front_.begin(), front_.begin() + static_cast<ptrdiff_t>(count)};
  }

  // Visits every item, in no particular order.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (const auto& [turn, lane] : lanes_) std::ranges::for_each(lane.items, visit);
  }

 private:
  struct Before {
    bool operator()(const T* a, const T* b) const { return order(UnitOf()(a), UnitOf()(b)); }

    QueueOrder order;
  };

  struct Lane {
    std::set<T*, Before> items;
    QueueOrder::Rank::Tier tier{};  // That of the first item.
  };

  static const FairTurn* TurnOf(const T* item) {
    const Unit& unit = UnitOf()(item);
    return unit.entry ? unit.entry->turn.get() : nullptr;
  }

  static void NoteHead(Lane& lane) { lane.tier = QueueOrder::RankOf(UnitOf()(*lane.items.begin())).tier; }

  void AddToFront(T* item) const {
    front_.insert(std::ranges::upper_bound(front_, item, before_), item);
    if (front_.size() > look_ahead_) front_.pop_back();
  }

  void FindFront() const {
    // Most lanes are ruled out by their queue's place alone, without a look at any unit.
    std::vector<std::pair<std::pair<QueueOrder::Rank::Tier, uint32_t>, const Lane*>> heads;
    heads.reserve(lanes_.size());
    for (const auto& [turn, lane] : lanes_)
      heads.push_back({{lane.tier, turn != nullptr ? turn->queue : 0}, &lane});
    const auto last = heads.begin() + static_cast<ptrdiff_t>(std::min(look_ahead_, heads.size()) - 1);
    std::ranges::nth_element(heads, last, {}, [](const auto& head) { return head.first; });
    const auto bound = last->first;

    front_.clear();
    front_version_ = *version_;
    for (const auto& [place, lane] : heads) {
      if (place > bound) continue;
      for (T* item : lane->items) {
        if (front_.size() == look_ahead_ && !before_(item, front_.back())) break;
        AddToFront(item);
      }
    }
  }

  Before before_;
  const uint64_t* version_;
  size_t look_ahead_;
  size_t size_ = 0;
  absl::flat_hash_map<const FairTurn*, Lane> lanes_;
  // The first few items, in order.
  mutable std::vector<T*> front_;
  mutable uint64_t front_version_ = 0;
};

}  // namespace muster
