#include "service/https_server.h"

#include <deque>
#include <mutex>
#include <thread>
#include <tuple>
#include <utility>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <fcntl.h>

#include "base/log.h"
#include "base/text.h"
#include "service/tls_context.h"

namespace muster::service {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Tcp = asio::ip::tcp;
using ErrorCode = boost::system::error_code;

constexpr uint32_t kMaxHeaderBytes = 16384;
constexpr uint64_t kMaxBodyBytes = 16384;

// Credential plugins are child processes, and must not keep our port open.
void CloseOnExec(int descriptor) { fcntl(descriptor, F_SETFD, FD_CLOEXEC); }

// The error, if any, that ends a run of Asio's throwing calls.
template <typename Calls>
ErrorCode ErrorOf(const Calls& calls) {
  try {
    calls();
  } catch (const boost::system::system_error& error) {
    return error.code();
  }
  return {};
}

// Lets any thread hand work to the server's, for as long as the server lives.
class Inbox {
 public:
  explicit Inbox(asio::io_context& io) : io_(&io) {}

  void Post(std::function<void()> task) {
    const std::scoped_lock lock(mutex_);
    if (io_ != nullptr) asio::post(*io_, std::move(task));
  }
  void Close() {
    const std::scoped_lock lock(mutex_);
    io_ = nullptr;
  }

 private:
  std::mutex mutex_;
  asio::io_context* io_;
};

// Lives as long as an operation on it is under way.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(Tcp::socket socket, asio::ssl::context& tls, const HttpHandler& handler,
           std::shared_ptr<Inbox> inbox)
      : stream_(std::move(socket), tls),
        deadline_(stream_.get_executor()),
        until_answered_(stream_.get_executor(), asio::steady_timer::time_point::max()),
        handler_(handler),
        inbox_(std::move(inbox)) {
    parser_.header_limit(kMaxHeaderBytes);
    parser_.body_limit(kMaxBodyBytes);
  }

  void Start(std::chrono::milliseconds timeout) {
    deadline_.expires_after(timeout);
    deadline_.async_wait([weak = weak_from_this()](const ErrorCode& /*error*/) {
      if (const auto self = weak.lock()) self->Close();
    });
    stream_.async_handshake(asio::ssl::stream_base::server,
                            [self = shared_from_this()](const ErrorCode& error) {
                              if (!error) self->Read();
                            });
  }

  void Close() {
    until_answered_.cancel();
    std::ignore = ErrorOf([this] { stream_.next_layer().close(); });
  }

 private:
  void Read() {
    http::async_read(stream_, buffer_, parser_,
                     [self = shared_from_this()](const ErrorCode& error, size_t /*size*/) {
                       if (!error) {
                         self->AskHandler();
                       } else if (error != http::error::end_of_stream) {
                         self->Reply(RefusalFor(error));
                       }
                     });
  }

  static HttpResponse RefusalFor(const ErrorCode& error) {
    if (error == http::error::header_limit)
      return {.status = 431, .body = "the request's header is too large\n"};
    if (error == http::error::body_limit) return {.status = 413, .body = "the request's body is too large\n"};
    return {.status = 400, .body = "not a valid HTTP request\n"};
  }

  void AskHandler() {
    until_answered_.async_wait([self = shared_from_this()](const ErrorCode& /*error*/) {});
    const auto& request = parser_.get();
    handler_({.method = std::string(request.method_string()),
              .path = std::string(request.target().substr(0, request.target().find('?'))),
              .authorization = std::string(request[http::field::authorization]),
              .certificates = PeerCertificates(stream_.native_handle())},
             [inbox = inbox_, weak = weak_from_this()](HttpResponse answer) {
               inbox->Post([weak, answer = std::move(answer)]() mutable {
                 if (const auto self = weak.lock()) self->Reply(std::move(answer));
               });
             });
  }

  void Reply(HttpResponse answer) {
    until_answered_.cancel();
    response_.result(answer.status);
    response_.keep_alive(false);
    response_.set(http::field::content_type, answer.content_type);
    response_.set("X-Content-Type-Options", "nosniff");
    response_.set(http::field::cache_control, "no-store");
    if (answer.status == 401) response_.set(http::field::www_authenticate, "Bearer");
    response_.content_length(answer.body.size());
    if (parser_.get().method() != http::verb::head) response_.body() = std::move(answer.body);
    http::async_write(stream_, response_,
                      [self = shared_from_this()](const ErrorCode& error, size_t /*size*/) {
                        if (!error) self->stream_.async_shutdown([self](const ErrorCode& /*error*/) {});
                      });
  }

  asio::ssl::stream<Tcp::socket> stream_;
  asio::steady_timer deadline_;
  asio::steady_timer until_answered_;  // The operation that is under way while the handler works.
  const HttpHandler& handler_;
  std::shared_ptr<Inbox> inbox_;
  boost::beast::flat_buffer buffer_{kMaxHeaderBytes + kMaxBodyBytes};
  http::request_parser<http::string_body> parser_;
  http::response<http::string_body> response_;
};

ErrorCode Listen(Tcp::acceptor& acceptor, const Tcp::endpoint& endpoint) {
  return ErrorOf([&] {
    acceptor.close();
    acceptor.open(endpoint.protocol());
    CloseOnExec(acceptor.native_handle());
    acceptor.set_option(Tcp::acceptor::reuse_address(true));
    if (endpoint.address().is_v6()) acceptor.set_option(asio::ip::v6_only(false));
    acceptor.bind(endpoint);
    acceptor.listen();
  });
}

class BeastServer final : public HttpsServer {
 public:
  BeastServer(ServerOptions options, HttpHandler handler)
      : options_(std::move(options)), handler_(std::move(handler)) {}
  BeastServer(const BeastServer&) = delete;
  BeastServer& operator=(const BeastServer&) = delete;
  ~BeastServer() override {
    inbox_->Close();
    io_.stop();
    if (thread_.joinable()) thread_.join();
  }

  absl::Status Serve() {
    if (absl::Status tls = Adopt(options_.identity); !tls.ok()) return tls;
    ErrorCode error;
    const asio::ip::address address = asio::ip::make_address(options_.address, error);
    if (error)
      return absl::InvalidArgumentError(Cat("expected an IP address, found ", Quoted(options_.address)));

    const bool everywhere = address.is_unspecified();
    error = Listen(acceptor_, {everywhere ? asio::ip::address_v6::any() : address, options_.port});
    // The machine may lack IPv6.
    if (error && everywhere) error = Listen(acceptor_, {asio::ip::address_v4::any(), options_.port});
    if (!error) port_ = acceptor_.local_endpoint(error).port();
    if (error) {
      return absl::UnavailableError(
          Cat("cannot listen on ", options_.address, " port ", options_.port, ": ", error.message()));
    }
    Accept();
    thread_ = std::thread([this] { io_.run(); });
    return absl::OkStatus();
  }

  uint16_t port() const override { return port_; }

 private:
  // Connections under way keep what they need of the context before.
  absl::Status Adopt(const absl::StatusOr<TlsIdentity>& identity) {
    next_reload_ = std::chrono::steady_clock::now() + options_.identity_lifetime;
    if (!identity.ok()) return identity.status();
    auto tls = NewServerTls(*identity, options_.require_tls13);
    if (!tls.ok()) return tls.status();
    tls_ = *std::move(tls);
    return absl::OkStatus();
  }

  void ReloadIdentityIfDue() {
    if (!options_.reload_identity || std::chrono::steady_clock::now() < next_reload_) return;
    if (const absl::Status adopted = Adopt(options_.reload_identity()); !adopted.ok()) {
      log::Warning("Cannot read the serving certificate again; keeping the last one",
                   {{"error", FromAbsl(adopted.message())}});
    }
  }

  void Accept() {
    acceptor_.async_accept([this](const ErrorCode& error, Tcp::socket socket) {
      if (!error) {
        Admit(std::move(socket));
        Accept();
        return;
      }
      // Out of descriptors, most likely; trying again at once would spin.
      pause_.expires_after(std::chrono::milliseconds(100));
      pause_.async_wait([this](const ErrorCode& /*error*/) { Accept(); });
    });
  }

  void Admit(Tcp::socket socket) {
    CloseOnExec(socket.native_handle());
    std::erase_if(exchanges_, [](const std::weak_ptr<Exchange>& exchange) { return exchange.expired(); });
    if (!exchanges_.empty() && exchanges_.size() >= options_.max_connections) {
      exchanges_.front().lock()->Close();
      exchanges_.pop_front();
    }
    ReloadIdentityIfDue();
    const auto exchange = std::make_shared<Exchange>(std::move(socket), *tls_, handler_, inbox_);
    exchanges_.push_back(exchange);
    exchange->Start(options_.timeout);
  }

  const ServerOptions options_;
  HttpHandler handler_;
  uint16_t port_ = 0;
  std::unique_ptr<asio::ssl::context> tls_;
  std::chrono::steady_clock::time_point next_reload_;
  asio::io_context io_{1};
  const std::shared_ptr<Inbox> inbox_ = std::make_shared<Inbox>(io_);
  Tcp::acceptor acceptor_{io_};
  asio::steady_timer pause_{io_};
  std::deque<std::weak_ptr<Exchange>> exchanges_;  // Oldest first.
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpsServer>> HttpsServer::Start(const ServerOptions& options,
                                                                HttpHandler handler) {
  auto server = std::make_unique<BeastServer>(options, std::move(handler));
  if (absl::Status serving = server->Serve(); !serving.ok()) return serving;
  return server;
}

}  // namespace muster::service
