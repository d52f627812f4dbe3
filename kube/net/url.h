#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <absl/status/statusor.h>

namespace muster::kube {

struct Url {
  std::string scheme;  // http, https or socks5.
  std::string user;
  std::string password;
  std::string host;  // An IPv6 address has no brackets here.
  uint16_t port = 0;
  std::string path;  // Still escaped, and without a trailing slash.

  std::string HostAndPort() const;
  // As HostAndPort, less the scheme's usual port.
  std::string HostHeader() const;
};

// An error never repeats `text`, which may hold a password.
absl::StatusOr<Url> ParseUrl(std::string_view text, std::string_view default_scheme);

// As ParseUrl, for an API server: https unless it says http, and without a password.
absl::StatusOr<Url> ParseServerUrl(std::string_view text);

// `text` as one path segment or query value.
std::string UrlEscaped(std::string_view text);

bool IsIpAddress(const std::string& host);

// The proxy that HTTPS_PROXY or HTTP_PROXY names for `server`; empty if NO_PROXY covers it or it is local.
std::string ProxyFromEnvironment(const Url& server);

// Empty if unset.
std::string EnvironmentVariable(const char* name);

}  // namespace muster::kube
