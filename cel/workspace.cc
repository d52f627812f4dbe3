#include "cel/workspace.h"

#include <algorithm>

#include "cel/limits.h"

namespace muster::cel {

void Workspace::RunOutOfSteps(size_t wanted) {
  refused_steps_ = std::min(wanted, kMaxSteps);
  throw LimitExceeded(Cat("the evaluation takes more than ", max_steps_, " steps"));
}

void Workspace::SpendMemory(size_t count, size_t bytes_each) {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, bytes_each, &bytes) || bytes > bytes_) {
    throw LimitExceeded(Cat("the evaluation builds more than ", kMaxBuiltBytes >> 20U, " MiB of values"));
  }
  bytes_ -= bytes;
}

Value Workspace::NewText(Kind kind, std::string_view text) {
  SpendMemory(text.size());
  return Value::Text(kind, arena_.Copy(text));
}

Value Workspace::NewList(std::span<const Value> elements) {
  SpendMemory(elements.size(), sizeof(Value));
  return Value::List(arena_.Copy(elements));
}

Value Workspace::NewOptional(Value content) {
  SpendMemory(sizeof(Value));
  return Value::Some(arena_.Keep(content));
}

}  // namespace muster::cel
