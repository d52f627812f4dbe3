#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "base/metrics.h"
#include "kube/net/error_log_filter.h"
#include "kube/watch_machine.h"

namespace muster::kube {

// Drives a WatchMachine over a Transport for good, logs its trouble, and keeps pace with the consumer: it
// asks for a list's next page, or goes on with a watch, only while few events wait to be handled. Used on one
// loop.
class Watcher {
 public:
  using Deliver = std::function<void(Watcher&, std::vector<WatchEvent>)>;

  // The owner knows the other watches of the client. It must call no Watcher from inside these calls.
  class Owner {
   public:
    virtual ~Owner() = default;
    virtual void OnAvailabilityChanged(Availability before, Availability after) = 0;
    virtual void OnRequiredWatchFailed() = 0;
    // A watch has outlived the time at which the server was to end it.
    virtual void OnStreamWentSilent() = 0;
    // Whether a failure of an optional type can be blamed on that type.
    virtual bool ServerIsHealthy() const = 0;
  };

  // Above this many unhandled events a watch is ended, to be resumed from the same place.
  static constexpr size_t kMaxUnhandled = 20000;
  // A request waits while more than a page and this many are unhandled, so a list keeps about two pages in
  // memory. The consumer may therefore put off acknowledging fewer than this.
  static constexpr size_t kUnhandledLeeway = 100;

  // A new watcher sends nothing until Start().
  Watcher(EventLoop& loop, Transport& transport, WatchMachine machine, Deliver deliver, Owner& owner);

  // Begins to watch, if the watcher is new or stands by for a newer version.
  void Start();
  // Ends the request under way, and reports that the objects are watched in a `newer` version.
  void StandBy(const ResourceType& newer);
  // These ask for a type again, and do nothing unless it is parked. The second begins at discovery.
  void Recheck();
  void Rediscover();
  // Ends an open watch, which then resumes from the same place.
  void Reconnect();

  // The consumer has dealt with `count` delivered events.
  void Handled(size_t count);

  const WatchSpec& spec() const { return machine_.spec(); }
  Availability availability() const { return machine_.availability(); }
  bool watching() const { return machine_.watching(); }
  // The type is unavailable, and no request is made until one is asked for.
  bool parked() const { return activity_ == Activity::kParked; }

 private:
  enum class Activity : uint8_t { kStandingBy, kRunning, kHeldBack, kParked };

  bool ConsumerIsBehind() const;
  void Proceed();
  void OnResponse(const HttpResponse& response);
  // Ends a streamed list if nothing more of it comes soon, as from a server that ignores the request for one.
  void AwaitMoreOfList();
  void OnGiveUpTimer();
  void Halt(Activity activity);
  void Count(const WatchStep& step) const;
  void Apply(WatchStep& step);

  EventLoop& loop_;
  Transport& transport_;
  WatchMachine machine_;
  Deliver deliver_;
  Owner& owner_;
  metrics::Counter objects_;
  metrics::Counter lists_;
  metrics::Counter skipped_;
  metrics::Counter failures_;
  size_t unhandled_ = 0;
  Activity activity_ = Activity::kStandingBy;
  Availability reported_ = Availability::kUnknown;
  std::shared_ptr<RequestHandle> request_;  // The request under way, if any.
  TimePoint sent_;
  ErrorLogFilter error_filter_;
  TimePoint skips_logged_again_;
  Timer timer_;
  Timer give_up_timer_;  // Runs while an optional type has shown no sign of working.
};

}  // namespace muster::kube
