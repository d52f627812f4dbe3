#include "kube/net/url.h"

#include <cstdlib>
#include <memory>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <boost/asio/ip/address.hpp>
#include <boost/asio/ip/network_v4.hpp>
#include <boost/asio/ip/network_v6.hpp>
#include <curl/curl.h>

#include "base/text.h"

namespace muster::kube {
namespace {

namespace ip = boost::asio::ip;

// Whether `address` is `entry`, or lies in it if that is a network in CIDR notation.
bool Contains(const std::string& entry, const ip::address& address) {
  boost::system::error_code error;
  if (ip::make_address(entry, error) == address) return !error;
  if (address.is_v4()) {
    const ip::network_v4 network = ip::make_network_v4(entry, error = {});
    return !error && ip::network_v4(address.to_v4(), network.prefix_length()).network() == network.network();
  }
  const ip::network_v6 network = ip::make_network_v6(entry, error = {});
  return !error && ip::network_v6(address.to_v6(), network.prefix_length()).network() == network.network();
}

// libcurl 7.88 cannot decide this as Go does: it matches no IPv6 entry, no port and no leading "*.".
bool NoProxyCovers(absl::string_view entry, const Url& server) {
  if (entry == "*" || entry == server.HostAndPort()) return true;
  boost::system::error_code is_name;
  const ip::address address = ip::make_address(server.host, is_name);
  if (!is_name) return Contains(std::string(entry), address);
  absl::ConsumeSuffix(&entry, Cat(":", server.port));
  if (absl::StartsWith(entry, "*.")) entry.remove_prefix(1);
  return Cat(".", server.host).ends_with(Cat(".", entry)) ||
         (absl::StartsWith(entry, ".") && absl::EndsWith(server.host, entry));
}

std::string EitherVariable(const char* upper, const char* lower) {
  const std::string value = EnvironmentVariable(upper);
  return value.empty() ? EnvironmentVariable(lower) : value;
}

uint16_t UsualPort(std::string_view scheme) {
  if (scheme == "https") return 443;
  return scheme == "http" ? 80 : 1080;
}

std::string Bracketed(const std::string& host) {
  return host.find(':') == std::string::npos ? host : Cat("[", host, "]");
}

// Returns an empty string for a part that `url` lacks.
std::string PartOf(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  curl_url_get(url, part, &text, 0);
  const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
  return text != nullptr ? text : "";
}

}  // namespace

std::string Url::HostAndPort() const { return Cat(Bracketed(host), ":", port); }

std::string Url::HostHeader() const { return port == UsualPort(scheme) ? Bracketed(host) : HostAndPort(); }

absl::StatusOr<Url> ParseUrl(std::string_view text, std::string_view default_scheme) {
  text = FromAbsl(absl::StripAsciiWhitespace(ToAbsl(text)));
  const std::string whole =
      text.find("://") == std::string_view::npos ? Cat(default_scheme, "://", text) : std::string(text);
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parts(curl_url(), curl_url_cleanup);
  const CURLUcode code =
      curl_url_set(parts.get(), CURLUPART_URL, whole.c_str(), CURLU_NON_SUPPORT_SCHEME | CURLU_PATH_AS_IS);
  if (code != CURLUE_OK)
    return absl::InvalidArgumentError(Cat("the URL is not valid: ", curl_url_strerror(code)));
  const auto part = [&](CURLUPart which) { return PartOf(parts.get(), which); };
  Url url{.scheme = absl::AsciiStrToLower(part(CURLUPART_SCHEME)),
          .login = Cat(part(CURLUPART_USER), ":", part(CURLUPART_PASSWORD), "@"),
          .host = absl::AsciiStrToLower(absl::StripSuffix(absl::StripPrefix(part(CURLUPART_HOST), "["), "]")),
          .path = part(CURLUPART_PATH)};
  if (url.login == ":@") url.login.clear();
  if (!part(CURLUPART_ZONEID).empty()) url.host += Cat("%", part(CURLUPART_ZONEID));
  while (url.path.ends_with('/')) url.path.pop_back();
  if (url.scheme == "socks5h") url.scheme = "socks5";
  if (url.scheme != "https" && url.scheme != "http" && url.scheme != "socks5") {
    return absl::InvalidArgumentError("the URL's scheme is not https, http or, for a proxy, socks5");
  }
  const std::string port = part(CURLUPART_PORT);
  url.port = port.empty() ? UsualPort(url.scheme) : static_cast<uint16_t>(std::stoi(port));
  return url;
}

absl::StatusOr<Url> ParseServerUrl(std::string_view text) {
  absl::StatusOr<Url> url = ParseUrl(text, "https");
  if (!url.ok()) return url;
  if (url->scheme == "socks5") return absl::InvalidArgumentError("the URL's scheme is not https or http");
  if (!url->login.empty()) {
    return absl::InvalidArgumentError("the URL holds a user name; credentials belong in a kubeconfig's user");
  }
  return url;
}

std::string UrlEscaped(std::string_view text) {
  // As a whole segment, dots would step through the path.
  if (text == "." || text == "..") return text == "." ? "%2E" : "%2E%2E";
  const std::unique_ptr<char, decltype(&curl_free)> escaped(
      curl_easy_escape(nullptr, text.empty() ? "" : text.data(), static_cast<int>(text.size())), curl_free);
  return escaped.get();
}

std::string UrlUnescaped(const std::string& text) {
  int size = 0;
  const std::unique_ptr<char, decltype(&curl_free)> plain(
      curl_easy_unescape(nullptr, text.c_str(), static_cast<int>(text.size()), &size), curl_free);
  return {plain.get(), static_cast<size_t>(size)};
}

std::string ProxyFromEnvironment(const Url& server) {
  if (server.host == "localhost") return "";
  const std::string exempt =
      Cat("127.0.0.0/8,::1,", absl::AsciiStrToLower(EitherVariable("NO_PROXY", "no_proxy")));
  for (const auto entry : absl::StrSplit(exempt, absl::ByAnyChar(", "), absl::SkipEmpty())) {
    if (NoProxyCovers(entry, server)) return "";
  }
  return server.scheme == "https" ? EitherVariable("HTTPS_PROXY", "https_proxy")
                                  : EitherVariable("HTTP_PROXY", "http_proxy");
}

std::string EnvironmentVariable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing here sets variables.
  return value != nullptr ? value : "";
}

}  // namespace muster::kube
