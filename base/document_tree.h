#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

// The one tree for parsed YAML and JSON, be it a user's file or a server's reply. Readers of users' files go
// through Field (base/document.h), which records errors with their place.
namespace muster::document {

inline constexpr size_t kMaxDepth = 100;
inline constexpr size_t kMaxValues = 1'000'000;

struct Value {
  // ParseJson puts kTooDeep in place of whatever is nested too deeply, so that is an error only if it is
  // read.
  enum class Type : uint8_t { kNull, kBool, kNumber, kString, kList, kMap, kTooDeep };

  // Returns null if this is no map, lacks the member or has null there.
  const Value* Find(std::string_view name) const;
  // Returns an empty text unless the member is a string.
  std::string_view TextAt(std::string_view name) const;
  // Returns `text`, with a boolean or number spelled as in JSON: `true` for `yes`, and `31` for `0x1F`.
  std::string Canonical() const;

  Type type = Type::kNull;
  int line = 0;                 // Above 0 only for a value from a user's file.
  int key_line = 0;             // The line of `key`, which may be above that of the value.
  std::string key;              // The value's name within its parent, if that is a map.
  std::string text;             // A string's content, a boolean or number as it was written, or a packed map.
  std::vector<Value> children;  // Items or members in file order, with aliases and merge keys resolved.
};

// A pointer to a part of a tree keeps the whole tree alive.
using ValuePtr = std::shared_ptr<const Value>;

// Returns the one document in `text`, or a null value if there is none. With its aliases expanded, it stays
// within kMaxDepth and kMaxValues. An error starts with `source` and the line.
absl::StatusOr<ValuePtr> ParseTree(std::string_view text, const std::string& source);

// As ParseTree, but as kubectl reads a kubeconfig: of two equal keys the last counts, and whatever follows
// the first document is ignored.
absl::StatusOr<ValuePtr> ParseFirstDocument(std::string_view text, const std::string& source);

// Returns all documents in `text` but the empty ones, as kubectl reads them: of two equal keys the last
// counts, and JSON values may follow each other. A long text may have as many values as it has bytes. A map
// that is a document, or an item of a list of objects, may be packed (base/document_packing.h).
// It is an error if a later key would change a member for which `must_stay` is true.
absl::StatusOr<std::vector<ValuePtr>> ParseManifests(std::string_view text, const std::string& source,
                                                     bool (*must_stay)(const Value&) = nullptr);

// Parses strict JSON from a program. An error gives the byte offset, and none of the text. A lower
// `max_depth` saves building the rest.
absl::StatusOr<Value> ParseJson(std::string_view json, size_t max_depth = kMaxDepth);

// Writes compact JSON, with null for what is too deep. Members for which `omit` is true are left out.
using Omit = bool (*)(const Value& parent, const Value& member, size_t depth);
std::string ToJson(const Value& root, Omit omit = nullptr);

// Returns what an unquoted scalar means to Kubernetes, with its canonical text. Kubernetes reads YAML 1.1:
// `yes` and `off` are booleans, `0x1F`, `010` and `1_000` are numbers, and dates are strings.
Value ResolvePlainScalar(const std::string& text);

// A tree takes some twenty times the memory of its text. A packed value takes about as much as the text, so
// that a file of many objects needs the tree of only one at a time. `value` must be a map with no packed map.
Value Pack(const Value& value);

// Returns the tree that was packed. Any other value is returned as it is.
ValuePtr Unpack(const ValuePtr& value);

}  // namespace muster::document
