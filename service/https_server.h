#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "service/http.h"
#include "service/tls_identity.h"

namespace muster::service {

struct ServerOptions {
  // An IP address. 0.0.0.0 and :: both mean every address of both families, as they do in Go.
  std::string address;
  uint16_t port = 0;  // 0 takes a free one.
  TlsIdentity identity;
  // Optional. Asked before a connection, at most once an `identity_lifetime`. On an error the last one stays.
  std::function<absl::StatusOr<TlsIdentity>()> reload_identity;
  std::chrono::milliseconds identity_lifetime = std::chrono::minutes(1);
  bool require_tls13 = false;  // TLS 1.2 is the least otherwise.
  // For a connection's whole life: handshake, request and reply.
  std::chrono::milliseconds timeout = std::chrono::seconds(10);
  // One more closes the oldest, so that idle connections cannot keep a probe out.
  size_t max_connections = 128;
};

// HTTP/1.1 over TLS on a thread of its own, one small request per connection. Destroying it closes all.
class HttpsServer {
 public:
  // Listens before it returns. An error is Unavailable if the address cannot be had, else one in the options.
  static absl::StatusOr<std::unique_ptr<HttpsServer>> Start(const ServerOptions& options,
                                                            HttpHandler handler);

  HttpsServer() = default;
  HttpsServer(const HttpsServer&) = delete;
  HttpsServer& operator=(const HttpsServer&) = delete;
  virtual ~HttpsServer() = default;

  virtual uint16_t port() const = 0;
};

}  // namespace muster::service
