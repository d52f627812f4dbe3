#include "kube/watcher.h"

#include <utility>

#include "base/log.h"

namespace muster::kube {
namespace {

const metrics::Counters kWatchedObjects("muster_watch_events_total",
                                        "Objects and deletions that lists and watches delivered.",
                                        {"resource"});
const metrics::Counters kWatchLists("muster_watch_lists_total", "Complete lists. One at the start is normal.",
                                    {"resource"});
const metrics::Counters kSkippedObjects("muster_watch_skipped_objects_total",
                                        "Objects that were left out because they cannot be decoded.",
                                        {"resource"});
const metrics::Counters kWatchFailures("muster_watch_failures_total",
                                       "Lists and watches that the server refused, failed or let time out.",
                                       {"resource"});

}  // namespace

Watcher::Watcher(EventLoop& loop, Transport& transport, WatchMachine machine, Deliver deliver, Owner& owner)
    : loop_(loop),
      transport_(transport),
      machine_(std::move(machine)),
      deliver_(std::move(deliver)),
      owner_(owner),
      objects_(kWatchedObjects.With({machine_.spec().type->plural})),
      lists_(kWatchLists.With({machine_.spec().type->plural})),
      skipped_(kSkippedObjects.With({machine_.spec().type->plural})),
      failures_(kWatchFailures.With({machine_.spec().type->plural})) {}

void Watcher::Start() {
  if (activity_ == Activity::kStandingBy) Proceed();
}

void Watcher::StandBy(const ResourceType& newer) {
  Halt(Activity::kStandingBy);
  WatchStep step = machine_.StandBy(newer);
  Apply(step);
}

void Watcher::Recheck() {
  if (parked()) Proceed();
}

void Watcher::Rediscover() {
  if (parked()) machine_.Rediscover();
  Recheck();
}

void Watcher::Reconnect() {
  if (const std::shared_ptr<RequestHandle> request = request_; request && watching()) request->cancel();
}

void Watcher::Handled(size_t count) {
  unhandled_ -= count;
  if (activity_ == Activity::kHeldBack) Proceed();
  if (request_ && !ConsumerIsBehind() && std::exchange(request_->held_back, false)) request_->resume();
}

bool Watcher::ConsumerIsBehind() const { return unhandled_ > machine_.page_size() + kUnhandledLeeway; }

void Watcher::Proceed() {
  if (ConsumerIsBehind()) {
    Halt(Activity::kHeldBack);
    return;
  }
  activity_ = Activity::kRunning;
  if (spec().optional && !machine_.given_up() && !give_up_timer_.pending())
    give_up_timer_ = loop_.After(machine_.timeouts().optional_type, [this] { OnGiveUpTimer(); });
  BodyHandler on_body;
  AwaitMoreOfList();
  if (machine_.streaming()) {
    on_body = [this](const HttpResponse& head, std::string_view bytes) {
      AwaitMoreOfList();
      WatchStep step = machine_.OnBody(head, bytes);
      Apply(step);
      // A streamed list cannot be taken up again, so it is held back where a watch would be ended.
      if (request_ && machine_.streaming_list()) request_->held_back = ConsumerIsBehind();
      return !step.stop_reading && (unhandled_ <= kMaxUnhandled || machine_.streaming_list());
    };
  }
  HttpRequest request = machine_.NextRequest(transport_.NoticesDeadConnections());
  request.handle = request_ = std::make_shared<RequestHandle>();
  sent_ = loop_.Now();
  transport_.Start(std::move(request), std::move(on_body),
                   [this, own = request_](const HttpResponse& response) {
                     if (own == request_) OnResponse(response);
                   });
}

void Watcher::AwaitMoreOfList() {
  // A server waits up to 3 s for its cache to catch up before it sends the first object.
  constexpr Duration kMaxSilence = std::chrono::seconds(5);
  if (!machine_.streaming_list()) return;
  timer_ = loop_.After(kMaxSilence, [this] {
    if (const std::shared_ptr<RequestHandle> request = request_) request->cancel();
  });
}

void Watcher::OnResponse(const HttpResponse& response) {
  request_ = nullptr;
  if (watching() && absl::IsDeadlineExceeded(response.error)) owner_.OnStreamWentSilent();
  WatchStep step = machine_.OnResponse(response, loop_.Now() - sent_);
  if (!spec().optional && step.wait > Duration::zero()) owner_.OnRequiredWatchFailed();
  if (step.park) {
    Halt(Activity::kParked);
  } else {
    timer_ = loop_.After(step.wait, [this] { Proceed(); });
  }
  Apply(step);
}

void Watcher::OnGiveUpTimer() {
  constexpr Duration kSettleTime = std::chrono::seconds(1);
  // A watch that works may have nothing to say, and one that does not may begin with a 200.
  const bool is_open = request_ && watching();
  const bool is_young = is_open && loop_.Now() - sent_ < kSettleTime;
  if (is_open && !is_young && request_->code == 200) return;
  if (is_young || !owner_.ServerIsHealthy()) {
    give_up_timer_ = loop_.After(kSettleTime, [this] { OnGiveUpTimer(); });
    return;
  }
  Halt(Activity::kParked);
  WatchStep step = machine_.GiveUp();
  log::Warning("Going on without a resource that keeps failing; pods that need it wait",
               {{"resource", spec().type->plural}, {"apiVersion", spec().type->ApiVersion()}});
  Apply(step);
}

void Watcher::Halt(Activity activity) {
  activity_ = activity;
  timer_.Cancel();
  give_up_timer_.Cancel();
  if (const std::shared_ptr<RequestHandle> request = std::exchange(request_, nullptr)) request->cancel();
}

void Watcher::Count(const WatchStep& step) const {
  for (const WatchEvent& event : step.events) {
    if (event.object != nullptr) objects_.Add();
    if (event.type == WatchEvent::Type::kListEnd) lists_.Add();
  }
  skipped_.Add(static_cast<double>(step.skipped.size()));
  if (!step.problem.empty()) failures_.Add();
}

void Watcher::Apply(WatchStep& step) {
  Count(step);
  if (step.succeeded || step.progressed) give_up_timer_.Cancel();
  if (const Availability before = std::exchange(reported_, availability()); before != availability())
    owner_.OnAvailabilityChanged(before, availability());
  const std::string_view resource = machine_.spec().type->plural;
  if (!step.skipped.empty() && loop_.Now() >= skips_logged_again_) {
    skips_logged_again_ = loop_.Now() + std::chrono::seconds(1);
    log::Warning("Skipped objects that cannot be decoded",
                 {{"resource", resource}, {"count", step.skipped.size()}, {"first", step.skipped.front()}});
  }
  if (!step.problem.empty() && error_filter_.ShouldLog(step.problem)) {
    if (step.forbidden) {
      log::Error("Not allowed to list and watch; check the credentials and their RBAC role",
                 {{"resource", resource}, {"error", step.problem}});
    } else {
      log::Warning("Cannot list and watch; retrying", {{"resource", resource}, {"error", step.problem}});
    }
  }
  if (step.succeeded && error_filter_.Recovered()) log::Info("Watching again", {{"resource", resource}});
  if (step.events.empty()) return;
  unhandled_ += step.events.size();
  deliver_(*this, std::move(step.events));
}

}  // namespace muster::kube
