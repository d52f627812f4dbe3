#pragma once

#include <functional>
#include <vector>

#include "base/metrics.h"
#include "kube/trouble_log.h"
#include "kube/watch_machine.h"

namespace muster::kube {

// Drives a WatchMachine over a Transport for good, logs its trouble, and keeps pace with the consumer: it
// asks for a list's next page, or goes on with a watch, only while few events wait to be handled. Used on one
// loop.
class Watcher {
 public:
  using Deliver = std::function<void(Watcher&, std::vector<WatchEvent>)>;

  // Above this many unhandled events a watch is ended, to be resumed from the same place.
  static constexpr size_t kMaxUnhandled = 20000;
  // A request waits while more than a page and this many are unhandled, so a list keeps about two pages in
  // memory. The consumer may therefore put off telling of fewer.
  static constexpr size_t kUnhandledLeeway = 100;

  Watcher(EventLoop& loop, Transport& transport, WatchMachine machine, Deliver deliver);

  // The consumer has dealt with `count` delivered events.
  void Handled(size_t count);

 private:
  void Proceed();
  void Count(const WatchStep& step) const;
  void Apply(WatchStep& step);

  EventLoop& loop_;
  Transport& transport_;
  WatchMachine machine_;
  Deliver deliver_;
  metrics::Counter objects_;
  metrics::Counter lists_;
  metrics::Counter skipped_;
  metrics::Counter failures_;
  size_t unhandled_ = 0;
  bool held_back_ = false;
  TroubleLog trouble_;
  TimePoint skips_logged_again_;
  Timer timer_;
};

}  // namespace muster::kube
