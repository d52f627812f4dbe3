#include "service/https_server.h"

#include <utility>

#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>

#include "base/text.h"
#include "service/http_messages.h"
#include "service/tls_context.h"
#include "service/tls_listener.h"

namespace muster::service {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using ErrorCode = boost::system::error_code;

// One request and its reply.
class Exchange final : public TlsConnection {
 public:
  Exchange(Accepted accepted, const HttpHandler& handler)
      : TlsConnection(std::move(accepted)),
        until_answered_(stream().get_executor(), asio::steady_timer::time_point::max()),
        handler_(handler) {}

 private:
  void OnClose() override { until_answered_.cancel(); }

  void OnHandshake() override {
    http::async_read(stream(), messages_.buffer, messages_.parser,
                     [self = SharedAs<Exchange>()](const ErrorCode& error, size_t /*size*/) {
                       if (!self->is_open()) return;
                       if (!error) {
                         self->AskHandler();
                       } else if (error != http::error::end_of_stream) {
                         self->Reply(HttpMessages::RefusalFor(error));
                       }
                     });
  }

  void AskHandler() {
    until_answered_.async_wait([self = shared_from_this()](const ErrorCode& /*error*/) {});
    // Slow clients at the same address must not displace one that has finished its request.
    set_holder(Cat(address(), " after the request"));
    const std::weak_ptr<Exchange> weak = SharedAs<Exchange>();
    HttpRequest request = messages_.Request();
    request.certificates = PeerCertificates(stream().native_handle());
    request.address = address();
    request.is_abandoned = [weak] { return weak.expired(); };
    handler_(std::move(request), [inbox = inbox(), weak](HttpResponse answer) {
      inbox->Post([weak, answer = std::move(answer)]() mutable {
        if (const auto self = weak.lock()) self->Reply(std::move(answer));
      });
    });
  }

  void Reply(HttpResponse answer) {
    until_answered_.cancel();
    messages_.SetResponse(std::move(answer));
    http::async_write(stream(), messages_.response,
                      [self = SharedAs<Exchange>()](const ErrorCode& error, size_t /*size*/) {
                        if (!error) self->stream().async_shutdown([self](const ErrorCode& /*error*/) {});
                      });
  }

  asio::steady_timer until_answered_;  // Keeps the connection alive while the handler works.
  const HttpHandler& handler_;
  HttpMessages messages_;
};

class BeastServer final : public HttpsServer {
 public:
  BeastServer(const ServerOptions& options, HttpHandler handler)
      : handler_(std::move(handler)),
        listener_(options, TlsListener::Protocol::kHttp1, [this](TlsConnection::Accepted accepted) {
          return std::make_shared<Exchange>(std::move(accepted), handler_);
        }) {}

  absl::Status Serve() { return listener_.Start(); }
  uint16_t port() const override { return listener_.port(); }

 private:
  HttpHandler handler_;
  TlsListener listener_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpsServer>> HttpsServer::Start(const ServerOptions& options,
                                                                HttpHandler handler) {
  auto server = std::make_unique<BeastServer>(options, std::move(handler));
  if (absl::Status serving = server->Serve(); !serving.ok()) return serving;
  return server;
}

}  // namespace muster::service
