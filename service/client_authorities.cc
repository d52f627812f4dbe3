#include "service/client_authorities.h"

#include <utility>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "base/text.h"
#include "base/text_file.h"
#include "service/openssl_handles.h"

namespace muster::service {
namespace {

void FreeCertificates(STACK_OF(X509) * stack) { sk_X509_pop_free(stack, X509_free); }
using CertificateStack = std::unique_ptr<STACK_OF(X509), FreedBy<FreeCertificates>>;

BioHandle ReaderOf(std::string_view bytes) {
  return BioHandle(BIO_new_mem_buf(bytes.data(), static_cast<int>(bytes.size())));
}

// Null if one of them is malformed.
CertificateStack ParseChain(const std::vector<std::string>& chain) {
  CertificateStack stack(sk_X509_new_null());
  for (const std::string& der : chain) {
    X509* certificate = d2i_X509_bio(ReaderOf(der).get(), nullptr);
    if (certificate == nullptr || sk_X509_push(stack.get(), certificate) <= 0) {
      X509_free(certificate);
      return nullptr;
    }
  }
  return stack;
}

bool LeadsTo(X509_STORE* authorities, STACK_OF(X509) * chain) {
  const std::unique_ptr<X509_STORE_CTX, FreedBy<X509_STORE_CTX_free>> check(X509_STORE_CTX_new());
  return check && X509_STORE_CTX_init(check.get(), authorities, sk_X509_value(chain, 0), chain) == 1 &&
         X509_STORE_CTX_set_purpose(check.get(), X509_PURPOSE_SSL_CLIENT) == 1 &&
         X509_verify_cert(check.get()) == 1;
}

std::vector<std::string> SubjectParts(const X509* certificate, int id) {
  std::vector<std::string> parts;
  const X509_NAME* subject = X509_get_subject_name(certificate);
  for (int at = X509_NAME_get_index_by_NID(subject, id, -1); at >= 0;
       at = X509_NAME_get_index_by_NID(subject, id, at)) {
    unsigned char* text = nullptr;
    const int size = ASN1_STRING_to_UTF8(&text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, at)));
    if (size > 0) parts.emplace_back(text, text + size);
    OPENSSL_free(text);
  }
  return parts;
}

}  // namespace

absl::StatusOr<ClientAuthorities> ClientAuthorities::FromPem(std::string_view pem, std::string_view source) {
  ClientAuthorities authorities;
  authorities.store_.reset(X509_STORE_new(), X509_STORE_free);
  // As in Go, any certificate of the bundle may end a chain, also one that is not self-signed.
  X509_STORE_set_flags(authorities.store_.get(), X509_V_FLAG_PARTIAL_CHAIN);
  const BioHandle reader = ReaderOf(pem);
  const auto no_password = [](char*, int, int, void*) { return -1; };
  int count = 0;
  while (const CertificateHandle next{PEM_read_bio_X509(reader.get(), nullptr, no_password, nullptr)}) {
    count += X509_STORE_add_cert(authorities.store_.get(), next.get());
  }
  ERR_clear_error();
  if (count == 0) return absl::InvalidArgumentError(Cat(source, ": expected PEM certificates"));
  return authorities;
}

absl::StatusOr<ClientAuthorities> ClientAuthorities::Load(const std::string& path) {
  const absl::StatusOr<std::string> pem = ReadTextFile(path);
  if (!pem.ok()) return pem.status();
  return FromPem(*pem, path);
}

std::optional<CertifiedUser> ClientAuthorities::Verify(const std::vector<std::string>& chain) const {
  if (store_ == nullptr || chain.empty()) return std::nullopt;
  const CertificateStack parsed = ParseChain(chain);
  const bool trusted = parsed && LeadsTo(store_.get(), parsed.get());
  ERR_clear_error();
  if (!trusted) return std::nullopt;
  const X509* leaf = sk_X509_value(parsed.get(), 0);
  std::vector<std::string> names = SubjectParts(leaf, NID_commonName);
  if (names.empty()) return std::nullopt;
  return CertifiedUser{.name = std::move(names.back()), .groups = SubjectParts(leaf, NID_organizationName)};
}

}  // namespace muster::service
