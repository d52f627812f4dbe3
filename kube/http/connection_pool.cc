#include "kube/http/connection_pool.h"

#include <algorithm>
#include <utility>

#include <absl/strings/ascii.h>

#include "base/log.h"
#include "base/text.h"

namespace muster::kube {

ConnectionPool::ConnectionPool(IoLoop& loop, Route route, std::unique_ptr<Credentials> credentials,
                               ClientTimeouts timeouts, std::string role, bool offer_http2)
    : loop_(loop),
      route_(std::move(route)),
      role_(std::move(role)),
      timeouts_(timeouts),
      credentials_(std::move(credentials)),
      offer_http2_(offer_http2 && route_.encrypted()) {
  credentials_->OnPluginDone([this](const absl::Status& outcome) {
    if (outcome.ok()) {
      OnConnectionChanged();
      return;
    }
    if (error_filter_.ShouldLog(FromAbsl(outcome.message()))) {
      log::Error("Cannot get credentials; retrying", {{"error", FromAbsl(outcome.message())}});
    }
    if (!credentials_->Usable()) FailWaiting(outcome);
  });
}

void ConnectionPool::Start(HttpRequest request, BodyHandler on_body, ResponseHandler on_response) {
  const Duration timeout = request.timeout;
  auto exchange = std::make_shared<Exchange>(std::move(request), std::move(on_body),
                                             [this, on_response = std::move(on_response)](
                                                 const Exchange& done, const HttpResponse& response) mutable {
                                               OnResponse(response, done.preamble.get());
                                               on_response(response);
                                             });
  exchange->deadline = loop_.After(timeout, [timeout, weak = std::weak_ptr(exchange)] {
    if (const std::shared_ptr<Exchange> late = weak.lock()) {
      late->Finish(absl::DeadlineExceededError(
          Cat("no complete answer within ", absl::FormatDuration(absl::FromChrono(timeout)))));
    }
  });
  if (const std::shared_ptr<RequestHandle>& handle = exchange->request().handle) {
    handle->cancel = [weak = std::weak_ptr(exchange)] {
      if (const std::shared_ptr<Exchange> open = weak.lock()) open->Finish(absl::CancelledError("cancelled"));
    };
    handle->resume = [weak = std::weak_ptr(exchange)] {
      const std::shared_ptr<Exchange> open = weak.lock();
      if (open && open->resume_transfer != nullptr) std::exchange(open->resume_transfer, nullptr)();
    };
  }
  waiting_.push_back(std::move(exchange));
  OnConnectionChanged();
}

void ConnectionPool::OnResponse(const HttpResponse& response, const RequestPreamble* preamble) {
  if (response.code == 0 || !response.error.ok()) return;
  if (error_filter_.Recovered()) {
    std::string news = Cat(role_, " answers again");
    news[0] = absl::ascii_toupper(news[0]);
    log::Info(news, {{"server", route_.ServerName()}});
  }
  // A late refusal of older credentials says nothing of the present ones.
  if (response.code == 401 && preamble == preamble_.get()) credentials_->Rejected();
}

void ConnectionPool::OnConnectionChanged() {
  if (!dispatch_timer_.pending()) dispatch_timer_ = loop_.After(Duration::zero(), [this] { Dispatch(); });
}

absl::Status ConnectionPool::OnConnectionFailed(const absl::Status& why, bool had_opened) {
  if (error_filter_.ShouldLog(FromAbsl(why.message()))) {
    log::Warning(had_opened ? Cat("Lost a connection to ", role_) : Cat("Cannot reach ", role_, "; retrying"),
                 {{"server", route_.ServerName()}, {"error", FromAbsl(why.message())}});
  }
  if (had_opened) return why;
  // The server that comes back may speak HTTP/2 although the last one did not.
  speaks_http2_ = offer_http2_;
  dial_pause_ = loop_.After(std::chrono::milliseconds(200), [this] { OnConnectionChanged(); });
  absl::Status error = absl::UnavailableError(Cat("cannot reach ", route_.ServerName(), ": ", why.message()));
  FailWaiting(error);
  return error;
}

void ConnectionPool::OnHttp2Declined() {
  speaks_http2_ = false;
  OnConnectionChanged();
}

void ConnectionPool::OnRefused(std::shared_ptr<Exchange> exchange) {
  constexpr int kMaxRefusals = 3;
  if (++exchange->times_refused > kMaxRefusals) {
    exchange->Finish(absl::UnavailableError("the server keeps refusing new HTTP/2 streams"));
    return;
  }
  waiting_.push_front(std::move(exchange));
  OnConnectionChanged();
}

void ConnectionPool::Dispatch() {
  std::erase_if(connections_, [](const auto& connection) { return connection->closed(); });
  std::erase_if(transfers_, [](const auto& transfer) { return transfer->finished(); });
  std::erase_if(waiting_, [](const auto& exchange) { return exchange->finished(); });
  if (waiting_.empty()) return;
  credentials_->Refresh();
  if (!credentials_->Usable()) return;
  AdoptCredentials();
  DispatchHttp2();
  if (!speaks_http2_ && !dial_pause_.pending()) DispatchHttp1();
}

void ConnectionPool::DispatchHttp2() {
  for (const auto& connection : connections_) {
    while (!waiting_.empty() && connection->HasRoom()) {
      std::shared_ptr<Exchange> exchange = std::move(waiting_.front());
      waiting_.pop_front();
      exchange->preamble = preamble_;
      connection->Submit(std::move(exchange));
    }
  }
  if (!speaks_http2_ || waiting_.empty() || dial_pause_.pending() ||
      std::ranges::any_of(connections_, &Http2Connection::opening))
    return;
  ConnectionOwner& owner = *this;
  connections_.push_back(std::make_unique<Http2Connection>(
      loop_, route_.NewTlsStream(loop_, *identity_.tls, timeouts_.connect), timeouts_, owner));
}

void ConnectionPool::DispatchHttp1() {
  // More at once would overflow the accept queue of a small proxy, and each drop costs a second.
  constexpr int kMaxOpening = 4;
  ConnectionOwner& owner = *this;
  for (auto opening = std::ranges::count_if(transfers_, &Http1Transfer::opening);
       opening < kMaxOpening && !waiting_.empty(); ++opening) {
    auto transfer = route_.NewTransfer(loop_, waiting_.front()->request().target, identity_.tls_settings,
                                       timeouts_.connect);
    transfers_.push_back(
        std::make_unique<Http1Transfer>(std::move(transfer), std::move(waiting_.front()), preamble_, owner));
    waiting_.pop_front();
  }
}

void ConnectionPool::AdoptCredentials() {
  const Identity& current = credentials_->identity();
  if (preamble_ != nullptr && current.version == identity_.version) return;
  // A certificate is shown once, when a connection opens.
  if (current.tls_settings != identity_.tls_settings) {
    for (const auto& connection : connections_) connection->Retire();
  }
  identity_ = current;
  preamble_ = std::make_shared<const RequestPreamble>(route_.Preamble(identity_.authorization));
}

void ConnectionPool::FailWaiting(const absl::Status& why) {
  for (const std::shared_ptr<Exchange>& exchange : std::exchange(waiting_, {})) exchange->Finish(why);
}

}  // namespace muster::kube
