#include "framework/config/extender_config.h"

#include <algorithm>
#include <limits>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>

#include "base/text.h"

namespace muster {
namespace {

bool FitsInUrl(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) { return absl::ascii_isgraph(letter) && letter != '#'; });
}

std::string ReadVerb(const Field& field) {
  std::string verb = field.String();
  if (!FitsInUrl(verb))
    field.Fail(Cat("expected the end of a URL, such as \"filter\", found ", Quoted(verb)));
  return verb;
}

// An error never shows the URL, which may hold a password.
std::string ReadUrlPrefix(const Field& field) {
  std::string url = field.Required().String();
  if (!absl::StartsWithIgnoreCase(url, "http://") && !absl::StartsWithIgnoreCase(url, "https://")) {
    field.Fail("expected a URL that starts with http:// or https://");
    return "";
  }
  const size_t host = url.find("//") + 2;
  if (url.find('@', host) < url.find('/', host)) {
    field.Fail("expected a URL without a user or password; use tlsConfig.certFile to authenticate");
  } else if (!FitsInUrl(url) || absl::StrContains(url, "?")) {
    field.Fail(R"(expected a URL without spaces, "?" or "#")");
  } else if (host == url.size() || url[host] == '/' || url[host] == ':') {
    field.Fail("expected a URL with a host");
  }
  url.erase(url.find_last_not_of('/') + 1);
  return url;
}

std::string ReadBase64(const Field& field) {
  std::string text = field.String();
  const bool is_pem = absl::StrContains(text, "-----BEGIN");
  std::erase_if(text, absl::ascii_isspace);
  std::string bytes;
  if (is_pem || !absl::Base64Unescape(text, &bytes)) {
    field.Fail(Cat("expected base64", is_pem ? ", found PEM text; encode it once more" : ""));
  }
  return bytes;
}

ExtenderTls ReadTls(const Field& field) {
  field.AllowOnly(
      {"insecure", "serverName", "certFile", "keyFile", "caFile", "certData", "keyData", "caData"});
  ExtenderTls tls{.skip_verification = field["insecure"].Bool(false),
                  .server_name = field["serverName"].String(),
                  .ca_data = ReadBase64(field["caData"]),
                  .ca_file = field["caFile"].String(),
                  .certificate_data = ReadBase64(field["certData"]),
                  .certificate_file = field["certFile"].String(),
                  .key_data = ReadBase64(field["keyData"]),
                  .key_file = field["keyFile"].String()};
  if (tls.skip_verification && !(tls.ca_data.empty() && tls.ca_file.empty())) {
    field["insecure"].Fail("expected either this or a CA (caFile, caData), found both");
  }
  if ((tls.certificate_data.empty() && tls.certificate_file.empty()) !=
      (tls.key_data.empty() && tls.key_file.empty())) {
    field.Fail("expected both a certificate (certFile, certData) and its key (keyFile, keyData), or neither");
  }
  return tls;
}

void ReadTransport(const Field& field, ExtenderConfig& extender, std::vector<std::string>& warnings) {
  const Duration timeout = field["httpTimeout"].GoDuration({});
  if (timeout < Duration::zero() || timeout > std::chrono::hours(24)) {
    field["httpTimeout"].Fail("expected a positive duration of at most 24h");
  }
  if (timeout > Duration::zero()) extender.timeout = timeout;

  extender.tls = ReadTls(field["tlsConfig"]);
  const bool enable_https = field["enableHTTPS"].Bool(false);
  // An entry without verbs only names resources for the scheduler to ignore.
  if (!extender.takes_calls()) {
    field["urlPrefix"].String();
    return;
  }
  extender.url_prefix = ReadUrlPrefix(field["urlPrefix"]);
  if (!enable_https) return;
  ExtenderTls& tls = extender.tls;
  if (!absl::StartsWithIgnoreCase(extender.url_prefix, "https://")) {
    warnings.push_back(Cat(field["enableHTTPS"].Where(), ": has no effect: urlPrefix starts with http://"));
  } else if (tls.ca_data.empty() && tls.ca_file.empty() && !std::exchange(tls.skip_verification, true)) {
    warnings.push_back(
        Cat(field["enableHTTPS"].Where(),
            ": the extender's certificate is not verified without tlsConfig.caFile or caData"));
  }
}

bool IsExtendedResourceName(const std::string& name) {
  const size_t slash = name.find('/');
  const auto allowed = [](char letter) {
    return absl::ascii_isalnum(letter) || absl::StrContains("-_./", letter);
  };
  return std::ranges::count(name, '/') == 1 && slash > 0 && slash + 1 < name.size() &&
         std::ranges::all_of(name, allowed) && !absl::StrContains(name, "kubernetes.io/") &&
         !name.starts_with("requests.");
}

void ReadManagedResources(const Field& list, ExtenderConfig& extender, std::set<std::string>& taken) {
  for (const Field& entry : list.Items()) {
    entry.AllowOnly({"name", "ignoredByScheduler"});
    const std::string name = entry["name"].Required().String();
    if (!IsExtendedResourceName(name)) {
      entry["name"].Fail(Cat("expected an extended resource such as example.com/gpu, found ", Quoted(name)));
    } else if (!taken.insert(name).second) {
      entry["name"].Fail(Cat("expected each resource once among all extenders, found ", name, " again"));
    }
    extender.managed_resources.push_back(name);
    if (entry["ignoredByScheduler"].Bool(false)) extender.ignored_resources.push_back(name);
  }
}

}  // namespace

std::vector<ExtenderConfig> ReadExtenders(const Field& list, std::vector<std::string>& warnings) {
  std::vector<ExtenderConfig> extenders;
  std::set<std::string> managed;
  bool has_binder = false;
  for (const Field& field : list.Items()) {
    field.AllowOnly({"urlPrefix", "filterVerb", "prioritizeVerb", "preemptVerb", "bindVerb", "weight",
                     "enableHTTPS", "tlsConfig", "httpTimeout", "nodeCacheCapable", "managedResources",
                     "ignorable"});
    ExtenderConfig& extender =
        extenders.emplace_back(ExtenderConfig{.where = field.Where(),
                                              .filter_verb = ReadVerb(field["filterVerb"]),
                                              .prioritize_verb = ReadVerb(field["prioritizeVerb"]),
                                              .preempt_verb = ReadVerb(field["preemptVerb"]),
                                              .bind_verb = ReadVerb(field["bindVerb"]),
                                              .node_cache_capable = field["nodeCacheCapable"].Bool(false),
                                              .ignorable = field["ignorable"].Bool(false)});
    extender.weight = extender.prioritize_verb.empty()
                          ? field["weight"].Int(0)
                          : field["weight"].Required().Int(1, 1, std::numeric_limits<int32_t>::max());
    if (!extender.bind_verb.empty() && std::exchange(has_binder, true)) {
      field["bindVerb"].Fail("expected at most one extender that binds, found a second");
    }
    ReadTransport(field, extender, warnings);
    ReadManagedResources(field["managedResources"], extender, managed);
  }
  std::vector<ExtenderConfig> ordered;
  for (const bool ignorable : {false, true}) {
    std::ranges::copy_if(extenders, std::back_inserter(ordered),
                         [&](const ExtenderConfig& extender) { return extender.ignorable == ignorable; });
  }
  return ordered;
}

}  // namespace muster
