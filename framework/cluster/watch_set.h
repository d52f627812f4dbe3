#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "proto/api_server.h"

namespace muster {

using WatchListener = std::function<void(const WatchEvent&)>;

// All that the scheduler watches. Listeners of one type and selector share a watch.
class WatchSet {
 public:
  // Before Start().
  void Add(const WatchSpec& spec, WatchListener listener);
  // `after_batch` runs after each delivery.
  void Start(ApiServer& api, std::function<void()> after_batch);

  // True when every watch has been listed and no required one is being listed again. An optional type that is
  // unavailable counts as listed.
  bool synced() const;

 private:
  struct Shared {
    WatchSpec spec;
    std::vector<WatchListener> listeners;
    bool synced = false;
  };

  static void Deliver(Shared& watch, const WatchEvent& event);

  std::deque<Shared> watches_;
  std::function<void()> after_batch_;
};

}  // namespace muster
