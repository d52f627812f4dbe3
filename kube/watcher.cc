#include "kube/watcher.h"

#include <utility>

#include "base/log.h"

namespace muster::kube {

Watcher::Watcher(EventLoop& loop, Transport& transport, WatchMachine machine, Deliver deliver)
    : loop_(loop), transport_(transport), machine_(std::move(machine)), deliver_(std::move(deliver)) {
  Proceed();
}

void Watcher::Handled(size_t count) {
  unhandled_ -= count;
  if (held_back_) Proceed();
}

void Watcher::Proceed() {
  held_back_ = unhandled_ > kMaxUnhandledToProceed;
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

void Watcher::Apply(WatchStep& step) {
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
