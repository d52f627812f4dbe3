#include "kube/http/http2_connection.h"

#include <array>
#include <cstring>
#include <utility>

#include "base/check.h"
#include "base/text.h"

namespace muster::kube {
namespace {

// Input is consumed as it arrives, so a wide window costs no memory and a list needs no round trips.
constexpr int32_t kWideWindowBytes = 16 << 20;
// A stream begins with this window, and a paced one keeps it: so much may still come once it is held back.
constexpr int32_t kNarrowWindowBytes = 256 << 10;

// NOLINTBEGIN(*-reinterpret-cast, *-const-cast): nghttp2 speaks in unsigned bytes, and copies headers.
std::string_view CharsOf(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}
uint8_t* BytesOf(std::string_view text) { return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data())); }
// NOLINTEND(*-reinterpret-cast, *-const-cast)

absl::Status Http2Error(ssize_t code) {
  return absl::UnavailableError(Cat("HTTP/2: ", nghttp2_strerror(static_cast<int>(code))));
}

}  // namespace

struct Http2Connection::Callbacks {
  static Stream* StreamOf(void* self, int32_t id) {
    auto& streams = static_cast<Http2Connection*>(self)->streams_;
    const auto found = streams.find(id);
    return found != streams.end() ? &found->second : nullptr;
  }

  static void Acknowledge(nghttp2_session* session, int32_t id, Stream& stream) {
    nghttp2_session_consume_stream(session, id, stream.body_received - stream.body_acknowledged);
    stream.body_acknowledged = stream.body_received;
  }

  static ssize_t ReadRequestBody(nghttp2_session* /*session*/, int32_t id, uint8_t* buffer, size_t room,
                                 uint32_t* flags, nghttp2_data_source* /*source*/, void* self) {
    Stream* stream = StreamOf(self, id);
    if (stream == nullptr) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    const std::string_view body = stream->exchange->request().body;
    const std::string_view piece = body.substr(stream->body_sent, room);
    std::memcpy(buffer, piece.data(), piece.size());
    stream->body_sent += piece.size();
    if (stream->body_sent == body.size()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(piece.size());
  }

  static int OnHeader(nghttp2_session* /*session*/, const nghttp2_frame* frame, const uint8_t* name,
                      size_t name_size, const uint8_t* value, size_t value_size, uint8_t /*flags*/,
                      void* self) {
    if (Stream* stream = StreamOf(self, frame->hd.stream_id)) {
      stream->answered = true;
      stream->exchange->AddHeader(CharsOf(name, name_size), CharsOf(value, value_size));
    }
    return 0;
  }

  static int OnData(nghttp2_session* session, uint8_t /*flags*/, int32_t id, const uint8_t* bytes,
                    size_t size, void* self) {
    nghttp2_session_consume_connection(session, size);
    Stream* stream = StreamOf(self, id);
    if (stream == nullptr || stream->exchange->finished()) return 0;
    const HttpRequest& request = stream->exchange->request();
    stream->body_received += size;
    if (!request.paced && stream->body_received > kNarrowWindowBytes / 4)
      nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, id, kWideWindowBytes);
    if (request.paced && request.handle->held_back) {
      stream->exchange->resume_transfer = [self, id] {
        auto& connection = *static_cast<Http2Connection*>(self);
        Acknowledge(connection.session_, id, *StreamOf(self, id));
        connection.ScheduleFlush();
      };
    } else {
      Acknowledge(session, id, *stream);
    }
    stream->exchange->AddBody(CharsOf(bytes, size));
    return 0;
  }

  static int OnFrame(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* self) {
    const bool ends_response = (frame->hd.type == NGHTTP2_DATA || frame->hd.type == NGHTTP2_HEADERS) &&
                               (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
    const Stream* stream = ends_response ? StreamOf(self, frame->hd.stream_id) : nullptr;
    if (stream == nullptr) return 0;
    // A server may answer before it has read the request; only then is there a transfer to stop.
    if (stream->body_sent == stream->exchange->request().body.size())
      stream->exchange->stop_transfer = nullptr;
    stream->exchange->Finish(absl::OkStatus());
    return 0;
  }

  static int OnStreamClosed(nghttp2_session* /*session*/, int32_t id, uint32_t error, void* self) {
    auto& connection = *static_cast<Http2Connection*>(self);
    auto closed = connection.streams_.extract(id);
    if (closed.empty() || closed.mapped().exchange->finished()) return 0;
    Stream& stream = closed.mapped();
    stream.exchange->stop_transfer = nullptr;
    // A GOAWAY also ends this way, for each stream that the server had not begun.
    if (error == NGHTTP2_REFUSED_STREAM && !stream.answered) {
      connection.owner_.OnRefused(std::move(stream.exchange));
    } else {
      stream.exchange->Finish(
          absl::UnavailableError(Cat("the server reset the HTTP/2 stream: ", nghttp2_http2_strerror(error))));
    }
    return 0;
  }
};

Http2Connection::Http2Connection(EventLoop& loop, std::unique_ptr<TlsStream> stream,
                                 const ClientTimeouts& timeouts, ConnectionOwner& owner)
    : loop_(loop), timeouts_(timeouts), owner_(owner), stream_(std::move(stream)) {
  stream_->Open(*this);
  health_timer_ = loop_.After(timeouts_.connect,
                              [this] { OnClosed(absl::UnavailableError("connecting has timed out")); });
}

bool Http2Connection::HasRoom() const {
  return !closed_ && !opening() && TakesRequests() &&
         streams_.size() <
             nghttp2_session_get_remote_settings(session_, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
}

void Http2Connection::Submit(std::shared_ptr<Exchange> exchange) {
  const HttpRequest& request = exchange->request();
  const RequestPreamble& preamble = *exchange->preamble;
  const std::string path = Cat(preamble.target_prefix, request.target);
  const std::string length = Cat(request.body.size());
  headers_.clear();
  const auto add_header = [&](std::string_view name, std::string_view value) {
    headers_.push_back({BytesOf(name), BytesOf(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE});
  };
  add_header(":method", request.method);
  add_header(":scheme", "https");
  add_header(":authority", preamble.authority);
  add_header(":path", path);
  add_header("accept", request.accept);
  if (!request.if_none_match.empty()) add_header("if-none-match", request.if_none_match);
  for (const auto& [name, value] : preamble.headers) add_header(name, value);
  const bool has_body = !request.content_type.empty();
  if (has_body) {
    add_header("content-type", request.content_type);
    add_header("content-length", length);
  }
  const nghttp2_data_provider body{.source = {}, .read_callback = Callbacks::ReadRequestBody};
  const int32_t id = nghttp2_submit_request(session_, nullptr, headers_.data(), headers_.size(),
                                            has_body ? &body : nullptr, nullptr);
  if (id < 0) {
    exchange->Finish(Http2Error(id));
    return;
  }
  exchange->stop_transfer = [this, id] {
    nghttp2_submit_rst_stream(session_, NGHTTP2_FLAG_NONE, id, NGHTTP2_CANCEL);
    ScheduleFlush();
  };
  streams_.emplace(id, Stream{.exchange = std::move(exchange)});
  last_used_ = loop_.Now();
  ScheduleFlush();
}

void Http2Connection::Retire() {
  retired_ = true;
  ScheduleFlush();
}

void Http2Connection::OnOpen(bool speaks_http2) {
  if (closed_) return;
  if (!speaks_http2) {
    closed_ = true;
    owner_.OnHttp2Declined();
    return;
  }
  nghttp2_session_callbacks* callbacks = nullptr;
  Check(nghttp2_session_callbacks_new(&callbacks) == 0, "nghttp2 has memory");
  nghttp2_session_callbacks_set_on_header_callback(callbacks, Callbacks::OnHeader);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, Callbacks::OnData);
  nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, Callbacks::OnFrame);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, Callbacks::OnStreamClosed);
  nghttp2_option* options = nullptr;
  Check(nghttp2_option_new(&options) == 0, "nghttp2 has memory");
  nghttp2_option_set_no_auto_window_update(options, 1);
  Check(nghttp2_session_client_new2(&session_, callbacks, this, options) == 0, "nghttp2 has memory");
  nghttp2_option_del(options);
  nghttp2_session_callbacks_del(callbacks);

  const std::array<nghttp2_settings_entry, 2> settings{
      {{NGHTTP2_SETTINGS_ENABLE_PUSH, 0}, {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kNarrowWindowBytes}}};
  nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
  nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, kWideWindowBytes);
  last_heard_ = last_used_ = loop_.Now();
  CheckHealth();
  ScheduleFlush();
}

void Http2Connection::OnBytes(std::string_view bytes) {
  if (closed_) return;
  last_heard_ = loop_.Now();
  if (std::exchange(ping_unanswered_, false)) CheckHealth();
  const ssize_t result = nghttp2_session_mem_recv(session_, BytesOf(bytes), bytes.size());
  if (result < 0) OnClosed(Http2Error(result));
  ScheduleFlush();
}

void Http2Connection::OnClosed(const absl::Status& why) {
  if (std::exchange(closed_, true)) return;
  health_timer_.Cancel();
  flush_timer_.Cancel();
  const absl::Status error = why.ok() ? ClosedByServer() : why;
  const bool had_opened = session_ != nullptr;
  if (!had_opened || (!why.ok() && !streams_.empty()))
    owner_.OnConnectionFailed(error, had_opened).IgnoreError();
  for (auto& [id, stream] : std::exchange(streams_, {})) {
    stream.exchange->stop_transfer = nullptr;
    stream.exchange->Finish(error);
  }
  owner_.OnConnectionChanged();
}

void Http2Connection::ScheduleFlush() {
  if (closed_ || opening() || flush_timer_.pending()) return;
  // Waiting for the end of the turn lets all of its requests leave in one write.
  flush_timer_ = loop_.After(Duration::zero(), [this] { Flush(); });
}

void Http2Connection::Flush() {
  output_.clear();
  const uint8_t* bytes = nullptr;
  ssize_t result = 0;
  while ((result = nghttp2_session_mem_send(session_, &bytes)) > 0) {
    output_.append(CharsOf(bytes, static_cast<size_t>(result)));
  }
  if (!output_.empty()) stream_->Write(output_);
  // nghttp2 answers a breach of the protocol with a GOAWAY, and leaves the streams open.
  if (result == 0 && !streams_.empty() && nghttp2_session_want_read(session_) == 0)
    result = NGHTTP2_ERR_PROTO;
  if (result < 0) OnClosed(Http2Error(result));
  if (streams_.empty() && !TakesRequests()) OnClosed(absl::OkStatus());
  owner_.OnConnectionChanged();
}

void Http2Connection::CheckHealth() {
  const TimePoint now = loop_.Now();
  if (ping_unanswered_) {
    OnClosed(absl::UnavailableError("the connection is dead: a ping went unanswered"));
    return;
  }
  if (streams_.empty() && now - last_used_ > kMaxConnectionIdle) Retire();
  Duration wait = last_heard_ + timeouts_.ping_after - now;
  if (wait <= Duration::zero()) {
    ping_unanswered_ = nghttp2_submit_ping(session_, NGHTTP2_FLAG_NONE, nullptr) == 0;
    ScheduleFlush();
    wait = timeouts_.ping_reply;
  }
  health_timer_ = loop_.After(wait, [this] { CheckHealth(); });
}

}  // namespace muster::kube
