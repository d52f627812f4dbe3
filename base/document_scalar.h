#pragma once

#include <string>

#include "base/document_tree.h"

namespace muster::document {

// What an unquoted scalar means to Kubernetes, which reads YAML 1.1: `yes` and `off` are booleans, `0x1F`,
// `010` and `1_000` are numbers, and dates are strings.
Value ResolvePlainScalar(const std::string& text, int line);

}  // namespace muster::document
