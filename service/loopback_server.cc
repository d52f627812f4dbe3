#include "service/loopback_server.h"

#include <array>
#include <optional>

#include <absl/strings/escaping.h>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>
#include <openssl/crypto.h>
#include <openssl/rand.h>

#include "base/check.h"
#include "base/text.h"
#include "service/http_messages.h"
#include "service/tls_listener.h"

namespace muster::service {
namespace {

using boost::asio::ip::tcp;

constexpr std::chrono::seconds kLoopbackTimeout(10);

std::string SecretPath() {
  std::array<unsigned char, 18> bytes{};
  Check(RAND_bytes(bytes.data(), bytes.size()) == 1, "the system has random numbers");
  return Cat("/", absl::WebSafeBase64Escape(std::string(bytes.begin(), bytes.end())), "/");
}

// Another site can make its own name resolve to 127.0.0.1. The port may differ behind a tunnel.
bool NamesThisMachine(std::string_view host) {
  const std::string_view name = host.substr(0, host.find(':', host.starts_with('[') ? host.find(']') : 0));
  return name == "127.0.0.1" || name == "localhost" || name == "[::1]";
}

std::optional<HttpResponse> ObjectionTo(const HttpMessages& messages, const std::string& secret_path) {
  const auto header = [&](const char* name) { return std::string(messages.parser.get()[name]); };
  const HttpRequest request = messages.Request();
  const std::string origin = header("Origin");
  const std::string site = header("Sec-Fetch-Site");
  if (!NamesThisMachine(header("Host")))
    return HttpResponse{403, "expected the host 127.0.0.1 or localhost\n"};
  if ((!origin.empty() && origin != Cat("http://", header("Host"))) || site == "cross-site" ||
      site == "same-site")
    return HttpResponse{403,
                        "other sites may not ask for this page; paste its address into the address bar\n"};
  if (request.path.size() != secret_path.size() ||
      CRYPTO_memcmp(request.path.data(), secret_path.data(), secret_path.size()) != 0)
    return HttpResponse{404,
                        "open the whole address that muster ui has printed; it changes with every start\n"};
  if (request.method != "GET" && request.method != "HEAD") return HttpResponse{405, "expected GET or HEAD\n"};
  return std::nullopt;
}

class PlainServer final : public LoopbackServer {
 public:
  explicit PlainServer(HttpHandler handler) : handler_(std::move(handler)) {}
  PlainServer(const PlainServer&) = delete;
  PlainServer& operator=(const PlainServer&) = delete;
  ~PlainServer() override {
    inbox_->Close();
    io_.stop();
    if (thread_.joinable()) thread_.join();
  }

  absl::Status Listen(uint16_t port) {
    try {
      acceptor_ = tcp::acceptor(io_, {boost::asio::ip::address_v4::loopback(), port});
      url_ = Cat("http://127.0.0.1:", acceptor_.local_endpoint().port(), path_);
    } catch (const boost::system::system_error& error) {
      return absl::UnavailableError(Cat("cannot listen on 127.0.0.1:", port, ": ", error.code().message()));
    }
    Accept();
    thread_ = std::thread([this] { io_.run(); });
    return absl::OkStatus();
  }

  std::string url() const override { return url_; }

 private:
  struct Visit {
    explicit Visit(tcp::socket socket) : stream(std::move(socket)) {}

    boost::beast::tcp_stream stream;
    HttpMessages messages;
  };

  void Accept() {
    acceptor_.async_accept([this](const boost::system::error_code& error, tcp::socket socket) {
      if (!error) Read(std::make_shared<Visit>(std::move(socket)));
      // An error such as too many open files would come again at once.
      pause_.expires_after(std::chrono::milliseconds(error ? 100 : 0));
      pause_.async_wait([this](const boost::system::error_code& /*error*/) { Accept(); });
    });
  }

  void Read(const std::shared_ptr<Visit>& visit) {
    visit->stream.expires_after(kLoopbackTimeout);
    boost::beast::http::async_read(visit->stream, visit->messages.buffer, visit->messages.parser,
                                   [this, visit](const boost::system::error_code& error, size_t /*size*/) {
                                     const std::optional<HttpResponse> refusal =
                                         error ? HttpMessages::RefusalFor(error)
                                               : ObjectionTo(visit->messages, path_);
                                     refusal ? Reply(visit, *refusal) : Serve(visit);
                                   });
  }

  void Serve(const std::shared_ptr<Visit>& visit) {
    // The handler may keep its responder for longer than this server lives, so that must not own a socket.
    const uint64_t number = ++visits_;
    waiting_[number] = visit;
    handler_(visit->messages.Request(), [this, number, inbox = inbox_](HttpResponse answer) {
      inbox->Post(
          [this, number, answer = std::move(answer)] { Reply(waiting_.extract(number).mapped(), answer); });
    });
  }

  static void Reply(const std::shared_ptr<Visit>& visit, const HttpResponse& answer) {
    visit->messages.SetResponse(answer);
    auto& response = visit->messages.response;
    response.set("X-Frame-Options", "DENY");
    response.set("Referrer-Policy", "no-referrer");
    response.set("Cross-Origin-Resource-Policy", "same-origin");
    visit->stream.expires_after(kLoopbackTimeout);
    boost::beast::http::async_write(visit->stream, response,
                                    [visit](const boost::system::error_code& /*error*/, size_t /*size*/) {});
  }

  HttpHandler handler_;
  std::string path_ = SecretPath();
  std::string url_;
  boost::asio::io_context io_{1};
  std::shared_ptr<Inbox> inbox_ = std::make_shared<Inbox>(io_);
  tcp::acceptor acceptor_{io_};
  boost::asio::steady_timer pause_{io_};
  std::map<uint64_t, std::shared_ptr<Visit>> waiting_;
  uint64_t visits_ = 0;
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<LoopbackServer>> LoopbackServer::Start(uint16_t port, HttpHandler handler) {
  auto server = std::make_unique<PlainServer>(std::move(handler));
  if (absl::Status listening = server->Listen(port); !listening.ok()) return listening;
  return server;
}

}  // namespace muster::service
