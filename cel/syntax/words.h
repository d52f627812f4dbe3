#pragma once

#include <optional>
#include <string_view>

#include "cel/syntax/lexer.h"
#include "cel/tree.h"
#include "cel/value.h"

// What single tokens mean.
namespace muster::cel {

// A method that declares variables, such as list.all(x, x > 0).
struct Macro {
  std::string_view name;
  Operation operation;
  size_t fewest_variables = 1;
  size_t most_variables = 1;
  bool takes_filter = false;  // A condition may stand before the body.
};

// Null if `name` is no macro.
const Macro* FindMacro(std::string_view name);

// Whether no variable or global function may have this name.
bool IsReservedWord(std::string_view word);

// The value of true, false, null or the name of a type.
std::optional<Value> NamedConstant(std::string_view name);

// How tightly a binary operator binds, from 1 for ||. 0 for any other token.
int Precedence(const Token& token);

// The value of a number token. Throws CompileError if it is out of range.
Value NumberValue(const Token& token, bool negative);

}  // namespace muster::cel
