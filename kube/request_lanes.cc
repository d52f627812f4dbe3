#include "kube/request_lanes.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "kube/api_protocol.h"
#include "proto/codec/whole_object.h"

namespace muster::kube {
namespace {

constexpr Duration kNever = Duration::max();

const metrics::Gauges kQueuedRequests("muster_api_queued_requests", "Requests that wait in their lane.",
                                      {"lane"});
const metrics::Gauges kRequestsInFlight("muster_api_requests_in_flight",
                                        "Requests that have left their lane and are not done.", {"lane"});
const metrics::Histograms kLaneWait("muster_api_queue_duration_seconds",
                                    "How long a request waited for the rate limit and for room in its lane.",
                                    {"lane"}, metrics::Exponential(0.001, 4, 9));

std::string_view MethodOf(Verb verb) {
  switch (verb) {
    case Verb::kGet:
      return "GET";
    case Verb::kCreate:
      return "POST";
    case Verb::kUpdate:
      return "PUT";
    case Verb::kStrategicPatch:
    case Verb::kMergePatch:
    case Verb::kApply:
      return "PATCH";
    case Verb::kDelete:
      return "DELETE";
  }
  return "GET";
}

// The API server answers a protobuf body for a custom resource with 500, and not with 415.
bool IsBuiltIn(const ResourceType& type) {
  return type.group.ends_with(".k8s.io") || type.group.find('.') == std::string_view::npos;
}

ApiReply ReplyTo(const ApiRequest& request, const HttpResponse& response) {
  ApiReply reply{.code = response.code};
  if (!response.error.ok() || !reply.ok()) {
    ApiFailure failure = FailureOf(response);
    return {.code = failure.code, .reason = std::move(failure.reason), .message = std::move(failure.message)};
  }
  if (!request.decode_reply) return reply;
  const absl::StatusOr<Encoding> encoding = EncodingOfResponse(response);
  const ResourceType type = request.whole ? WholeTypeOf(*request.type) : *request.type;
  absl::StatusOr<Object> object =
      encoding.ok() ? DecodeObject(response.body, type, *encoding) : encoding.status();
  // The caller expects an object with a success, so a reply without one counts as no answer.
  if (!object.ok()) return {.message = Cat("cannot decode the reply: ", object.status().message())};
  reply.object = *std::move(object);
  return reply;
}

}  // namespace

void RequestLanes::RoundRobin::push(Job job) {
  const ApiRequest& request = job.request;
  const auto found = std::ranges::find_if(fifos_, [&](const Fifo& fifo) {
    return fifo.type == request.type && fifo.subresource == request.subresource;
  });
  Fifo& fifo = found != fifos_.end() ? *found : fifos_.emplace_back(request.type, request.subresource);
  if (job.was_sent) {
    fifo.jobs.push_front(std::move(job));
  } else {
    fifo.jobs.push_back(std::move(job));
  }
  ++size_;
}

void RequestLanes::RoundRobin::pop() {
  turn_ = NextTurn();
  fifos_[turn_].jobs.pop_front();
  --size_;
}

size_t RequestLanes::RoundRobin::NextTurn() const {
  size_t turn = (turn_ + 1) % fifos_.size();
  while (fifos_[turn].jobs.empty()) turn = (turn + 1) % fifos_.size();
  return turn;
}

RequestLanes::Queue::Queue(Lane lane, std::string_view name)
    : jobs(kMaxInFlight[static_cast<size_t>(lane)]),
      queued_gauge(kQueuedRequests.With({name})),
      in_flight_gauge(kRequestsInFlight.With({name})),
      wait(kLaneWait.With({name})) {}

void RequestLanes::Queue::Publish() {
  queued_gauge.Set(static_cast<double>(jobs.queued()));
  in_flight_gauge.Set(static_cast<double>(jobs.in_flight()));
}

RequestLanes::RequestLanes(EventLoop& loop, Transport& transport, const ClientOptions& options,
                           Encoding encoding, std::string accept)
    : loop_(loop),
      transport_(transport),
      encoding_(encoding),
      accept_(std::move(accept)),
      timeout_(options.timeouts.request),
      limit_(options.qps, options.burst, loop.Now()),
      event_limit_(limit_) {}

void RequestLanes::Send(ApiRequest request, Done done) {
  Enqueue({.request = std::move(request), .done = std::move(done)});
}

void RequestLanes::Enqueue(Job job) {
  job.queued_at = loop_.Now();
  Queue& queue = QueueOf(job.request.lane);
  const std::string ns = job.request.ns;
  queue.jobs.Push(ns, std::move(job));
  Pump();
}

Duration RequestLanes::ReadDelay() const {
  constexpr size_t kBusy = 16;
  constexpr Duration kMaxDelay = std::chrono::milliseconds(8);
  size_t in_flight = 0;
  for (const Queue& queue : queues_) in_flight += queue.jobs.in_flight();
  if (in_flight < kBusy) return Duration::zero();
  // Replies to events may wait longer, because no pod waits for them.
  const bool only_events = in_flight == queues_[static_cast<size_t>(Lane::kEvent)].jobs.in_flight();
  return std::min(usual_latency_ / (only_events ? 2 : 5), kMaxDelay);
}

void RequestLanes::Pump() {
  const TimePoint now = loop_.Now();
  while (CanStart(Lane::kLease)) StartNext(Lane::kLease);
  const Duration write_wait = PumpBindsAndStatus(now);
  const Duration wait = std::min(write_wait, PumpEvents(now));
  for (Queue& queue : queues_) queue.Publish();
  if (wait == kNever || (pump_timer_.pending() && pump_due_ <= now + wait)) return;
  pump_due_ = now + wait;
  pump_timer_ = loop_.After(wait, [this] { Pump(); });
}

Duration RequestLanes::PumpBindsAndStatus(TimePoint now) {
  while (CanStart(Lane::kBind) || CanStart(Lane::kStatus)) {
    if (const Duration wait = limit_.Take(now); wait > Duration::zero()) return wait;
    const bool status =
        CanStart(Lane::kStatus) && (!CanStart(Lane::kBind) || binds_since_status_ >= kBindsPerStatus);
    binds_since_status_ = !status && CanStart(Lane::kStatus) ? binds_since_status_ + 1 : 0;
    StartNext(status ? Lane::kStatus : Lane::kBind);
  }
  return kNever;
}

Duration RequestLanes::PumpEvents(TimePoint now) {
  while (CanStart(Lane::kEvent)) {
    if (QueueOf(Lane::kBind).jobs.queued() > 0 && now < next_event_) return next_event_ - now;
    if (const Duration wait = event_limit_.Take(now); wait > Duration::zero()) return wait;
    next_event_ = now + kEventIntervalUnderLoad;
    StartNext(Lane::kEvent);
  }
  return kNever;
}

void RequestLanes::StartNext(Lane lane) {
  Queue& queue = QueueOf(lane);
  Job job = queue.jobs.Start();
  job.was_sent = true;
  queue.wait.Observe(loop_.Now() - job.queued_at);
  HttpRequest request = Encode(job);
  transport_.Start(std::move(request), nullptr,
                   [this, job = std::move(job), sent = loop_.Now()](const HttpResponse& response) mutable {
                     usual_latency_ += (loop_.Now() - sent - usual_latency_) / 16;
                     OnResponse(std::move(job), response);
                   });
}

HttpRequest RequestLanes::Encode(Job& job) const {
  const ApiRequest& api = job.request;
  HttpRequest http{.method = MethodOf(api.verb),
                   .target = ResourcePath(*api.type, api.ns, api.name, api.subresource),
                   .accept = accept_,
                   .timeout = timeout_};
  // A Lease renewal that outlasts this timeout is useless, and would hold a place that the next one needs.
  if (api.lane == Lane::kLease) http.timeout = std::min<Duration>(timeout_, std::chrono::seconds(10));
  if (api.whole) http.accept = MediaType(Encoding::kJson);
  job.encoding = Encoding::kJson;
  if (api.verb == Verb::kStrategicPatch || api.verb == Verb::kMergePatch) {
    http.content_type = api.verb == Verb::kMergePatch ? "application/merge-patch+json"
                                                      : "application/strategic-merge-patch+json";
    http.body = api.patch;
  } else if (api.verb == Verb::kApply) {
    http.target += "?fieldManager=muster&force=true";
    http.content_type = "application/apply-patch+yaml";
    http.body = api.patch;
  } else if (api.body != nullptr) {
    if (IsBuiltIn(*api.type) && !json_only_.contains(api.type)) job.encoding = encoding_;
    http.content_type = MediaType(job.encoding);
    http.body = EncodeObject(*api.body, api.body_type != nullptr ? *api.body_type : *api.type, job.encoding);
  }
  return http;
}

void RequestLanes::OnResponse(Job job, const HttpResponse& response) {
  constexpr std::chrono::seconds kMaxRetryAfter(60);
  if (response.code == 415 && job.encoding == Encoding::kProtobuf) {
    json_only_.insert(job.request.type);
    Retry(std::move(job), Duration::zero());
    return;
  }
  if ((response.code == 429 || response.code >= 500) && response.retry_after &&
      *response.retry_after <= kMaxRetryAfter && job.retries < kMaxRetries) {
    ++job.retries;
    Retry(std::move(job), *response.retry_after);
    return;
  }
  QueueOf(job.request.lane).jobs.Finish(job.request.ns);
  job.done(ReplyTo(job.request, response));
  Pump();
}

void RequestLanes::Retry(Job job, Duration wait) {
  const auto timer = retry_timers_.emplace(retry_timers_.end());
  *timer = loop_.After(wait, [this, timer, job = std::move(job)]() mutable {
    retry_timers_.erase(timer);
    QueueOf(job.request.lane).jobs.Finish(job.request.ns);
    Enqueue(std::move(job));
  });
}

}  // namespace muster::kube
