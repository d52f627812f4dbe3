#include "kube/http/route.h"

#include <algorithm>
#include <utility>

#include <absl/strings/ascii.h>

#include "base/text.h"
#include "kube/net/tunnel.h"

namespace muster::kube {

absl::StatusOr<Route> Route::Create(const ClusterConfig& config, const std::string& user_agent) {
  Route route;
  absl::StatusOr<Url> server = ParseServerUrl(config.server);
  if (!server.ok()) return absl::InvalidArgumentError(Cat("server: ", server.status().message()));
  route.server_ = *std::move(server);
  route.tls_name_ = config.tls_server_name.empty() ? route.server_.host : config.tls_server_name;

  const std::string proxy_url =
      config.proxy_url.empty() ? ProxyFromEnvironment(route.server_) : config.proxy_url;
  if (!proxy_url.empty()) {
    absl::StatusOr<Url> proxy = ParseUrl(proxy_url, "http");
    if (!proxy.ok()) {
      const char* source = config.proxy_url.empty() ? "HTTPS_PROXY or HTTP_PROXY" : "proxy-url";
      return absl::InvalidArgumentError(Cat(source, ": ", proxy.status().message()));
    }
    if (proxy->scheme == "https") {
      absl::StatusOr<TlsContext> tls =
          TlsContext::Create({.skip_verification = config.insecure_skip_tls_verify});
      if (!tls.ok()) return tls.status();
      route.proxy_tls_ = *std::move(tls);
    }
    route.proxy_ = *proxy;
    if (route.forwarded() && !proxy->user.empty()) {
      route.headers_.emplace_back("proxy-authorization", BasicAuthorization(proxy->user, proxy->password));
    }
  }

  route.headers_.emplace_back("user-agent", user_agent.empty() ? "muster" : user_agent);
  for (const auto& [name, value] : config.impersonation_headers) {
    route.headers_.emplace_back(absl::AsciiStrToLower(name), value);
  }
  for (const auto& [name, value] : route.headers_) {
    if (!FitsInHeader(value))
      return absl::InvalidArgumentError(Cat("the ", name, " header has a control character"));
  }
  return route;
}

std::string Route::ServerName() const {
  return Cat(server_.scheme, "://", server_.HostHeader(), server_.path);
}

std::unique_ptr<ByteStream> Route::NewStream(IoLoop& loop, const std::optional<TlsContext>& tls) const {
  const Url& first_hop = proxy_ ? *proxy_ : server_;
  std::unique_ptr<ByteStream> stream = loop.NewTcpStream(first_hop.host, first_hop.port);
  if (proxy_tls_) stream = proxy_tls_->Wrap(std::move(stream), first_hop.host, /*offer_http2=*/false);
  if (proxy_ && !forwarded()) stream = NewTunnel(std::move(stream), *proxy_, server_);
  if (tls) stream = tls->Wrap(std::move(stream), tls_name_, /*offer_http2=*/true);
  return stream;
}

RequestPreamble Route::Preamble(const std::string& authorization) const {
  RequestPreamble preamble{.scheme = server_.scheme,
                           .authority = server_.HostHeader(),
                           .target_prefix = forwarded() ? ServerName() : server_.path,
                           .headers = headers_};
  if (!authorization.empty()) preamble.headers.emplace_back("authorization", authorization);
  return preamble;
}

bool FitsInHeader(std::string_view value) {
  return std::ranges::none_of(value, [](unsigned char c) { return absl::ascii_iscntrl(c); });
}

}  // namespace muster::kube
