#pragma once

#include <string>

#include "kube/http/transport.h"

namespace muster::kube::fixtures {

// A folder that is removed with this object.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::string& path() const { return path_; }
  // Writes an executable file, and returns its path.
  std::string Write(const std::string& name, const std::string& text) const;
  std::string Read(const std::string& name) const;

 private:
  std::string path_;
};

// Sets an environment variable, or unsets it for an empty value, until this object goes.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  const char* name_;
  std::string before_;
};

// In PEM. The certificate is its own authority, and valid for 127.0.0.1 and for `name`.
struct KeyPair {
  std::string certificate;
  std::string key;
};
KeyPair NewKeyPair(const std::string& name);

HttpResponse JsonResponse(int code, std::string body);
std::string StatusJson(int code, const std::string& reason, const std::string& message);
// Of pods whose names are the characters of `names`.
std::string PodListJson(const std::string& names, const std::string& version, const std::string& next = "");
std::string WatchEventJson(const std::string& type, const std::string& name, const std::string& version);
inline constexpr const char* kEndOfObjects =
    R"({"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"8","annotations":{"k8s.io/initial-events-end":"true"}}}})";

}  // namespace muster::kube::fixtures
