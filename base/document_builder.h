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
  // Whether a text may have several documents, and a map two equal keys. Its objects are packed.
  bool manifests = false;
  size_t max_values = kMaxValues;
  // Of those that are in memory as trees. A packed object counts as one.
  size_t max_unpacked_values = kMaxValues;
};

// What the documents of one text have used of those limits.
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

  // `spelling` is the scalar as written, which is what counts when it is a key.
  void AddScalar(Value value, const std::string& spelling, Anchor anchor = 0);
  void AddAlias(Anchor anchor, int line);
  void Open(Value::Type type, int line, Anchor anchor = 0);
  void Close();

  const std::optional<ParseProblem>& problem() const { return problem_; }
  const ValueCounts& counts() const { return counts_; }
  // Null until the outermost value is complete. The next document may follow, and counts toward the same
  // limit.
  ValuePtr TakeRoot();

 private:
  struct Subtree {
    ValuePtr value;
    size_t size = 1;  // With aliases expanded.
    size_t height = 0;
  };
  struct KeyPlace {
    int line = 0;
    size_t index = 0;  // Among the map's members.
  };
  struct OpenValue {
    Value value;
    Anchor anchor = 0;
    // Whether it is an object or a list of objects, as opposed to a part of an object.
    bool is_outer = false;
    bool holds_packed = false;
    size_t count_before = 0;
    size_t height = 1;
    std::optional<Member> awaiting_value;
    absl::flat_hash_map<std::string, KeyPlace> keys;
    std::vector<ValuePtr> merged;
  };

  bool WantsKey() const;
  bool IsOuter(Value::Type type) const;
  void Remember(const Subtree& subtree, Anchor anchor);
  void AddKey(const std::string& key, int line);
  bool Admit(size_t size, size_t height, int line);
  void Attach(const Subtree& subtree);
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
