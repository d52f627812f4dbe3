#include "service/https_server.h"

#include <deque>
#include <thread>
#include <tuple>
#include <utility>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <fcntl.h>

#include "base/text.h"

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

// Lives as long as an operation on it is under way.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(Tcp::socket socket, asio::ssl::context& tls, const HttpHandler& handler)
      : stream_(std::move(socket), tls), deadline_(stream_.get_executor()), handler_(handler) {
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
    std::ignore = ErrorOf([this] { stream_.next_layer().close(); });
  }

 private:
  void Read() {
    http::async_read(stream_, buffer_, parser_,
                     [self = shared_from_this()](const ErrorCode& error, size_t /*size*/) {
                       if (error != http::error::end_of_stream) self->Reply(self->Answer(error));
                     });
  }

  HttpResponse Answer(const ErrorCode& error) const {
    if (error == http::error::header_limit)
      return {.status = 431, .body = "the request's header is too large\n"};
    if (error == http::error::body_limit) return {.status = 413, .body = "the request's body is too large\n"};
    if (error) return {.status = 400, .body = "not a valid HTTP request\n"};
    const auto target = parser_.get().target();
    return handler_({.method = std::string(parser_.get().method_string()),
                     .path = std::string(target.substr(0, target.find('?')))});
  }

  void Reply(HttpResponse answer) {
    response_.result(answer.status);
    response_.keep_alive(false);
    response_.set(http::field::content_type, answer.content_type);
    response_.set("X-Content-Type-Options", "nosniff");
    response_.content_length(answer.body.size());
    if (parser_.get().method() != http::verb::head) response_.body() = std::move(answer.body);
    http::async_write(stream_, response_,
                      [self = shared_from_this()](const ErrorCode& error, size_t /*size*/) {
                        if (!error) self->stream_.async_shutdown([self](const ErrorCode& /*error*/) {});
                      });
  }

  asio::ssl::stream<Tcp::socket> stream_;
  asio::steady_timer deadline_;
  const HttpHandler& handler_;
  boost::beast::flat_buffer buffer_{kMaxHeaderBytes + kMaxBodyBytes};
  http::request_parser<http::string_body> parser_;
  http::response<http::string_body> response_;
};

absl::Status ConfigureTls(asio::ssl::context& tls, const ServerOptions& options) {
  const TlsIdentity& identity = options.identity;
  SSL_CTX_set_min_proto_version(tls.native_handle(), options.require_tls13 ? TLS1_3_VERSION : TLS1_2_VERSION);
  // Without this, OpenSSL would ask the terminal for an encrypted key's password.
  SSL_CTX_set_default_passwd_cb(tls.native_handle(), [](char*, int, int, void*) { return -1; });
  ErrorCode error = ErrorOf([&] { tls.use_certificate_chain(asio::buffer(identity.certificate_chain)); });
  if (error) {
    return absl::InvalidArgumentError(
        Cat(identity.certificate_source, ": expected a PEM certificate: ", error.message()));
  }
  error = ErrorOf([&] { tls.use_private_key(asio::buffer(identity.private_key), asio::ssl::context::pem); });
  if (error || SSL_CTX_check_private_key(tls.native_handle()) != 1) {
    ERR_clear_error();
    return absl::InvalidArgumentError(Cat(
        identity.key_source, ": expected the unencrypted PEM private key of ", identity.certificate_source));
  }
  return absl::OkStatus();
}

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
  BeastServer(const ServerOptions& options, HttpHandler handler)
      : handler_(std::move(handler)), timeout_(options.timeout), max_connections_(options.max_connections) {}
  BeastServer(const BeastServer&) = delete;
  BeastServer& operator=(const BeastServer&) = delete;
  ~BeastServer() override {
    io_.stop();
    if (thread_.joinable()) thread_.join();
  }

  absl::Status Serve(const ServerOptions& options) {
    if (absl::Status tls = ConfigureTls(tls_, options); !tls.ok()) return tls;
    ErrorCode error;
    const asio::ip::address address = asio::ip::make_address(options.address, error);
    if (error)
      return absl::InvalidArgumentError(Cat("expected an IP address, found ", Quoted(options.address)));

    const bool everywhere = address.is_unspecified();
    error = Listen(acceptor_, {everywhere ? asio::ip::address_v6::any() : address, options.port});
    // The machine may lack IPv6.
    if (error && everywhere) error = Listen(acceptor_, {asio::ip::address_v4::any(), options.port});
    if (!error) port_ = acceptor_.local_endpoint(error).port();
    if (error) {
      return absl::UnavailableError(
          Cat("cannot listen on ", options.address, " port ", options.port, ": ", error.message()));
    }
    Accept();
    thread_ = std::thread([this] { io_.run(); });
    return absl::OkStatus();
  }

  uint16_t port() const override { return port_; }

 private:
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
    if (!exchanges_.empty() && exchanges_.size() >= max_connections_) {
      exchanges_.front().lock()->Close();
      exchanges_.pop_front();
    }
    const auto exchange = std::make_shared<Exchange>(std::move(socket), tls_, handler_);
    exchanges_.push_back(exchange);
    exchange->Start(timeout_);
  }

  HttpHandler handler_;
  std::chrono::milliseconds timeout_;
  size_t max_connections_;
  uint16_t port_ = 0;
  asio::ssl::context tls_{asio::ssl::context::tls_server};
  asio::io_context io_{1};
  Tcp::acceptor acceptor_{io_};
  asio::steady_timer pause_{io_};
  std::deque<std::weak_ptr<Exchange>> exchanges_;  // Oldest first.
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpsServer>> HttpsServer::Start(const ServerOptions& options,
                                                                HttpHandler handler) {
  auto server = std::make_unique<BeastServer>(options, std::move(handler));
  if (absl::Status serving = server->Serve(options); !serving.ok()) return serving;
  return server;
}

}  // namespace muster::service
