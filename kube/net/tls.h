#pragma once

#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "kube/net/byte_stream.h"

struct ssl_ctx_st;

namespace muster::kube {

// All in PEM.
struct TlsSettings {
  std::string authorities;  // Empty for the system's roots.
  std::string certificate;  // The client's, then any intermediates; or empty.
  std::string key;
  bool skip_verification = false;

  bool operator==(const TlsSettings&) const = default;
};

// Checked settings for TLS 1.2 or later. Copies share them.
class TlsContext {
 public:
  static absl::StatusOr<TlsContext> Create(const TlsSettings& settings);

  // TLS over `lower`, to a peer whose certificate must hold `server_name`, a host name or an IP address.
  std::unique_ptr<ByteStream> Wrap(std::unique_ptr<ByteStream> lower, const std::string& server_name,
                                   bool offer_http2) const;

 private:
  explicit TlsContext(std::shared_ptr<ssl_ctx_st> context) : context_(std::move(context)) {}

  std::shared_ptr<ssl_ctx_st> context_;
};

}  // namespace muster::kube
