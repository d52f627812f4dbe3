#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "cel/arena.h"
#include "cel/tree.h"
#include "cel/workspace.h"

namespace muster::cel {

using Operands = std::vector<const Node*>;

// Makes the nodes of a tree. What depends on no variable, such as quantity("80Gi"), it evaluates at once, as
// far as a small budget goes. Methods throw CompileError for the place `offset`.
class TreeBuilder {
 public:
  explicit TreeBuilder(Arena& arena);

  const Node* Constant(Value value);
  const Node* Text(Kind kind, std::string_view text);
  const Node* Variable(size_t slot);
  const Node* Call(size_t offset, std::string_view name, CallStyle style, Operands operands);
  // `node`, with these operands.
  const Node* Make(size_t offset, Node node, const Operands& operands);

  size_t steps_spent() const { return folding_.steps_spent(); }

 private:
  const Node* Precompiled(const Node* pattern);

  Arena& arena_;
  Workspace folding_;
  bool may_fold_ = true;
};

}  // namespace muster::cel
