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
  // Whether a text may have several documents, and a map two equal keys.
  bool manifests = false;
  size_t max_values = kMaxValues;
};

// Assembles one document from a parser's events. After the first problem it ignores them.
class TreeBuilder {
 public:
  // The parser's number for an anchor; 0 for none.
  using Anchor = size_t;

  explicit TreeBuilder(const ParseRules& rules) : rules_(rules) {}

  // `spelling` is the scalar as written, which is what counts when it is a key.
  void AddScalar(Value value, const std::string& spelling, Anchor anchor = 0);
  void AddAlias(Anchor anchor, int line);
  void Open(Value::Type type, int line, Anchor anchor = 0);
  void Close();

  const std::optional<ParseProblem>& problem() const { return problem_; }
  // Null until the outermost value is complete. The next document may follow, and counts toward the same
  // limit.
  ValuePtr TakeRoot();

 private:
  struct Subtree {
    ValuePtr value;
    size_t size = 1;  // With aliases expanded.
    size_t height = 0;
  };
  struct OpenValue {
    Value value;
    Anchor anchor = 0;
    size_t count_before = 0;
    size_t height = 1;
    std::optional<Member> awaiting_value;
    absl::flat_hash_map<std::string, int> key_lines;
    std::vector<ValuePtr> merged;
  };

  bool WantsKey() const;
  void AddKey(const std::string& key, int line);
  bool Admit(size_t size, size_t height, int line);
  void Attach(const Subtree& subtree, Anchor anchor);
  void Fail(int line, std::string text);

  ParseRules rules_;
  std::vector<OpenValue> open_;
  absl::flat_hash_map<Anchor, Subtree> anchors_;
  size_t count_ = 0;
  ValuePtr root_;
  std::optional<ParseProblem> problem_;
};

}  // namespace muster::document
