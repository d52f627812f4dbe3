#include "tests/kube/fixtures.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "base/check.h"
#include "base/text.h"
#include "kube/net/url.h"

namespace muster::kube::fixtures {
namespace {

void SetVariable(const char* name, const std::string& value) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): tests change the environment while no other thread runs.
  Check((value.empty() ? unsetenv(name) : setenv(name, value.c_str(), 1)) == 0, "the environment changes");
}

template <typename Write>
std::string PemOf(Write write) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> memory(BIO_new(BIO_s_mem()), BIO_free);
  Check(write(memory.get()) == 1, "PEM is written");
  std::string pem(BIO_ctrl_pending(memory.get()), '\0');
  BIO_read(memory.get(), pem.data(), static_cast<int>(pem.size()));
  return pem;
}

}  // namespace

ScratchFolder::ScratchFolder()
    : path_((std::filesystem::temp_directory_path() / "muster-kube-XXXXXX").string()) {
  Check(mkdtemp(path_.data()) != nullptr, "a scratch folder is made");
}

ScratchFolder::~ScratchFolder() { std::filesystem::remove_all(path_); }

std::string ScratchFolder::Write(const std::string& name, const std::string& text) const {
  const std::filesystem::path file = Cat(path_, "/", name);
  std::filesystem::create_directories(file.parent_path());
  // By renaming, so that a reader on another thread never sees half of it.
  const std::string draft = Cat(path_, "/draft");
  std::ofstream(draft) << text;
  std::filesystem::permissions(draft, std::filesystem::perms::owner_all);
  std::filesystem::rename(draft, file);
  return file.string();
}

std::string ScratchFolder::Read(const std::string& name) const {
  std::ostringstream text;
  text << std::ifstream(Cat(path_, "/", name)).rdbuf();
  return text.str();
}

ScopedVariable::ScopedVariable(const char* name, const std::string& value)
    : name_(name), before_(EnvironmentVariable(name)) {
  SetVariable(name, value);
}

ScopedVariable::~ScopedVariable() { SetVariable(name_, before_); }

KeyPair NewKeyPair(const std::string& name) {
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free);
  const std::unique_ptr<X509, decltype(&X509_free)> owned(X509_new(), X509_free);
  X509* certificate = owned.get();
  X509_set_version(certificate, X509_VERSION_3);
  X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
  X509_gmtime_adj(X509_getm_notAfter(certificate), 3600);
  X509_set_pubkey(certificate, key.get());
  X509_NAME* subject = X509_get_subject_name(certificate);
  X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0);
  X509_set_issuer_name(certificate, subject);
  X509_EXTENSION* names =
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, Cat("IP:127.0.0.1,DNS:", name).c_str());
  X509_add_ext(certificate, names, -1);
  X509_EXTENSION_free(names);
  Check(X509_sign(certificate, key.get(), nullptr) > 0, "the certificate is signed");
  return {.certificate = PemOf([&](BIO* out) { return PEM_write_bio_X509(out, certificate); }),
          .key = PemOf([&](BIO* out) {
            return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
          })};
}

HttpResponse JsonResponse(int code, std::string body) {
  return {.code = code, .content_type = "application/json", .body = std::move(body)};
}

std::string StatusJson(int code, const std::string& reason, const std::string& message) {
  return Cat(R"({"kind":"Status","code":)", code, R"(,"reason":)", JsonString(reason), R"(,"message":)",
             JsonString(message), "}");
}

std::string PodListJson(const std::string& names, const std::string& version, const std::string& next) {
  std::string items;
  for (const char name : names) {
    items += Cat(items.empty() ? "" : ",", R"({"metadata":{"name":")", std::string(1, name), R"("}})");
  }
  return Cat(R"({"kind":"PodList","metadata":{"resourceVersion":")", version, R"(","continue":")", next,
             R"("},"items":[)", items, "]}");
}

std::string WatchEventJson(const std::string& type, const std::string& name, const std::string& version) {
  return Cat(R"({"type":")", type, R"(","object":{"metadata":{"name":")", name, R"(","resourceVersion":")",
             version, "\"}}}\n");
}

}  // namespace muster::kube::fixtures
