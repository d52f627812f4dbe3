#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

// The parsed form of a YAML or JSON file. Readers use Field (base/document.h) instead.
namespace muster::document {

inline constexpr size_t kMaxDepth = 100;
inline constexpr size_t kMaxValues = 1'000'000;

struct Value;
// An alias shares its anchor's value.
using ValuePtr = std::shared_ptr<const Value>;

struct Member {
  std::string key;
  int line = 0;
  ValuePtr value;
};

struct Value {
  enum class Type : uint8_t { kNull, kBool, kNumber, kString, kList, kMap };

  Type type = Type::kNull;
  int line = 0;
  bool flag = false;            // kBool.
  std::string text;             // kString as it is; kNumber in decimal or exponent form; a packed kMap.
  std::string spelling;         // Of an unquoted YAML boolean or number, as it was written.
  std::vector<ValuePtr> items;  // kList.
  std::vector<Member> members;  // kMap, in file order, with merge keys resolved.
};

// The one document in `text`, or a null value if there is none. With its aliases expanded, it stays within
// kMaxDepth and kMaxValues. An error starts with `source` and the line.
absl::StatusOr<ValuePtr> ParseTree(std::string_view text, const std::string& source);

// All documents in `text` but the empty ones, as kubectl reads them: of two equal keys the last counts, and
// JSON values may follow each other. A long text may have as many values as it has bytes. A map that is a
// document, or an item of a list of objects, may be packed (base/document_packing.h).
absl::StatusOr<std::vector<ValuePtr>> ParseManifests(std::string_view text, const std::string& source);

}  // namespace muster::document
