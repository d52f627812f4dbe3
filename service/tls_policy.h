#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace muster::service {

// What a port accepts in a handshake.
struct TlsPolicy {
  bool require_tls13 = false;  // TLS 1.2 is the least otherwise.
  // The only suites to offer, by Kubernetes' names; empty for OpenSSL's defaults. As in Kubernetes, a list
  // that names no suite of TLS 1.3 leaves that version's alone.
  std::vector<std::string> cipher_suites;
};

// Whether Kubernetes takes `name` in --tls-cipher-suites.
bool IsCipherSuite(std::string_view name);

}  // namespace muster::service
