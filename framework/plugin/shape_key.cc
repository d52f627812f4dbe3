#include "framework/plugin/shape_key.h"

#include <array>

#include <openssl/sha.h>

namespace muster {

void ShapeKey::Put(const std::string& text) {
  Put(text.size());
  bytes_ += text;
}

std::string ShapeKey::Compact() const {
  return bytes_.size() <= kMaxPlainBytes ? '=' + bytes_ : '#' + DigestFrom(0);
}

std::string ShapeKey::DigestFrom(size_t start) const {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes_.data()) + start, bytes_.size() - start, digest.data());
  return {digest.begin(), digest.end()};
}

void ShapeKey::Put(const Requirement& requirement) {
  Add(requirement.key, requirement.op, requirement.values);
}

void ShapeKey::Put(const Toleration& toleration) {
  Add(toleration.key, toleration.value, toleration.op, toleration.effect);
}

}  // namespace muster
