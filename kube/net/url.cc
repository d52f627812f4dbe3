#include "kube/net/url.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <arpa/inet.h>

#include "base/text.h"

namespace muster::kube {
namespace {

struct IpAddress {
  std::array<unsigned char, 16> bytes{};
  int bits = 0;
};

std::optional<IpAddress> ParseIp(const std::string& text) {
  IpAddress address;
  if (inet_pton(AF_INET, text.c_str(), address.bytes.data()) == 1) address.bits = 32;
  if (inet_pton(AF_INET6, text.c_str(), address.bytes.data()) == 1) address.bits = 128;
  return address.bits > 0 ? std::optional(address) : std::nullopt;
}

bool InNetwork(const std::string& host, const std::string& cidr) {
  const size_t slash = cidr.find('/');
  const std::optional<IpAddress> address = ParseIp(host);
  const std::optional<IpAddress> network = ParseIp(cidr.substr(0, slash));
  if (!address || !network || address->bits != network->bits) return false;
  int prefix = network->bits;
  if (slash != std::string::npos && !absl::SimpleAtoi(cidr.substr(slash + 1), &prefix)) return false;
  if (prefix < 0 || prefix > network->bits) return false;
  for (int bit = 0; bit < prefix; ++bit) {
    if (((address->bytes[bit / 8] ^ network->bytes[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
  }
  return true;
}

bool NoProxyCovers(std::string entry, const Url& server) {
  if (entry == "*" || entry == server.HostAndPort() || InNetwork(server.host, entry)) return true;
  if (const std::string port = Cat(":", server.port); entry.ends_with(port)) {
    entry.resize(entry.size() - port.size());
  }
  if (entry.starts_with("*.")) entry.erase(0, 1);
  if (entry.empty() || IsIpAddress(server.host)) return false;
  return server.host == entry || server.host.ends_with(entry.starts_with('.') ? entry : Cat(".", entry));
}

std::string EitherVariable(const char* upper, const char* lower) {
  const std::string value = EnvironmentVariable(upper);
  return value.empty() ? EnvironmentVariable(lower) : value;
}

std::string UrlUnescaped(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    int byte = 0;
    if (text[i] == '%' && i + 2 < text.size() && absl::SimpleHexAtoi(ToAbsl(text.substr(i + 1, 2)), &byte)) {
      plain.push_back(static_cast<char>(byte));
      i += 2;
    } else {
      plain.push_back(text[i]);
    }
  }
  return plain;
}

uint16_t UsualPort(std::string_view scheme) {
  if (scheme == "https") return 443;
  return scheme == "http" ? 80 : 1080;
}

std::string Bracketed(const std::string& host) {
  return host.find(':') == std::string::npos ? host : Cat("[", host, "]");
}

absl::Status ReadHostAndPort(std::string_view text, Url& url) {
  const bool bracketed = text.starts_with('[');
  const size_t end = bracketed ? text.find(']') : std::min(text.find(':'), text.size());
  if (end == std::string_view::npos) return absl::InvalidArgumentError("the URL's IPv6 address lacks its ]");
  url.host = absl::AsciiStrToLower(ToAbsl(bracketed ? text.substr(1, end - 1) : text.substr(0, end)));
  if (url.host.empty()) return absl::InvalidArgumentError("the URL has no host");
  text.remove_prefix(bracketed ? end + 1 : end);
  int port = UsualPort(url.scheme);
  if (!text.empty() &&
      (text.front() != ':' || !absl::SimpleAtoi(ToAbsl(text.substr(1)), &port) || port < 1 || port > 65535)) {
    return absl::InvalidArgumentError("the URL's port is not a number from 1 to 65535");
  }
  url.port = static_cast<uint16_t>(port);
  return absl::OkStatus();
}

}  // namespace

std::string Url::HostAndPort() const { return Cat(Bracketed(host), ":", port); }

std::string Url::HostHeader() const { return port == UsualPort(scheme) ? Bracketed(host) : HostAndPort(); }

absl::StatusOr<Url> ParseUrl(std::string_view text, std::string_view default_scheme) {
  text = FromAbsl(absl::StripAsciiWhitespace(ToAbsl(text)));
  if (std::ranges::any_of(text, [](unsigned char c) { return !absl::ascii_isgraph(c); })) {
    return absl::InvalidArgumentError("the URL has a space or a character that is not printable ASCII");
  }
  Url url{.scheme = std::string(default_scheme)};
  if (const size_t end = text.find("://"); end != std::string_view::npos) {
    url.scheme = absl::AsciiStrToLower(ToAbsl(text.substr(0, end)));
    text.remove_prefix(end + 3);
  }
  if (url.scheme == "socks5h") url.scheme = "socks5";
  if (url.scheme != "https" && url.scheme != "http" && url.scheme != "socks5") {
    return absl::InvalidArgumentError("the URL's scheme is not https, http or, for a proxy, socks5");
  }
  text = text.substr(0, text.find_first_of("?#"));
  std::string_view authority = text.substr(0, text.find('/'));
  url.path = text.substr(authority.size());
  while (url.path.ends_with('/')) url.path.pop_back();
  if (const size_t at = authority.rfind('@'); at != std::string_view::npos) {
    const size_t colon = std::min(authority.find(':'), at);
    url.user = UrlUnescaped(authority.substr(0, colon));
    if (colon < at) url.password = UrlUnescaped(authority.substr(colon + 1, at - colon - 1));
    authority.remove_prefix(at + 1);
  }
  if (absl::Status read = ReadHostAndPort(authority, url); !read.ok()) return read;
  return url;
}

absl::StatusOr<Url> ParseServerUrl(std::string_view text) {
  absl::StatusOr<Url> url = ParseUrl(text, "https");
  if (!url.ok()) return url;
  if (url->scheme == "socks5") return absl::InvalidArgumentError("the URL's scheme is not https or http");
  if (!url->user.empty() || !url->password.empty()) {
    return absl::InvalidArgumentError("the URL holds a user name; credentials belong in a kubeconfig's user");
  }
  return url;
}

std::string UrlEscaped(std::string_view text) {
  constexpr std::string_view kHex = "0123456789ABCDEF";
  // As a whole segment, dots would step through the path.
  const bool dots_are_safe = text != "." && text != "..";
  std::string escaped;
  escaped.reserve(text.size());
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (absl::ascii_isalnum(byte) || c == '-' || c == '_' || c == '~' || (c == '.' && dots_are_safe)) {
      escaped.push_back(c);
    } else {
      escaped.append({'%', kHex[byte >> 4U], kHex[byte & 0xFU]});
    }
  }
  return escaped;
}

bool IsIpAddress(const std::string& host) { return ParseIp(host).has_value(); }

std::string ProxyFromEnvironment(const Url& server) {
  if (server.host == "localhost" || InNetwork(server.host, "127.0.0.0/8") || InNetwork(server.host, "::1")) {
    return "";
  }
  const std::string exempt = absl::AsciiStrToLower(EitherVariable("NO_PROXY", "no_proxy"));
  for (const auto entry : absl::StrSplit(exempt, absl::ByAnyChar(", "), absl::SkipEmpty())) {
    if (NoProxyCovers(std::string(entry), server)) return "";
  }
  return server.scheme == "https" ? EitherVariable("HTTPS_PROXY", "https_proxy")
                                  : EitherVariable("HTTP_PROXY", "http_proxy");
}

std::string EnvironmentVariable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here sets variables.
  return value != nullptr ? value : "";
}

}  // namespace muster::kube
