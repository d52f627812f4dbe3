#include "cel/program.h"

#include <algorithm>

#include <absl/cleanup/cleanup.h>
#include <absl/container/inlined_vector.h>

#include "base/check.h"
#include "base/code_points.h"
#include "base/text.h"
#include "cel/evaluator.h"
#include "cel/syntax/lexer.h"
#include "cel/syntax/parser.h"

namespace muster::cel {
namespace {

std::string LineAndColumn(std::string_view expression, size_t offset) {
  const std::string_view before = expression.substr(0, offset);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  return Cat("line ", std::ranges::count(before, '\n') + 1, ", column ", CountCodePoints(line) + 1);
}

}  // namespace

struct Program::Code {
  Arena arena;
  Tree tree;
  size_t variables = 0;
};

absl::StatusOr<Program> Program::Compile(std::string_view expression,
                                         std::span<const std::string_view> variables) {
  if (expression.size() > kMaxExpressionBytes) {
    return absl::InvalidArgumentError(
        Cat("the expression has ", expression.size(), " bytes, and the limit is ", kMaxExpressionBytes));
  }
  if (!IsUtf8(expression)) return absl::InvalidArgumentError("the expression is not UTF-8");
  auto code = std::make_shared<Code>();
  code->variables = variables.size();
  try {
    code->tree = ParseExpression(expression, variables, code->arena);
  } catch (const CompileError& error) {
    return absl::InvalidArgumentError(Cat(error.what(), " (", LineAndColumn(expression, error.offset), ")"));
  }
  return Program(std::move(code));
}

size_t Program::compile_steps() const { return code_->tree.steps; }

absl::StatusOr<Value> Program::Evaluate(std::span<const Value> variables, Arena& arena,
                                        Budget* budget) const {
  Check(variables.size() == code_->variables, "a program gets the variables that it was compiled with");
  absl::InlinedVector<Value, 8> slots(code_->tree.slots);
  std::ranges::copy(variables, slots.begin());
  Workspace work(arena, budget != nullptr ? budget->max_steps : kMaxSteps, kMaxBuiltBytes);
  const absl::Cleanup report = [&] {
    if (budget != nullptr) budget->spent = work.steps_spent();
  };
  try {
    const Value result = EvaluateTree(*code_->tree.root, {slots.data(), slots.size()}, work);
    if (result.failed()) return absl::InvalidArgumentError(RepairedUtf8(result.text()));
    return result;
  } catch (const LimitExceeded& limit) {
    return absl::ResourceExhaustedError(limit.what());
  }
}

}  // namespace muster::cel
