#include "kube/http/connection.h"

#include <utility>

#include <absl/time/time.h>

#include "base/text.h"

namespace muster::kube {

Connection::Connection(EventLoop& loop, std::unique_ptr<ByteStream> stream, const ClientTimeouts& timeouts,
                       Owner& owner)
    : loop_(loop), timeouts_(timeouts), owner_(owner), stream_(std::move(stream)) {
  stream_->Open(*this);
  health_timer_ = loop_.After(timeouts_.connect, [this] {
    OnClosed(absl::UnavailableError(
        Cat("no connection within ", absl::FormatDuration(absl::FromChrono(timeouts_.connect)))));
  });
}

void Connection::Submit(std::shared_ptr<Exchange> exchange) {
  last_used_ = loop_.Now();
  session_->Submit(std::move(exchange));
  OnSessionChanged();
}

void Connection::Retire() {
  retired_ = true;
  OnSessionChanged();
}

void Connection::OnOpen() {
  if (closed_) return;
  session_ = stream_->SpeaksHttp2() ? NewHttp2Session(*this) : NewHttp1Session(*this);
  last_heard_ = last_used_ = loop_.Now();
  CheckHealth();
  OnSessionChanged();
}

void Connection::OnBytes(std::string_view bytes) {
  if (closed_) return;
  last_heard_ = loop_.Now();
  if (std::exchange(ping_unanswered_, false)) CheckHealth();
  if (const absl::Status received = session_->Receive(bytes); !received.ok()) OnClosed(received);
  OnSessionChanged();
}

void Connection::OnClosed(const absl::Status& why) {
  if (std::exchange(closed_, true)) return;
  health_timer_.Cancel();
  flush_timer_.Cancel();
  const bool had_opened = session_ != nullptr;
  if (!had_opened || (!why.ok() && !session_->Idle()))
    owner_.OnConnectionFailed(Interrupted(why), had_opened);
  if (had_opened) session_->End(why);
  owner_.OnConnectionChanged();
}

void Connection::OnSessionChanged() {
  // At the end of the turn, so that all of its requests leave in one write.
  if (open() && !flush_timer_.pending()) flush_timer_ = loop_.After(Duration::zero(), [this] { Flush(); });
}

void Connection::Flush() {
  output_.clear();
  const absl::Status taken = session_->TakeOutput(output_);
  if (!output_.empty()) stream_->Write(output_);
  if (!taken.ok() || (session_->Idle() && (retired_ || !session_->Reusable()))) OnClosed(taken);
  owner_.OnConnectionChanged();
}

void Connection::CheckHealth() {
  constexpr Duration kMaxIdle = std::chrono::seconds(50);  // Under the minute that load balancers allow.
  const TimePoint now = loop_.Now();
  if (ping_unanswered_) {
    OnClosed(absl::UnavailableError("the connection is dead: a ping went unanswered"));
    return;
  }
  if (session_->Idle() && now - last_used_ > kMaxIdle) Retire();
  Duration wait = last_heard_ + timeouts_.ping_after - now;
  if (wait <= Duration::zero()) {
    ping_unanswered_ = session_->Ping();
    if (ping_unanswered_) OnSessionChanged();
    wait = timeouts_.ping_reply;
  }
  health_timer_ = loop_.After(wait, [this] { CheckHealth(); });
}

}  // namespace muster::kube
