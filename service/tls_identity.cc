#include "service/tls_identity.h"

#include <cstdint>
#include <memory>
#include <random>
#include <string_view>
#include <vector>

#include <openssl/ec.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "base/text_file.h"
#include "service/openssl_handles.h"

namespace muster::service {
namespace {

using KeyHandle = std::unique_ptr<EVP_PKEY, FreedBy<EVP_PKEY_free>>;
using ExtensionHandle = std::unique_ptr<X509_EXTENSION, FreedBy<X509_EXTENSION_free>>;

bool AddExtension(X509* certificate, int id, const char* value) {
  const ExtensionHandle extension(X509V3_EXT_conf_nid(nullptr, nullptr, id, value));
  return extension != nullptr && X509_add_ext(certificate, extension.get(), -1) == 1;
}

bool FillAndSign(X509* certificate, EVP_PKEY* key) {
  constexpr int64_t kHour = 3600;
  constexpr std::string_view kSubject = "muster";
  const std::vector<unsigned char> subject(kSubject.begin(), kSubject.end());
  X509_NAME* name = X509_get_subject_name(certificate);
  return X509_set_version(certificate, X509_VERSION_3) == 1 &&
         ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), uint64_t{std::random_device()()} + 1) ==
             1 &&
         X509_gmtime_adj(X509_getm_notBefore(certificate), -kHour) != nullptr &&
         X509_gmtime_adj(X509_getm_notAfter(certificate), kHour * 24 * 365) != nullptr &&
         X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, subject.data(),
                                    static_cast<int>(subject.size()), -1, 0) == 1 &&
         X509_set_issuer_name(certificate, name) == 1 && X509_set_pubkey(certificate, key) == 1 &&
         AddExtension(certificate, NID_subject_alt_name, "DNS:localhost,IP:127.0.0.1,IP:::1") &&
         AddExtension(certificate, NID_ext_key_usage, "serverAuth") &&
         X509_sign(certificate, key, EVP_sha256()) > 0;
}

std::string TakeText(BIO* buffer) {
  std::string text(BIO_ctrl_pending(buffer), '\0');
  BIO_read(buffer, text.data(), static_cast<int>(text.size()));
  return text;
}

}  // namespace

absl::StatusOr<TlsIdentity> LoadTlsIdentity(const std::string& certificate_file,
                                            const std::string& key_file) {
  const absl::StatusOr<std::string> chain = ReadTextFile(certificate_file);
  if (!chain.ok()) return chain.status();
  const absl::StatusOr<std::string> key = ReadTextFile(key_file);
  if (!key.ok()) return key.status();
  return TlsIdentity{.certificate_chain = *chain,
                     .private_key = *key,
                     .certificate_source = certificate_file,
                     .key_source = key_file};
}

absl::StatusOr<TlsIdentity> SelfSignedIdentity() {
  const KeyHandle key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  const CertificateHandle certificate(X509_new());
  const BioHandle certificate_pem(BIO_new(BIO_s_mem()));
  const BioHandle key_pem(BIO_new(BIO_s_mem()));
  if (!key || !certificate || !certificate_pem || !key_pem || !FillAndSign(certificate.get(), key.get()) ||
      PEM_write_bio_X509(certificate_pem.get(), certificate.get()) != 1 ||
      PEM_write_bio_PrivateKey(key_pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) != 1) {
    return absl::InternalError("OpenSSL cannot make a self-signed certificate");
  }
  return TlsIdentity{.certificate_chain = TakeText(certificate_pem.get()),
                     .private_key = TakeText(key_pem.get()),
                     .certificate_source = "the self-signed certificate",
                     .key_source = "the generated key"};
}

}  // namespace muster::service
