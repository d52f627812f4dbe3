#include "tests/simulation/jobs/scheduler_process.h"

#include <algorithm>

namespace muster::test::jobs {

SchedulerProcess::SchedulerProcess(const SchedulerConfig& config, Cluster& cluster, Dice& dice,
                                   std::function<void(const ApiRequest&)> on_send)
    : cluster_(cluster), dice_(dice), on_send_(std::move(on_send)), client_(cluster.server().Connect()) {
  EventLoop& loop = *this;
  ApiServer& api = *this;
  Scheduler::Options options{.seed = static_cast<uint64_t>(dice.Below(1000))};
  // These gangs are small, so only very short slices make their searches pause.
  if (options.seed % 2 == 0) options.steps_per_slice = options.seed;
  scheduler_ = std::make_unique<Scheduler>(config, options, loop, api);
  scheduler_->StartWatching([this] { scheduler_->StartScheduling(); });
}

SchedulerProcess::~SchedulerProcess() { tasks_.clear(); }

bool SchedulerProcess::Step() {
  if (dead()) return false;
  if (!tasks_.empty()) {
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    task();
  } else if (NextDeadline().value_or(TimePoint::max()) <= Now()) {
    RunTimers(Now());
  } else {
    return false;
  }
  if (doom_ && !doom_->counts_binds) --doom_->count;
  return true;
}

std::optional<Duration> SchedulerProcess::NextAction() const {
  const std::optional<TimePoint> deadline = NextDeadline();
  return deadline ? std::optional(cluster_.now() + (*deadline - Now())) : std::nullopt;
}

Duration SchedulerProcess::UpTo(Duration limit) { return limit * dice_.Below(5) / 4; }

void SchedulerProcess::Watch(WatchSpec spec, WatchHandler handler) {
  cluster_.Serve(*spec.type);
  // Some watches are always prompt, so that others stay behind them.
  Stream& stream = streams_.emplace_back(
      Stream{std::move(handler), dice_.Percent(50) ? cluster_.plan().max_watch_delay : Duration()});
  client_->Watch(std::move(spec), [this, &stream](std::vector<WatchEvent> events) {
    stream.last_arrival = std::max(stream.last_arrival, cluster_.now() + UpTo(stream.max_delay));
    cluster_.After(stream.last_arrival - cluster_.now(), [this, &stream, alive = std::weak_ptr(alive_),
                                                          events = std::move(events)]() mutable {
      if (!alive.expired())
        Post([&stream, batch = std::move(events)]() mutable { stream.handler(std::move(batch)); });
    });
  });
}

void SchedulerProcess::Send(ApiRequest request, ReplyHandler on_reply) {
  if (dead()) return;
  if (request.lane == Lane::kEvent) {
    Post([handler = std::move(on_reply)]() mutable { handler({.code = 201}); });
    return;
  }
  on_send_(request);
  if (doom_ && doom_->counts_binds && request.subresource == "binding") --doom_->count;
  last_request_arrival_ =
      std::max(last_request_arrival_, cluster_.now() + UpTo(cluster_.plan().max_request_delay));
  // A request that has left arrives even if the process has died.
  cluster_.After(last_request_arrival_ - cluster_.now(),
                 [this, &cluster = cluster_, alive = std::weak_ptr(alive_), sent = std::move(request),
                  handler = std::make_shared<ReplyHandler>(std::move(on_reply))] {
                   ApiReply reply = cluster.Execute(sent);
                   if (!sent.decode_reply) reply.object = nullptr;
                   if (!alive.expired()) Post([handler, answer = std::move(reply)] { (*handler)(answer); });
                 });
}

}  // namespace muster::test::jobs
