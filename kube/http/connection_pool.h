#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "kube/auth/credentials.h"
#include "kube/http/connection.h"
#include "kube/http/route.h"
#include "kube/http/transport.h"
#include "kube/trouble_log.h"

namespace muster::kube {

// The Transport to a real server. It dials as few connections as carry the requests: one with HTTP/2, one for
// each request under way with HTTP/1.1. It logs when the server is lost and when it is back.
class ConnectionPool final : public Transport, private Connection::Owner {
 public:
  ConnectionPool(IoLoop& loop, Route route, std::unique_ptr<Credentials> credentials, ClientTimeouts timeouts,
                 std::string role = "the API server");

  void Start(HttpRequest request, BodyHandler on_body, ResponseHandler on_response) override;
  bool NoticesDeadConnections() const override { return speaks_http2_; }

 private:
  void OnConnectionChanged() override;
  void OnConnectionFailed(const absl::Status& why, bool had_opened) override;
  void OnRefused(std::shared_ptr<Exchange> exchange) override;

  void OnResponse(const HttpResponse& response, const RequestPreamble* preamble);
  void Dispatch();
  void AdoptCredentials();
  void Dial();
  void FailWaiting(const absl::Status& why);

  IoLoop& loop_;
  Route route_;
  std::string role_;  // What the server is to us, for logs.
  ClientTimeouts timeouts_;
  std::unique_ptr<Credentials> credentials_;
  Identity identity_;
  std::shared_ptr<const RequestPreamble> preamble_;
  std::vector<std::unique_ptr<Connection>> connections_;
  std::deque<std::shared_ptr<Exchange>> waiting_;
  bool speaks_http2_ = true;  // As far as is known.
  TroubleLog trouble_;
  Timer dispatch_timer_;
  Timer dial_pause_;
};

}  // namespace muster::kube
