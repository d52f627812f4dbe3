#include "kube/api_protocol.h"

#include <absl/strings/ascii.h>

#include "base/text.h"
#include "kube/net/url.h"

namespace muster::kube {

std::string GroupVersionPath(const ResourceType& type) {
  return type.group.empty() ? Cat("/api/", type.version) : Cat("/apis/", type.group, "/", type.version);
}

std::string ResourcePath(const ResourceType& type, std::string_view ns, std::string_view name,
                         std::string_view subresource) {
  std::string path = GroupVersionPath(type);
  if (!ns.empty()) absl::StrAppend(&path, "/namespaces/", UrlEscaped(ns));
  absl::StrAppend(&path, "/", ToAbsl(type.plural));
  if (!name.empty()) absl::StrAppend(&path, "/", UrlEscaped(name));
  if (!subresource.empty()) absl::StrAppend(&path, "/", UrlEscaped(subresource));
  return path;
}

absl::StatusOr<Encoding> EncodingOfResponse(const HttpResponse& response) {
  if (const std::optional<Encoding> encoding = EncodingOf(response.content_type)) return *encoding;
  return absl::InvalidArgumentError(
      Cat("the server answered with Content-Type ", Quoted(response.content_type), ", not protobuf or JSON"));
}

ApiFailure FailureOf(const HttpResponse& response) {
  if (!response.error.ok()) return {.message = std::string(response.error.message())};
  const Encoding encoding = EncodingOf(response.content_type).value_or(Encoding::kJson);
  const std::optional<ApiFailure> status = DecodeFailure(response.body, encoding);
  ApiFailure failure = status.value_or(ApiFailure{});
  failure.code = response.code;
  failure.version_unusable = failure.version_unusable || response.code == 410;
  if (response.retry_after) failure.retry_after_seconds = static_cast<int>(response.retry_after->count());
  if (failure.message.empty()) {
    const std::string_view text = status ? "" : FromAbsl(absl::StripAsciiWhitespace(response.body));
    failure.message = Cat("HTTP ", response.code, text.empty() ? "" : Cat(": ", Quoted(text)));
  }
  return failure;
}

}  // namespace muster::kube
