#pragma once

#include <memory>

#include <openssl/x509.h>

namespace muster::service {

template <auto Free>
struct FreedBy {
  template <typename Handle>
  void operator()(Handle* handle) const {
    Free(handle);
  }
};
using BioHandle = std::unique_ptr<BIO, FreedBy<BIO_free>>;
using CertificateHandle = std::unique_ptr<X509, FreedBy<X509_free>>;

}  // namespace muster::service
