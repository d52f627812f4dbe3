#include "cel/syntax/words.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include <absl/strings/numbers.h>

#include "base/text.h"

namespace muster::cel {

const Macro* FindMacro(std::string_view name) {
  static constexpr auto kMacros = std::to_array<Macro>({
      {"all", Operation::kAll, 1, 2},
      {"exists", Operation::kExists, 1, 2},
      {"exists_one", Operation::kExistsOne, 1, 2},
      {"existsOne", Operation::kExistsOne, 1, 2},
      {"filter", Operation::kFilter},
      {"map", Operation::kTransformList, 1, 1, true},
      {"transformList", Operation::kTransformList, 2, 2, true},
      {"transformMap", Operation::kTransformMap, 2, 2, true},
      {"transformMapEntry", Operation::kTransformMapEntry, 2, 2, true},
      {"sortBy", Operation::kSortBy},
      {"optMap", Operation::kOptMap},
      {"optFlatMap", Operation::kOptFlatMap},
  });
  const auto* found = std::ranges::find(kMacros, name, &Macro::name);
  return found == kMacros.end() ? nullptr : found;
}

bool IsReservedWord(std::string_view word) {
  static constexpr auto kReserved = std::to_array<std::string_view>(
      {"as",       "break",   "const",  "continue", "else", "false", "for",
       "function", "if",      "import", "in",       "let",  "loop",  "namespace",
       "null",     "package", "return", "true",     "var",  "void",  "while"});
  return std::ranges::find(kReserved, word) != kReserved.end();
}

std::optional<Value> NamedConstant(std::string_view name) {
  if (name == "true" || name == "false") return Value::Bool(name == "true");
  if (name == "null") return Value();
  for (int i = 0; i <= static_cast<int>(Kind::kCidr); ++i) {
    if (TypeName(static_cast<Kind>(i)) == name) return Value::Type(static_cast<Kind>(i));
  }
  return std::nullopt;
}

int Precedence(const Token& token) {
  const std::string& text = token.text;
  if (token.kind == TokenKind::kWord) return text == "in" ? 3 : 0;
  if (token.kind != TokenKind::kPunctuation) return 0;
  if (text == "||") return 1;
  if (text == "&&") return 2;
  if (text == "==" || text == "!=" || text[0] == '<' || text[0] == '>') return 3;
  if (text == "+" || text == "-") return 4;
  return text == "*" || text == "/" || text == "%" ? 5 : 0;
}

Value NumberValue(const Token& token, bool negative) {
  if (token.kind == TokenKind::kDouble) {
    double value = 0;
    if (absl::SimpleAtod(token.text, &value) && std::isfinite(value)) {
      return Value::Double(negative ? -value : value);
    }
  } else {
    const bool hex = token.text.starts_with("0x");
    const char* end = token.text.data() + token.text.size();
    uint64_t value = 0;
    if (std::from_chars(token.text.data() + (hex ? 2 : 0), end, value, hex ? 16 : 10).ec == std::errc()) {
      if (token.kind == TokenKind::kUint) return Value::Uint(value);
      const uint64_t most = uint64_t{std::numeric_limits<int64_t>::max()} + (negative ? 1 : 0);
      if (value <= most) return Value::Int(static_cast<int64_t>(negative ? 0 - value : value));
    }
  }
  throw CompileError(token.offset, Cat("the number ", Truncated(token.text, 64), " is out of range"));
}

}  // namespace muster::cel
