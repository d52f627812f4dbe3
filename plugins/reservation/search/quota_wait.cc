#include "plugins/reservation/search/quota_wait.h"

#include <algorithm>

#include "framework/cluster/trial.h"

namespace muster::reservation {
namespace {

class QuotaWalk {
 public:
  QuotaWalk(QuotaCheck& quota, const EndIndex& ends, WhatIf& what_if)
      : quota_(quota), ends_(ends), what_if_(what_if) {}

  void Book(const Booking& booking) {
    for (const auto& [pod, name] : booking.pods) {
      const std::optional<NodeId> node = what_if_.cluster().Find(name);
      if (!node) continue;
      what_if_.trial().AddPod(pod, *node);
      booked_.push_back({booking.end, pod.get(), *node});
    }
  }

  QuotaWait Run(int64_t now, absl::FunctionRef<bool(const Pod&)> stays) {
    std::ranges::sort(booked_, std::greater(),
                      [](const Booked& each) { return std::pair(each.end, each.node); });
    time_ = now;
    // A wider limit may be in the way once a narrower one is not, and other pods count toward that.
    bool fits = quota_.Check().passed();
    for (size_t before = SIZE_MAX; !fits && before != wait_.leavers.size();) {
      before = wait_.leavers.size();
      fits = Walk(stays);
    }
    if (fits || EndBookingsBefore(INT64_MAX)) wait_.until = time_;
    return std::move(wait_);
  }

 private:
  struct Booked {
    int64_t end = 0;
    const Pod* pod = nullptr;
    NodeId node{};
  };

  // These three return whether the unit is within its quota afterwards.
  bool End(const Pod& pod, NodeId node, int64_t at) {
    constexpr uint64_t kStepsPerCheck = 50;
    wait_.steps += kStepsPerCheck;
    what_if_.trial().RemovePod(pod, node);
    time_ = std::max(time_, at);
    return quota_.Check().passed();
  }

  bool EndBookingsBefore(int64_t time) {
    for (; !booked_.empty() && booked_.back().end < time; booked_.pop_back()) {
      if (End(*booked_.back().pod, booked_.back().node, booked_.back().end)) return true;
    }
    return false;
  }

  bool Walk(absl::FunctionRef<bool(const Pod&)> stays) {
    for (const EndIndex::Event& event : ends_.events()) {
      if (EndBookingsBefore(event.at)) return true;
      wait_.steps += 2;
      for (const EndIndex::Entry& entry : ends_.At(event)) {
        // A pod that this has ended is charged no more.
        if (!quota_.Relieves(*entry.pod) || stays(*entry.pod)) continue;
        wait_.leavers.emplace_back(&entry, event.node);
        if (End(*ends_.CurrentOf(entry, event.node), event.node, event.at)) return true;
      }
    }
    return false;
  }

  QuotaCheck& quota_;
  const EndIndex& ends_;
  WhatIf& what_if_;
  std::vector<Booked> booked_;  // The first to end comes last.
  int64_t time_ = 0;
  QuotaWait wait_;
};

}  // namespace

QuotaWait AwaitQuota(QuotaCheck& quota, const EndIndex& ends, std::span<const Booking* const> bookings,
                     int64_t now, absl::FunctionRef<bool(const Pod&)> stays, WhatIf& what_if) {
  const size_t start = what_if.trial().Checkpoint();
  QuotaWalk walk(quota, ends, what_if);
  for (const Booking* booking : bookings) {
    if (quota.SharesQuotaWith(booking->queue)) walk.Book(*booking);
  }
  QuotaWait wait = walk.Run(now, stays);
  what_if.trial().RollBackTo(start);
  return wait;
}

}  // namespace muster::reservation
