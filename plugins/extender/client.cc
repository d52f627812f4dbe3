#include "plugins/extender/client.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"

namespace muster::extender {

Client::Client(ExtenderConfig config, std::shared_ptr<Webhook> webhook, const EventLoop& clock)
    : config_(std::move(config)),
      webhook_(std::move(webhook)),
      clock_(clock),
      managed_(config_.managed_resources.begin(), config_.managed_resources.end()) {}

bool Client::InterestedIn(const Pod& pod) const {
  return managed_.empty() || std::ranges::any_of(managed_, [&](const Symbol& resource) {
           return AmountOf(pod.spec.requests.amounts, resource) > 0;
         });
}

void Client::NoteIgnored(const absl::Status& failure) {
  if (clock_.Now() < quiet_until_) return;
  quiet_until_ = clock_.Now() + std::chrono::seconds(30);
  log::Warning("Going on without an extender's answer",
               {{"extender", config_.url_prefix}, {"error", FromAbsl(failure.message())}});
}

absl::Status Client::FailureOf(const std::string& verb, const WebhookOutcome& outcome) const {
  const std::string call = Cat("failed ", verb, " with extender at URL ", config_.url_prefix, "/", verb);
  if (outcome.error.ok()) return absl::UnknownError(Cat(call, ", code ", outcome.code));
  const bool in_doubt = outcome.code == 0 && !outcome.unsent;
  return {in_doubt ? absl::StatusCode::kUnavailable : absl::StatusCode::kUnknown,
          Cat(call, ": ", outcome.error.message())};
}

}  // namespace muster::extender
