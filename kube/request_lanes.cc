#include "kube/request_lanes.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "kube/api_protocol.h"
#include "proto/whole_object.h"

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
      return "PATCH";
    case Verb::kDelete:
      return "DELETE";
  }
  return "GET";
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
  // A success promises an object, so without one this is no answer.
  if (!object.ok()) return {.message = Cat("cannot decode the reply: ", object.status().message())};
  reply.object = *std::move(object);
  return reply;
}

}  // namespace

std::deque<RequestLanes::Job>& RequestLanes::Lines::JoinLine(const ApiRequest& request) {
  ++size_;
  for (Line& line : lines_) {
    if (line.type == request.type && line.subresource == request.subresource) return line.jobs;
  }
  return lines_.emplace_back(request.type, request.subresource).jobs;
}

RequestLanes::Job RequestLanes::Lines::Take() {
  turn_ = (turn_ + 1) % lines_.size();
  while (lines_[turn_].jobs.empty()) turn_ = (turn_ + 1) % lines_.size();
  std::deque<Job>& line = lines_[turn_].jobs;
  Job job = std::move(line.front());
  line.pop_front();
  --size_;
  return job;
}

RequestLanes::Queue::Queue(std::string_view lane)
    : queued_gauge(kQueuedRequests.With({lane})),
      in_flight_gauge(kRequestsInFlight.With({lane})),
      wait(kLaneWait.With({lane})) {}

void RequestLanes::Queue::Publish() {
  queued_gauge.Set(static_cast<double>(jobs.size()));
  in_flight_gauge.Set(in_flight);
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
  QueueOf(request.lane)
      .jobs.PushBack({.request = std::move(request), .done = std::move(done), .queued_at = loop_.Now()});
  Pump();
}

Duration RequestLanes::Slack() const {
  constexpr int kBusy = 16;
  constexpr Duration kLongest = std::chrono::milliseconds(8);
  int in_flight = 0;
  for (const Queue& queue : queues_) in_flight += queue.in_flight;
  if (in_flight < kBusy) return Duration::zero();
  // Nobody waits for an event.
  const bool only_events = in_flight == queues_[static_cast<size_t>(Lane::kEvent)].in_flight;
  return std::min(usual_latency_ / (only_events ? 2 : 5), kLongest);
}

bool RequestLanes::CanStart(Lane lane) {
  const Queue& queue = QueueOf(lane);
  return !queue.jobs.empty() && queue.in_flight < kMaxInFlight[static_cast<size_t>(lane)];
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
    if (!QueueOf(Lane::kBind).jobs.empty() && now < next_trickle_) return next_trickle_ - now;
    if (const Duration wait = event_limit_.Take(now); wait > Duration::zero()) return wait;
    next_trickle_ = now + kEventTrickle;
    StartNext(Lane::kEvent);
  }
  return kNever;
}

void RequestLanes::StartNext(Lane lane) {
  Queue& queue = QueueOf(lane);
  Job job = queue.jobs.Take();
  ++queue.in_flight;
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
  // A renewal that takes longer is useless, and would hold a place that the next one needs.
  if (api.lane == Lane::kLease) http.timeout = std::min<Duration>(timeout_, std::chrono::seconds(10));
  if (api.whole) http.accept = MediaType(Encoding::kJson);
  job.encoding = Encoding::kJson;
  if (api.verb == Verb::kStrategicPatch || api.verb == Verb::kMergePatch) {
    http.content_type = api.verb == Verb::kMergePatch ? "application/merge-patch+json"
                                                      : "application/strategic-merge-patch+json";
    http.body = api.patch;
  } else if (api.body != nullptr) {
    if (!json_only_.contains(api.type)) job.encoding = encoding_;
    http.content_type = MediaType(job.encoding);
    http.body = EncodeObject(*api.body, api.body_type != nullptr ? *api.body_type : *api.type, job.encoding);
  }
  return http;
}

void RequestLanes::OnResponse(Job job, const HttpResponse& response) {
  constexpr std::chrono::seconds kLongestWait(60);
  if (response.code == 415 && job.encoding == Encoding::kProtobuf) {
    json_only_.insert(job.request.type);
    Repeat(std::move(job), Duration::zero());
    return;
  }
  if ((response.code == 429 || response.code >= 500) && response.retry_after &&
      *response.retry_after <= kLongestWait && job.repeats < kMaxRepeats) {
    ++job.repeats;
    Repeat(std::move(job), *response.retry_after);
    return;
  }
  --QueueOf(job.request.lane).in_flight;
  job.done(ReplyTo(job.request, response));
  Pump();
}

void RequestLanes::Repeat(Job job, Duration wait) {
  const auto timer = repeat_timers_.emplace(repeat_timers_.end());
  *timer = loop_.After(wait, [this, timer, job = std::move(job)]() mutable {
    repeat_timers_.erase(timer);
    Queue& queue = QueueOf(job.request.lane);
    --queue.in_flight;
    job.queued_at = loop_.Now();
    queue.jobs.PushFront(std::move(job));
    Pump();
  });
}

}  // namespace muster::kube
