#include <array>
#include <cstring>
#include <map>
#include <utility>
#include <vector>

#include <nghttp2/nghttp2.h>

#include "base/check.h"
#include "base/text.h"
#include "kube/http/session.h"

namespace muster::kube {
namespace {

// NOLINTBEGIN(*-reinterpret-cast, *-const-cast): nghttp2 speaks in unsigned bytes, and copies headers.
std::string_view CharsOf(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}
uint8_t* BytesOf(std::string_view text) { return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data())); }
// NOLINTEND(*-reinterpret-cast, *-const-cast)

absl::Status Http2Error(ssize_t code) {
  return absl::UnavailableError(Cat("HTTP/2: ", nghttp2_strerror(static_cast<int>(code))));
}

class Http2Session final : public Session {
 public:
  explicit Http2Session(Host& host) : host_(host) {
    nghttp2_session_callbacks* callbacks = nullptr;
    Check(nghttp2_session_callbacks_new(&callbacks) == 0, "nghttp2 has memory");
    nghttp2_session_callbacks_set_on_header_callback(callbacks, OnHeader);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, OnData);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, OnFrame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, OnStreamClosed);
    Check(nghttp2_session_client_new(&session_, callbacks, this) == 0, "nghttp2 has memory");
    nghttp2_session_callbacks_del(callbacks);

    // Input is consumed as it arrives, so wide windows cost no memory and a list needs no round trips.
    constexpr int32_t kWindowBytes = 16 << 20;
    const std::array<nghttp2_settings_entry, 2> settings{
        {{NGHTTP2_SETTINGS_ENABLE_PUSH, 0}, {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kWindowBytes}}};
    nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
    nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, kWindowBytes);
  }

  ~Http2Session() override { nghttp2_session_del(session_); }

  bool HasRoom() const override {
    return Reusable() && streams_.size() < nghttp2_session_get_remote_settings(
                                               session_, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
  }
  bool Reusable() const override { return nghttp2_session_check_request_allowed(session_) != 0; }
  bool Idle() const override { return streams_.empty(); }

  void Submit(std::shared_ptr<Exchange> exchange) override {
    const HttpRequest& request = exchange->request();
    const RequestPreamble& preamble = *exchange->preamble;
    const std::string path = Cat(preamble.target_prefix, request.target);
    const std::string length = Cat(request.body.size());
    headers_.clear();
    AddRequestHeader(":method", request.method);
    AddRequestHeader(":scheme", preamble.scheme);
    AddRequestHeader(":authority", preamble.authority);
    AddRequestHeader(":path", path);
    AddRequestHeader("accept", request.accept);
    if (!request.if_none_match.empty()) AddRequestHeader("if-none-match", request.if_none_match);
    for (const auto& [name, value] : preamble.headers) AddRequestHeader(name, value);
    const bool has_body = !request.content_type.empty();
    if (has_body) {
      AddRequestHeader("content-type", request.content_type);
      AddRequestHeader("content-length", length);
    }
    const nghttp2_data_provider body{.source = {}, .read_callback = ReadRequestBody};
    const int32_t id = nghttp2_submit_request(session_, nullptr, headers_.data(), headers_.size(),
                                              has_body ? &body : nullptr, nullptr);
    if (id < 0) {
      exchange->Finish(Http2Error(id));
      return;
    }
    exchange->stop_transfer = [this, id] {
      nghttp2_submit_rst_stream(session_, NGHTTP2_FLAG_NONE, id, NGHTTP2_CANCEL);
      host_.OnSessionChanged();
    };
    streams_.emplace(id, Stream{.exchange = std::move(exchange)});
  }

  bool Ping() override { return nghttp2_submit_ping(session_, NGHTTP2_FLAG_NONE, nullptr) == 0; }

  absl::Status Receive(std::string_view bytes) override {
    const ssize_t result = nghttp2_session_mem_recv(session_, BytesOf(bytes), bytes.size());
    return result < 0 ? Http2Error(result) : absl::OkStatus();
  }

  absl::Status TakeOutput(std::string& output) override {
    const uint8_t* bytes = nullptr;
    while (const ssize_t size = nghttp2_session_mem_send(session_, &bytes)) {
      if (size < 0) return Http2Error(size);
      output.append(CharsOf(bytes, static_cast<size_t>(size)));
    }
    // nghttp2 answers a breach of the protocol by saying goodbye, and leaves the streams open.
    if (!Idle() && nghttp2_session_want_read(session_) == 0) return Http2Error(NGHTTP2_ERR_PROTO);
    return absl::OkStatus();
  }

  void End(const absl::Status& why) override {
    for (auto& [id, stream] : std::exchange(streams_, {})) {
      stream.exchange->stop_transfer = nullptr;
      stream.exchange->Finish(Interrupted(why));
    }
  }

 private:
  struct Stream {
    std::shared_ptr<Exchange> exchange;
    size_t body_sent = 0;
    bool answered = false;
  };

  void AddRequestHeader(std::string_view name, std::string_view value) {
    headers_.push_back({BytesOf(name), BytesOf(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE});
  }

  static Stream* StreamOf(void* self, int32_t id) {
    auto& streams = static_cast<Http2Session*>(self)->streams_;
    const auto found = streams.find(id);
    return found != streams.end() ? &found->second : nullptr;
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

  static int OnData(nghttp2_session* /*session*/, uint8_t /*flags*/, int32_t id, const uint8_t* bytes,
                    size_t size, void* self) {
    if (const Stream* stream = StreamOf(self, id)) stream->exchange->AddBody(CharsOf(bytes, size));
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
    auto& session = *static_cast<Http2Session*>(self);
    auto closed = session.streams_.extract(id);
    if (closed.empty() || closed.mapped().exchange->finished()) return 0;
    Stream& stream = closed.mapped();
    stream.exchange->stop_transfer = nullptr;
    // A GOAWAY also ends this way, for each stream that the server had not begun.
    if (error == NGHTTP2_REFUSED_STREAM && !stream.answered) {
      session.host_.OnRefused(std::move(stream.exchange));
    } else {
      stream.exchange->Finish(
          absl::UnavailableError(Cat("the server reset the HTTP/2 stream: ", nghttp2_http2_strerror(error))));
    }
    return 0;
  }

  Host& host_;
  nghttp2_session* session_ = nullptr;
  std::map<int32_t, Stream> streams_;
  std::vector<nghttp2_nv> headers_;
};

}  // namespace

std::unique_ptr<Session> NewHttp2Session(Session::Host& host) { return std::make_unique<Http2Session>(host); }

}  // namespace muster::kube
