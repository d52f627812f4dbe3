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

Watcher::Watcher(EventLoop& loop, Transport& transport, WatchMachine machine, Deliver deliver)
    : loop_(loop),
      transport_(transport),
      machine_(std::move(machine)),
      deliver_(std::move(deliver)),
      objects_(kWatchedObjects.With({machine_.spec().type->plural})),
      lists_(kWatchLists.With({machine_.spec().type->plural})),
      skipped_(kSkippedObjects.With({machine_.spec().type->plural})),
      failures_(kWatchFailures.With({machine_.spec().type->plural})) {
  Proceed();
}

void Watcher::Handled(size_t count) {
  unhandled_ -= count;
  if (held_back_) Proceed();
}

void Watcher::Proceed() {
  held_back_ = unhandled_ > machine_.page_size() + kUnhandledLeeway;
  if (held_back_) return;
  BodyHandler on_body;
  if (machine_.streaming()) {
    on_body = [this](const HttpResponse& head, std::string_view bytes) {
      WatchStep step = machine_.OnBody(head, bytes);
      Apply(step);
      return !step.stop_reading && unhandled_ <= kMaxUnhandled;
    };
  }
  transport_.Start(machine_.NextRequest(transport_.NoticesDeadConnections()), std::move(on_body),
                   [this, sent = loop_.Now()](const HttpResponse& response) {
                     WatchStep step = machine_.OnResponse(response, loop_.Now() - sent);
                     Apply(step);
                     timer_ = loop_.After(step.wait, [this] { Proceed(); });
                   });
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
  const std::string_view resource = machine_.spec().type->plural;
  if (!step.skipped.empty() && loop_.Now() >= skips_logged_again_) {
    skips_logged_again_ = loop_.Now() + std::chrono::seconds(1);
    log::Warning("Skipped objects that cannot be decoded",
                 {{"resource", resource}, {"count", step.skipped.size()}, {"first", step.skipped.front()}});
  }
  if (!step.problem.empty() && trouble_.IsNews(step.problem)) {
    if (step.forbidden) {
      log::Error("Not allowed to list and watch; check the credentials and their RBAC role",
                 {{"resource", resource}, {"error", step.problem}});
    } else {
      log::Warning("Cannot list and watch; retrying", {{"resource", resource}, {"error", step.problem}});
    }
  }
  if (step.succeeded && trouble_.Recovered()) log::Info("Watching again", {{"resource", resource}});
  if (step.events.empty()) return;
  unhandled_ += step.events.size();
  deliver_(*this, std::move(step.events));
}

}  // namespace muster::kube
