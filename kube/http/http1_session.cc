#include <array>
#include <limits>
#include <utility>

#include <absl/status/statusor.h>
#include <absl/strings/ascii.h>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>

#include "base/text.h"
#include "kube/http/session.h"

namespace muster::kube {
namespace {

namespace http = boost::beast::http;

// One exchange at a time, on a connection that is kept for the next if the server allows.
class Http1Session final : public Session {
 public:
  explicit Http1Session(Host& host) : host_(host) {}

  bool HasRoom() const override { return reusable_ && Idle(); }
  bool Reusable() const override { return reusable_; }
  bool Idle() const override { return exchange_ == nullptr; }
  bool Ping() override { return false; }

  void Submit(std::shared_ptr<Exchange> exchange) override {
    const HttpRequest& request = exchange->request();
    const RequestPreamble& preamble = *exchange->preamble;
    output_ = Cat(request.method, " ", preamble.target_prefix, request.target,
                  " HTTP/1.1\r\nhost: ", preamble.authority, "\r\naccept: ", request.accept, "\r\n");
    for (const auto& [name, value] : preamble.headers) absl::StrAppend(&output_, name, ": ", value, "\r\n");
    if (!request.if_none_match.empty()) output_ += Cat("if-none-match: ", request.if_none_match, "\r\n");
    if (!request.content_type.empty()) {
      output_ +=
          Cat("content-type: ", request.content_type, "\r\ncontent-length: ", request.body.size(), "\r\n");
    }
    absl::StrAppend(&output_, "\r\n", request.body);
    exchange_ = std::move(exchange);
    // The only way to stop a response is to give up the connection.
    exchange_->stop_transfer = [this] {
      reusable_ = false;
      exchange_ = nullptr;
      host_.OnSessionChanged();
    };
    ExpectResponse();
  }

  absl::Status Receive(std::string_view bytes) override {
    input_.append(bytes);
    std::string_view rest = input_;
    while (exchange_ != nullptr && !rest.empty()) {
      const absl::StatusOr<size_t> used = ParseSome(rest);
      if (!used.ok()) return used.status();
      if (*used == 0) break;
      rest.remove_prefix(*used);
    }
    input_.erase(0, input_.size() - rest.size());
    // Bytes that answer nothing would be taken for the next response.
    if (Idle() && !input_.empty()) reusable_ = false;
    constexpr size_t kMaxUnparsedBytes = size_t{1} << 20U;
    if (input_.size() > kMaxUnparsedBytes) return absl::UnavailableError("HTTP/1.1: a line has no end");
    return absl::OkStatus();
  }

  absl::Status TakeOutput(std::string& output) override {
    output.append(output_);
    output_.clear();
    return absl::OkStatus();
  }

  void End(const absl::Status& why) override {
    reusable_ = false;
    if (Idle()) return;
    const bool body_ends_here = why.ok() && parser_->is_header_done() && parser_->need_eof();
    Complete(body_ends_here ? absl::OkStatus() : Interrupted(why));
  }

 private:
  using Parser = http::response_parser<http::buffer_body>;

  void ExpectResponse() {
    parser_ = std::make_unique<Parser>();
    parser_->header_limit(65536);
    parser_->body_limit(std::numeric_limits<uint64_t>::max());
  }

  // Returns how many bytes it has used; 0 if it needs more.
  absl::StatusOr<size_t> ParseSome(std::string_view bytes) {
    const std::shared_ptr<Exchange> exchange = exchange_;
    const bool had_head = parser_->is_header_done();
    auto& message = parser_->get();
    message.body().data = body_.data();
    message.body().size = body_.size();
    boost::system::error_code error;
    const size_t used = parser_->put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
    if (error && error != http::error::need_more && error != http::error::need_buffer) {
      return absl::UnavailableError(Cat("HTTP/1.1: ", error.message()));
    }
    if (!had_head && parser_->is_header_done()) {
      if (message.result_int() < 200) {
        ExpectResponse();
        return used;
      }
      exchange->AddHeader(":status", Cat(message.result_int()));
      for (const auto& header : message) {
        exchange->AddHeader(absl::AsciiStrToLower({header.name_string().data(), header.name_string().size()}),
                            {header.value().data(), header.value().size()});
      }
    }
    if (const size_t size = body_.size() - message.body().size; size > 0)
      exchange->AddBody({body_.data(), size});
    if (exchange_ != nullptr && parser_->is_done()) {
      reusable_ = parser_->keep_alive();
      Complete(absl::OkStatus());
    }
    return used;
  }

  void Complete(absl::Status error) {
    const std::shared_ptr<Exchange> exchange = std::exchange(exchange_, nullptr);
    exchange->stop_transfer = nullptr;
    exchange->Finish(std::move(error));
  }

  Host& host_;
  std::shared_ptr<Exchange> exchange_;
  std::unique_ptr<Parser> parser_;
  std::string input_;
  std::string output_;
  std::array<char, 16384> body_{};
  bool reusable_ = true;
};

}  // namespace

std::unique_ptr<Session> NewHttp1Session(Session::Host& host) { return std::make_unique<Http1Session>(host); }

}  // namespace muster::kube
