#pragma once

#include <memory>
#include <optional>
#include <string>

#include "kube/http/exchange.h"
#include "kube/kubeconfig.h"
#include "kube/net/io_loop.h"
#include "kube/net/tls.h"
#include "kube/net/url.h"

namespace muster::kube {

// The way to a server: directly or by a proxy, with or without TLS.
class Route {
 public:
  static absl::StatusOr<Route> Create(const ClusterConfig& config, const std::string& user_agent);

  bool encrypted() const { return server_.scheme == "https"; }
  // For logs.
  std::string ServerName() const;
  std::string Host() const { return server_.HostHeader(); }

  // `tls` is needed if encrypted().
  std::unique_ptr<ByteStream> NewStream(IoLoop& loop, const std::optional<TlsContext>& tls) const;
  // `authorization` may be empty.
  RequestPreamble Preamble(const std::string& authorization) const;

 private:
  Route() = default;
  // An HTTP proxy forwards plain requests itself; all else needs a tunnel.
  bool forwarded() const { return proxy_ && proxy_->scheme != "socks5" && !encrypted(); }

  Url server_;
  std::string tls_name_;
  std::optional<Url> proxy_;
  std::optional<TlsContext> proxy_tls_;
  Headers headers_;
};

// False if `value` has a control character, which could end the header and begin another.
bool FitsInHeader(std::string_view value);

}  // namespace muster::kube
