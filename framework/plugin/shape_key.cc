#include "framework/plugin/shape_key.h"

namespace muster {

void ShapeKey::Put(const std::string& text) {
  Put(text.size());
  bytes_ += text;
}

void ShapeKey::Put(const Labels& labels) {
  Put(labels.size());
  for (const auto& [key, value] : labels) Add(key, value);
}

void ShapeKey::Put(const Requirement& requirement) {
  Add(requirement.key, requirement.op, requirement.values);
}

void ShapeKey::Put(const Toleration& toleration) {
  Add(toleration.key, toleration.value, toleration.op, toleration.effect);
}

}  // namespace muster
