#include "kube/discovery_index.h"

#include <utility>

#include <absl/strings/match.h>

namespace muster::kube {

void DiscoveryIndex::Poll() {
  if (std::exchange(polling_, true)) return;
  transport_.Start(
      {.target = "/apis",
       .accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json",
       .if_none_match = etag_,
       .timeout = std::chrono::seconds(10)},
      nullptr, [this](const HttpResponse& response) { OnResponse(response); });
}

void DiscoveryIndex::Forget() {
  digest_.reset();
  etag_.clear();
  first_ = false;
}

void DiscoveryIndex::OnResponse(const HttpResponse& response) {
  polling_ = false;
  const bool first = std::exchange(first_, false);
  if (response.code == 403 || response.code == 404) {
    detail_ = Detail::kNone;
    Forget();
  }
  if (!response.error.ok() || response.code != 200) return;
  const bool aggregated = absl::StrContains(response.content_type, "APIGroupDiscoveryList");
  detail_ = aggregated ? Detail::kResources : Detail::kVersions;
  etag_ = response.etag;
  const size_t digest = std::hash<std::string>()(response.body);
  if (std::exchange(digest_, digest) != digest && !first) on_change_();
}

}  // namespace muster::kube
