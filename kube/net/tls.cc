#include "kube/net/tls.h"

#include <array>
#include <utility>
#include <vector>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/check.h"
#include "base/text.h"
#include "kube/net/url.h"

namespace muster::kube {
namespace {

using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;
using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;

std::string TakeOpenSslError() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "unknown error";
}

Bio ReaderOf(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

// Without it OpenSSL would prompt on the terminal.
int NoPassphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) { return -1; }

std::vector<Certificate> ReadCertificates(const std::string& pem) {
  const Bio reader = ReaderOf(pem);
  std::vector<Certificate> certificates;
  while (X509* next = PEM_read_bio_X509(reader.get(), nullptr, NoPassphrase, nullptr)) {
    certificates.emplace_back(next, X509_free);
  }
  ERR_clear_error();
  return certificates;
}

absl::Status TrustAuthorities(const std::string& pem, SSL_CTX* context) {
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  if (pem.empty()) {
    SSL_CTX_set_default_verify_paths(context);
    return absl::OkStatus();
  }
  const std::vector<Certificate> authorities = ReadCertificates(pem);
  if (authorities.empty())
    return absl::InvalidArgumentError("the certificate authority holds no PEM certificate");
  X509_STORE* store = SSL_CTX_get_cert_store(context);
  for (const Certificate& authority : authorities) X509_STORE_add_cert(store, authority.get());
  // A cluster's authority is often an intermediate one, given without its root.
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
  return absl::OkStatus();
}

absl::Status UseClientCertificate(const TlsSettings& settings, SSL_CTX* context) {
  const std::vector<Certificate> chain = ReadCertificates(settings.certificate);
  if (chain.empty()) return absl::InvalidArgumentError("the client certificate holds no PEM certificate");
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(ReaderOf(settings.key).get(), nullptr, NoPassphrase, nullptr), EVP_PKEY_free);
  ERR_clear_error();
  if (key == nullptr) return absl::InvalidArgumentError("the client key holds no unencrypted PEM key");
  if (SSL_CTX_use_cert_and_key(context, chain.front().get(), key.get(), nullptr, 1) != 1) {
    return absl::InvalidArgumentError(
        Cat("the client certificate and key cannot be used: ", TakeOpenSslError()));
  }
  for (size_t i = 1; i < chain.size(); ++i) SSL_CTX_add1_chain_cert(context, chain[i].get());
  return absl::OkStatus();
}

// OpenSSL works on memory here, so the stream below may be a socket, a tunnel or more TLS.
class TlsStream final : public ByteStream, private ByteStream::Listener {
 public:
  TlsStream(SSL_CTX* context, std::unique_ptr<ByteStream> lower, std::string server_name, bool offer_http2)
      : lower_(std::move(lower)), ssl_(SSL_new(context), SSL_free), server_name_(std::move(server_name)) {
    Check(ssl_ != nullptr, "OpenSSL has memory");
    SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_connect_state(ssl_.get());
    if (offer_http2) {
      constexpr auto kProtocols =
          std::to_array<unsigned char>({2, 'h', '2', 8, 'h', 't', 't', 'p', '/', '1', '.', '1'});
      SSL_set_alpn_protos(ssl_.get(), kProtocols.data(), kProtocols.size());
    }
  }

  void Open(ByteStream::Listener& listener) override {
    listener_ = &listener;
    lower_->Open(*this);
  }

  void Write(std::string_view bytes) override {
    if (listener_ == nullptr) return;
    // Memory takes all of it, and a session that has failed says so on the next read.
    SSL_write(ssl_.get(), bytes.data(), static_cast<int>(bytes.size()));
    SendRecords();
  }

  bool SpeaksHttp2() const override {
    const unsigned char* name = nullptr;
    unsigned size = 0;
    SSL_get0_alpn_selected(ssl_.get(), &name, &size);
    return size == 2 && name[0] == 'h' && name[1] == '2';
  }

 private:
  void OnOpen() override {
    if (ExpectServerName()) {
      Advance();
    } else {
      OnClosed(absl::InvalidArgumentError(Cat("TLS: ", Quoted(server_name_), " is not a valid server name")));
    }
  }

  void OnBytes(std::string_view bytes) override {
    if (listener_ == nullptr) return;
    BIO_write(SSL_get_rbio(ssl_.get()), bytes.data(), static_cast<int>(bytes.size()));
    Advance();
  }

  void OnClosed(const absl::Status& why) override {
    if (listener_ != nullptr) std::exchange(listener_, nullptr)->OnClosed(why);
  }

  bool ExpectServerName() {
    X509_VERIFY_PARAM* checks = SSL_get0_param(ssl_.get());
    if (IsIpAddress(server_name_)) return X509_VERIFY_PARAM_set1_ip_asc(checks, server_name_.c_str()) == 1;
    X509_VERIFY_PARAM_set_hostflags(
        checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    return SSL_ctrl(ssl_.get(), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
                    server_name_.data()) == 1 &&
           X509_VERIFY_PARAM_set1_host(checks, server_name_.data(), server_name_.size()) == 1;
  }

  void Advance() {
    ERR_clear_error();
    if (!established_) {
      if (const int result = SSL_do_handshake(ssl_.get()); result != 1) {
        WaitOrFail(result);
        return;
      }
      established_ = true;
      listener_->OnOpen();
    }
    while (true) {
      const int size = SSL_read(ssl_.get(), plain_.data(), static_cast<int>(plain_.size()));
      if (size <= 0) {
        WaitOrFail(size);
        return;
      }
      listener_->OnBytes({plain_.data(), static_cast<size_t>(size)});
    }
  }

  void WaitOrFail(int result) {
    const int error = SSL_get_error(ssl_.get(), result);
    SendRecords();
    if (error == SSL_ERROR_WANT_READ) return;
    if (error == SSL_ERROR_ZERO_RETURN) {
      OnClosed(absl::OkStatus());
      return;
    }
    std::string problem = TakeOpenSslError();
    const auto verdict = SSL_get_verify_result(ssl_.get());
    if (verdict != X509_V_OK && SSL_get_verify_mode(ssl_.get()) != SSL_VERIFY_NONE) {
      problem = Cat("the certificate of ", server_name_,
                    " is not trusted: ", X509_verify_cert_error_string(verdict));
    }
    OnClosed(absl::UnavailableError(Cat("TLS: ", problem)));
  }

  void SendRecords() {
    BIO* records = SSL_get_wbio(ssl_.get());
    char* data = nullptr;
    const auto size = BIO_ctrl(records, BIO_CTRL_INFO, 0, static_cast<void*>(&data));
    if (size <= 0) return;
    lower_->Write({data, static_cast<size_t>(size)});
    BIO_ctrl(records, BIO_CTRL_RESET, 0, nullptr);
  }

  std::unique_ptr<ByteStream> lower_;
  std::unique_ptr<SSL, decltype(&SSL_free)> ssl_;
  std::string server_name_;
  ByteStream::Listener* listener_ = nullptr;  // Null once closed.
  bool established_ = false;
  std::array<char, 16384> plain_{};
};

}  // namespace

absl::StatusOr<TlsContext> TlsContext::Create(const TlsSettings& settings) {
  std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  if (context == nullptr) return absl::InternalError(Cat("cannot set up TLS: ", TakeOpenSslError()));
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
  absl::Status status;
  if (!settings.skip_verification) status = TrustAuthorities(settings.authorities, context.get());
  if (status.ok() && !(settings.certificate.empty() && settings.key.empty())) {
    status = UseClientCertificate(settings, context.get());
  }
  if (!status.ok()) return status;
  return TlsContext(std::move(context));
}

std::unique_ptr<ByteStream> TlsContext::Wrap(std::unique_ptr<ByteStream> lower,
                                             const std::string& server_name, bool offer_http2) const {
  return std::make_unique<TlsStream>(context_.get(), std::move(lower), server_name, offer_http2);
}

}  // namespace muster::kube
