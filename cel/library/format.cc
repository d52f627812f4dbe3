// string.format() as version 2 of the strings extension has it, which is the one in Kubernetes.
#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include "cel/library/function.h"

namespace muster::cel {
namespace {

using enum Kind;

constexpr int kMaxPrecision = 100;
constexpr int kMaxFormatDepth = 100;

Value CallGlobal(Workspace& work, std::string_view name, Value argument) {
  return CallFunction(work, FindOverloads(name, CallStyle::kGlobal, 1), {&argument, 1});
}

Value CannotFormat(Workspace& work, char verb, Value value) {
  return work.Error("%", std::string(1, verb), " cannot format a value of type ", TypeName(value.kind()));
}

std::string WithDecimals(double number, int precision) {
  std::array<char, 320 + kMaxPrecision> text{};
  return {text.data(),
          std::to_chars(text.begin(), text.end(), number, std::chars_format::fixed, precision).ptr};
}

Value FormatCollection(Workspace& work, Value collection, int depth);

// %s
Value FormatPlainly(Workspace& work, Value value, int depth) {
  work.Spend(10);
  if (value.is(kList) || value.is(kMap)) return FormatCollection(work, value, depth + 1);
  if (value.is(kNull)) return Value::String("null");
  if (value.is(kType)) return Value::String(TypeName(value.as_type()));
  if (value.is(kOptional) || value.kind() > kTimestamp) return CannotFormat(work, 's', value);
  return CallGlobal(work, "string", value);
}

// Inside a list or map, a value is written as a literal.
Value FormatAsLiteral(Workspace& work, Value value, int depth) {
  if (value.is(kDouble) && std::isfinite(value.as_double())) {
    work.Spend(50);
    return work.NewString(WithDecimals(value.as_double(), 6));
  }
  const Value plain = FormatPlainly(work, value, depth);
  if (plain.failed() ||
      !(value.is_text() || value.is(kDouble) || value.is(kDuration) || value.is(kTimestamp))) {
    return plain;
  }
  const Value quoted = CallGlobal(work, "strings.quote", plain);
  if (value.is(kDuration)) return work.NewString(Cat("duration(", quoted.text(), ")"));
  if (value.is(kTimestamp)) return work.NewString(Cat("timestamp(", quoted.text(), ")"));
  return value.is(kBytes) ? work.NewString(Cat("b", quoted.text())) : quoted;
}

Value FormatCollection(Workspace& work, Value collection, int depth) {
  if (depth > kMaxFormatDepth) return work.Error("%s cannot format values nested ", depth, " deep");
  const bool is_map = collection.is(kMap);
  std::vector<std::pair<std::string_view, std::string_view>> items;
  for (size_t i = 0; i < collection.size(); ++i) {
    const Value key = is_map ? FormatAsLiteral(work, collection.entries()[i].key, depth) : Value::String("");
    const Value value =
        FormatAsLiteral(work, is_map ? collection.entries()[i].value : collection.elements()[i], depth);
    if (value.failed()) return value;
    items.emplace_back(key.text(), value.text());
  }
  if (is_map) std::ranges::sort(items);
  std::string text;
  for (const auto& [key, value] : items) text += Cat(text.empty() ? "" : ", ", key, is_map ? ":" : "", value);
  return work.NewString(Cat(is_map ? "{" : "[", text, is_map ? "}" : "]"));
}

// %f, as in American English: 1,234.50.
Value FormatFixed(Workspace& work, Value value, int precision) {
  const bool names_a_double = value.is(kString) && (value.text() == "NaN" || value.text() == "Infinity" ||
                                                    value.text() == "-Infinity");
  if (names_a_double) value = CallGlobal(work, "double", value);
  if (!value.is(kDouble)) return CannotFormat(work, 'f', value);
  work.Spend(100);
  const double number = value.as_double();
  if (std::isnan(number)) return Value::String("NaN");
  if (std::isinf(number)) return Value::String(number > 0 ? "∞" : "-∞");
  std::string text = WithDecimals(std::abs(number), precision);
  for (size_t at = std::min(text.find('.'), text.size()); at > 3; at -= 3) text.insert(at - 3, 1, ',');
  return work.NewString(Cat(number < 0 ? "-" : "", text));
}

// %b, %o, %d, %x and %X
Value FormatDigits(Workspace& work, char verb, Value value) {
  const int base = verb == 'b' ? 2 : verb == 'o' ? 8 : verb == 'd' ? 10 : 16;
  std::array<char, 66> digits{};
  std::string text;
  if (value.is(kInt) || (value.is(kBool) && base == 2)) {
    text.assign(digits.data(), std::to_chars(digits.begin(), digits.end(), value.as_int(), base).ptr);
  } else if (value.is(kUint)) {
    text.assign(digits.data(), std::to_chars(digits.begin(), digits.end(), value.as_uint(), base).ptr);
  } else if (value.is_text() && base == 16) {
    text = absl::BytesToHexString(ToAbsl(value.text()));
  } else {
    return CannotFormat(work, verb, value);
  }
  if (verb == 'X') absl::AsciiStrToUpper(&text);
  return work.NewString(text);
}

// Formats `value` by the clause that `rest` starts with, after its %, and removes the clause.
Value FormatClause(Workspace& work, std::string_view& rest, Value value) {
  work.Spend(10);
  int precision = 6;
  if (rest.starts_with('.')) {
    const auto read = std::from_chars(rest.data() + 1, rest.data() + rest.size(), precision);
    if (read.ec != std::errc() || precision < 0 || precision > kMaxPrecision) {
      return work.Error("the precision of a formatting clause must be from 0 to ", kMaxPrecision);
    }
    rest.remove_prefix(read.ptr - rest.data());
  }
  if (rest.empty()) return work.Error("the format ends inside a clause");
  const std::string_view verb = rest.substr(0, 1);
  rest.remove_prefix(1);
  if (verb == "s") return FormatPlainly(work, value, 0);
  if (verb == "f") return FormatFixed(work, value, precision);
  if (verb.find_first_of("bodxX") == 0) return FormatDigits(work, verb[0], value);
  return work.Error("unsupported formatting clause ", Quoted(verb));
}

Value Format(Workspace& work, Arguments args) {
  std::string_view rest = args[0].text();
  std::string result;
  size_t used = 0;
  for (size_t at = rest.find('%'); at != std::string_view::npos; at = rest.find('%')) {
    result += rest.substr(0, at);
    rest.remove_prefix(at + 1);
    if (rest.starts_with('%')) {
      result += '%';
      rest.remove_prefix(1);
      continue;
    }
    if (used == args[1].size())
      return work.Error("the format has more clauses than its ", used, " arguments");
    const Value piece = FormatClause(work, rest, args[1].elements()[used++]);
    if (piece.failed()) return piece;
    work.SpendMemory(piece.size());
    result += piece.text();
  }
  return work.NewString(result.append(rest));
}

}  // namespace

void AddFormat(Library& library) { library.Method("format", {kString, kList}, Format); }

}  // namespace muster::cel
