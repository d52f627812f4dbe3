#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include <absl/strings/ascii.h>

#include "base/code_points.h"
#include "cel/library/function.h"
#include "cel/logic.h"

namespace muster::cel {
namespace {

using enum Kind;

constexpr size_t kNowhere = std::string_view::npos;

// At worst a search compares the part at every place.
void SpendOnFinding(Workspace& work, Arguments args) {
  work.Spend(args[0].size() * (1 + (args[1].size() / 128)) / 2);
}

// Returns the byte offset of the code point at `index`. The end of the text is a valid index.
std::optional<size_t> ByteOffset(std::string_view text, Value index) {
  if (index.as_uint() > CountCodePoints(text)) return std::nullopt;
  return FirstCodePoints(text, index.as_uint()).size();
}

Value OutOfRange(Workspace& work, Value index) { return work.Error("index out of range: ", index.as_int()); }

// Reads an optional count argument; a negative one means no limit.
uint64_t CountLimit(Arguments args, size_t place) {
  return place < args.size() ? args[place].as_uint() : kNowhere;
}

Value CharAt(Workspace& work, Arguments args) {
  const std::optional<size_t> at = ByteOffset(args[0].text(), args[1]);
  return at ? Value::String(FirstCodePoints(args[0].text().substr(*at), 1)) : OutOfRange(work, args[1]);
}

template <bool kLast>
Value IndexInString(Workspace& work, Arguments args) {
  SpendOnFinding(work, args);
  const std::string_view text = args[0].text();
  size_t from = kLast ? text.size() : 0;
  if (args.size() == 3) {
    // As in Kubernetes; the specification wants an error for any offset outside the text.
    if (args[1].size() == 0) return args[2];
    if (args[2].as_int() < 0) return OutOfRange(work, args[2]);
    from = FirstCodePoints(text, args[2].as_uint()).size();
    if (from == text.size()) return Value::Int(-1);
  }
  const size_t at = kLast ? text.rfind(args[1].text(), from) : text.find(args[1].text(), from);
  return Value::Int(at == kNowhere ? -1 : static_cast<int64_t>(CountCodePoints(text.substr(0, at))));
}

Value Substring(Workspace& work, Arguments args) {
  const std::string_view text = args[0].text();
  const std::optional<size_t> from = ByteOffset(text, args[1]);
  if (!from) return OutOfRange(work, args[1]);
  const std::optional<size_t> to = args.size() == 3 ? ByteOffset(text, args[2]) : text.size();
  if (!to) return OutOfRange(work, args[2]);
  if (*from > *to) {
    return work.Error("invalid substring range. start: ", args[1].as_int(), ", end: ", args[2].as_int());
  }
  return Value::String(text.substr(*from, *to - *from));
}

template <char (*kChange)(unsigned char)>
Value ChangeCase(Workspace& work, Arguments args) {
  const std::span<char> changed = work.NewArray<char>(args[0].size());
  std::ranges::transform(args[0].text(), changed.begin(), kChange);
  return Value::String({changed.data(), changed.size()});
}

Value Replace(Workspace& work, Arguments args) {
  SpendOnFinding(work, args);
  std::string_view rest = args[0].text();
  const std::string_view old = args[1].text();
  std::string result;
  for (uint64_t done = 0; done < CountLimit(args, 3); ++done) {
    // The empty string is found at the start and after each code point.
    const bool steps = old.empty() && done > 0;
    const size_t at = steps ? FirstCodePoints(rest, 1).size() : rest.find(old);
    if (at == kNowhere || (steps && rest.empty())) break;
    work.Spend(1);
    work.SpendMemory(at + args[2].size());
    result.append(rest.substr(0, at)).append(args[2].text());
    rest.remove_prefix(at + old.size());
  }
  work.SpendMemory(rest.size());
  return Value::String(work.arena().Copy(result.append(rest)));
}

Value Split(Workspace& work, Arguments args) {
  SpendOnFinding(work, args);
  std::string_view rest = args[0].text();
  const std::string_view separator = args[1].text();
  const uint64_t limit = CountLimit(args, 2);
  if (limit == 0 || (rest.empty() && separator.empty())) return Value::List({});
  std::vector<Value> parts;
  while (parts.size() + 1 < limit) {
    const size_t at = separator.empty() ? FirstCodePoints(rest, 1).size() : rest.find(separator);
    if (at >= rest.size()) break;
    work.SpendMemory(sizeof(Value));
    parts.push_back(Value::String(rest.substr(0, at)));
    rest.remove_prefix(at + separator.size());
  }
  parts.push_back(Value::String(rest));
  return work.NewList(parts);
}

Value JoinStrings(Workspace& work, Arguments args) {
  work.Spend(args[0].size());
  std::string result;
  std::string_view separator;
  for (const Value element : args[0].elements()) {
    if (!element.is(kString)) return Expecting(work, kString, element);
    work.SpendMemory(separator.size() + element.size());
    result.append(separator).append(element.text());
    if (args.size() == 2) separator = args[1].text();
  }
  return Value::String(work.arena().Copy(result));
}

bool IsUnicodeSpace(std::string_view code_point) {
  if (code_point.size() == 1) return absl::ascii_isspace(code_point[0]);
  static constexpr auto kSpaces = std::to_array<std::string_view>(
      {"\u0085", "\u00A0", "\u1680", "\u2028", "\u2029", "\u202F", "\u205F", "\u3000"});
  return (code_point >= "\u2000" && code_point <= "\u200A") || std::ranges::count(kSpaces, code_point) > 0;
}

Value Trim(Workspace& work, Arguments args) {
  const std::string_view text = args[0].text();
  work.Spend(text.size());
  size_t from = kNowhere;
  size_t to = 0;
  for (size_t at = 0; at < text.size();) {
    const std::string_view code_point = FirstCodePoints(text.substr(at), 1);
    if (!IsUnicodeSpace(code_point)) {
      from = std::min(from, at);
      to = at + code_point.size();
    }
    at += code_point.size();
  }
  return Value::String(from == kNowhere ? "" : text.substr(from, to - from));
}

Value QuoteString(Workspace& work, Arguments args) {
  work.Spend(args[0].size());
  std::string result = "\"";
  for (const char c : args[0].text()) {
    const size_t escape = std::string_view("\a\b\f\n\r\t\v\\\"").find(c);
    if (escape != kNowhere) result += '\\';
    result += escape == kNowhere ? c : std::string_view("abfnrtv\\\"")[escape];
  }
  return work.NewString(result + '"');
}

}  // namespace

void AddStrings(Library& library) {
  library.Method("contains", {kString, kString}, [](Workspace& work, Arguments args) {
    SpendOnFinding(work, args);
    return Value::Bool(args[0].text().find(args[1].text()) != kNowhere);
  });
  library.Method("startsWith", {kString, kString}, [](Workspace&, Arguments args) {
    return Value::Bool(args[0].text().starts_with(args[1].text()));
  });
  library.Method("endsWith", {kString, kString}, [](Workspace&, Arguments args) {
    return Value::Bool(args[0].text().ends_with(args[1].text()));
  });
  library.Method("charAt", {kString, kInt}, CharAt);
  library.Method("indexOf", {kString, kString}, IndexInString<false>);
  library.Method("indexOf", {kString, kString, kInt}, IndexInString<false>);
  library.Method("lastIndexOf", {kString, kString}, IndexInString<true>);
  library.Method("lastIndexOf", {kString, kString, kInt}, IndexInString<true>);
  library.Method("lowerAscii", {kString}, ChangeCase<absl::ascii_tolower>);
  library.Method("upperAscii", {kString}, ChangeCase<absl::ascii_toupper>);
  library.Method("replace", {kString, kString, kString}, Replace);
  library.Method("replace", {kString, kString, kString, kInt}, Replace);
  library.Method("split", {kString, kString}, Split);
  library.Method("split", {kString, kString, kInt}, Split);
  library.Method("substring", {kString, kInt}, Substring);
  library.Method("substring", {kString, kInt, kInt}, Substring);
  library.Method("trim", {kString}, Trim);
  library.Method("join", {kList}, JoinStrings);
  library.Method("join", {kList, kString}, JoinStrings);
  library.Global("strings.quote", {kString}, QuoteString);
}

}  // namespace muster::cel
