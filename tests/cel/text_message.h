#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace muster::test {

// A field of a file in protobuf's text format, read without a schema.
struct TextField {
  std::string name;
  std::string scalar;  // Without quotes and escapes.
  std::vector<TextField> fields;

  // The first field of this name, or null.
  const TextField* Find(std::string_view wanted) const;
  // Throws if there is none.
  const TextField& operator[](std::string_view wanted) const;
};

// Throws if the file is missing or malformed.
TextField ReadTextMessage(const std::string& path);

}  // namespace muster::test
