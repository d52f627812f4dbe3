#include "service/tls_context.h"

#include <algorithm>

#include "base/text.h"

namespace muster::service {
namespace {

constexpr int kMaxClientChainBytes = 32768;

void AskForClientCertificates(SSL_CTX* tls) {
  SSL_CTX_set_verify(tls, SSL_VERIFY_PEER, nullptr);
  // The access gate judges the chain, so that a probe or a token gets through whatever is shown beside it.
  SSL_CTX_set_cert_verify_callback(tls, [](X509_STORE_CTX*, void*) { return 1; }, nullptr);
  SSL_CTX_set_max_cert_list(tls, kMaxClientChainBytes);
  // A resumed session would not show its chain again.
  SSL_CTX_set_session_cache_mode(tls, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(tls, 0);
  SSL_CTX_set_options(tls, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
}

std::string DerOf(const X509* certificate) {
  unsigned char* bytes = nullptr;
  const int size = i2d_X509(certificate, &bytes);
  std::string der(bytes, bytes + std::max(size, 0));
  OPENSSL_free(bytes);
  return der;
}

}  // namespace

absl::StatusOr<std::unique_ptr<boost::asio::ssl::context>> NewServerTls(const TlsIdentity& identity,
                                                                        bool require_tls13) {
  using Context = boost::asio::ssl::context;
  auto tls = std::make_unique<Context>(Context::tls_server);
  SSL_CTX* native = tls->native_handle();
  SSL_CTX_set_min_proto_version(native, require_tls13 ? TLS1_3_VERSION : TLS1_2_VERSION);
  AskForClientCertificates(native);
  // Without this, OpenSSL would ask the terminal for an encrypted key's password.
  SSL_CTX_set_default_passwd_cb(native, [](char*, int, int, void*) { return -1; });
  try {
    tls->use_certificate_chain(boost::asio::buffer(identity.certificate_chain));
  } catch (const boost::system::system_error& error) {
    return absl::InvalidArgumentError(
        Cat(identity.certificate_source, ": expected a PEM certificate: ", error.code().message()));
  }
  absl::Status wrong_key = absl::InvalidArgumentError(Cat(
      identity.key_source, ": expected the unencrypted PEM private key of ", identity.certificate_source));
  try {
    tls->use_private_key(boost::asio::buffer(identity.private_key), Context::pem);
  } catch (const boost::system::system_error&) {
    return wrong_key;
  }
  if (SSL_CTX_check_private_key(native) == 1) return tls;
  ERR_clear_error();
  return wrong_key;
}

std::vector<std::string> PeerCertificates(const SSL* connection) {
  const X509* leaf = SSL_get0_peer_certificate(connection);
  if (leaf == nullptr) return {};
  std::vector<std::string> chain{DerOf(leaf)};
  // On a server this stack lacks the leaf.
  const STACK_OF(X509)* rest = SSL_get_peer_cert_chain(connection);
  for (int i = 0; i < sk_X509_num(rest); ++i) chain.push_back(DerOf(sk_X509_value(rest, i)));
  return chain;
}

}  // namespace muster::service
