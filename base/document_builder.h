#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "base/document_tree.h"

namespace muster::document {

struct ParseProblem {
  int line = 0;
  std::string text;
};

struct ParseRules {
  bool last_key_wins = false;                 // Otherwise two equal keys in one map are an error.
  bool (*must_stay)(const Value&) = nullptr;  // Even so, such a member is not replaced by another value.
  bool first_document_only = false;           // The rest of the text is not even parsed.
  bool manifests = false;  // The text may have several documents, and its objects are packed.
  size_t max_values = kMaxValues;
  // The limit on values that are in memory as trees, where a packed object counts as one.
  size_t max_unpacked_values = kMaxValues;
};

// What the documents of one text have used of the limits in ParseRules.
struct ValueCounts {
  size_t all = 0;
  size_t packed = 0;
};

// Assembles one document from a parser's events. After the first problem it ignores them.
class TreeBuilder {
 public:
  // The parser's number for an anchor; 0 for none.
  using Anchor = size_t;

  // `counts` are those of the text's earlier documents.
  TreeBuilder(const ParseRules& rules, const ValueCounts& counts) : rules_(rules), counts_(counts) {}

  void AddScalar(Value value, Anchor anchor = 0);
  void AddAlias(Anchor anchor, int line);
  void Open(Value::Type type, int line, Anchor anchor = 0);
  void Close();

  const std::optional<ParseProblem>& problem() const { return problem_; }
  const ValueCounts& counts() const { return counts_; }
  // Returns null until the outermost value is complete. The next document may follow, and counts toward the
  // same limits.
  ValuePtr TakeRoot();

 private:
  struct Subtree {
    Value value;
    size_t size = 1;  // The number of values, with aliases expanded.
    size_t height = 0;
  };
  struct OpenValue {
    Value value;
    Anchor anchor = 0;
    // Whether the value is an object or a list of objects, as opposed to a part of an object.
    bool is_outer = false;
    bool holds_packed = false;
    size_t count_before = 0;
    size_t height = 1;
    std::optional<Value> key;                          // The key whose value comes next.
    absl::flat_hash_map<std::string, size_t> indices;  // The place of each key among the children.
    std::vector<Value> merged;                         // The maps under merge keys.
  };

  bool WantsKey() const;
  bool IsOuter(Value::Type type) const;
  void Finish(Subtree subtree, Anchor anchor);
  bool CountWithinLimits(size_t size, size_t height, int line);
  void AddMember(OpenValue& map, Value member);
  void Fail(int line, std::string text);

  ParseRules rules_;
  ValueCounts counts_;
  std::vector<OpenValue> open_;
  absl::flat_hash_map<Anchor, Subtree> anchors_;
  size_t anchored_values_ = 0;  // Anchors keep their trees until the document ends.
  ValuePtr root_;
  std::optional<ParseProblem> problem_;
};

}  // namespace muster::document
