#pragma once

#include <span>
#include <string_view>

#include "cel/arena.h"
#include "cel/tree.h"

namespace muster::cel {

struct Tree {
  const Node* root = nullptr;
  size_t slots = 0;  // How many variables are in scope at once, at most. The caller's come first.
  size_t steps = 0;  // What evaluating its constant parts took.
};

// Builds the tree of `expression` in `arena`. Throws CompileError.
Tree ParseExpression(std::string_view expression, std::span<const std::string_view> variables, Arena& arena);

}  // namespace muster::cel
