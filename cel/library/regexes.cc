#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include <re2/re2.h>

#include "base/code_points.h"
#include "cel/library/function.h"
#include "cel/limits.h"

namespace muster::cel {
namespace {

using enum Kind;

// Returns null and sets `error` if the pattern is invalid.
std::shared_ptr<const RE2> BuildRegex(Workspace& work, std::string_view pattern, Value& error) {
  // A Unicode class is a few bytes that stand for hundreds of ranges.
  const size_t classes = std::ranges::count(pattern, 'p') + std::ranges::count(pattern, 'P');
  const bool has_escapes = pattern.find('\\') != std::string_view::npos;
  work.Spend(300 + (pattern.size() * 30) + (has_escapes ? classes * 10'000 : 0));
  RE2::Options options;
  options.set_log_errors(false);
  options.set_max_mem(kMaxRegexBytes);
  auto regex = std::make_shared<const RE2>(re2::StringPiece(pattern.data(), pattern.size()), options);
  if (regex->ok()) {
    work.Spend(static_cast<size_t>(regex->ProgramSize()) * 20);
    return regex;
  }
  if (regex->error_code() == RE2::ErrorPatternTooLarge) work.Spend(kMaxRegexBytes / 2);
  error = work.Error("invalid regular expression ", Quoted(pattern), ": ", Truncated(regex->error(), 200));
  return nullptr;
}

// At worst a search takes each byte through each instruction.
void SpendOnMatching(Workspace& work, const RE2& regex, size_t bytes) {
  work.Spend(10 + (bytes * (1 + (static_cast<size_t>(regex.ProgramSize()) / 8))));
}

std::optional<std::string_view> FirstMatch(Workspace& work, const RE2& regex, std::string_view text,
                                           size_t from) {
  SpendOnMatching(work, regex, text.size() - from);
  if (text.empty()) text = "";  // RE2 wants a pointer.
  re2::StringPiece match;
  if (!regex.Match({text.data(), text.size()}, from, text.size(), RE2::UNANCHORED, &match, 1))
    return std::nullopt;
  return std::string_view(match.data(), match.size());
}

Value MatchesRegex(Workspace& work, Arguments args) {
  const RE2& regex = args[1].object<RE2>();
  SpendOnMatching(work, regex, args[0].size());
  const std::string_view text = args[0].text();
  return Value::Bool(RE2::PartialMatch({text.data(), text.size()}, regex));
}

Value FindRegex(Workspace& work, Arguments args) {
  return Value::String(FirstMatch(work, args[1].object<RE2>(), args[0].text(), 0).value_or(""));
}

Value FindAllRegex(Workspace& work, Arguments args) {
  const std::string_view text = args[0].text();
  const uint64_t limit = args.size() == 3 ? args[2].as_uint() : std::string_view::npos;
  std::vector<Value> matches;
  std::optional<size_t> previous_end;
  for (size_t from = 0; from <= text.size() && matches.size() < limit;) {
    const std::optional<std::string_view> match = FirstMatch(work, args[1].object<RE2>(), text, from);
    if (!match) break;
    const size_t end = text.empty() ? 0 : static_cast<size_t>(match->data() - text.data()) + match->size();
    // An empty match right after another does not count.
    if (!match->empty() || end != previous_end) matches.push_back(Value::String(*match));
    previous_end = end;
    from = match->empty() ? end + std::max<size_t>(FirstCodePoints(text.substr(end), 1).size(), 1) : end;
  }
  return work.NewList(matches);
}

// For a pattern that was not compiled along with the expression.
template <Implementation kBody>
Value WithPatternText(Workspace& work, Arguments args) {
  Value error;
  const std::shared_ptr<const RE2> regex = BuildRegex(work, args[1].text(), error);
  if (!regex) return error;
  std::vector<Value> compiled(args.begin(), args.end());
  compiled[1] = Value::Object(kRegex, regex.get());
  return kBody(work, compiled);
}

template <Implementation kBody, Kind... kMore>
void AddWithPattern(Library& library, CallStyle style, std::string_view name) {
  library.Add(style, name, {kString, kRegex, kMore...}, kBody);
  library.Add(style, name, {kString, kString, kMore...}, WithPatternText<kBody>);
}

}  // namespace

Value CompileRegex(Workspace& work, std::string_view pattern) {
  // RE2 caches states as it matches, so a program may keep only a few dozen.
  work.SpendMemory(size_t{8} << 10U);
  Value error;
  std::shared_ptr<const RE2> regex = BuildRegex(work, pattern, error);
  return regex ? Value::Object(kRegex, work.arena().Adopt(std::move(regex))) : error;
}

void AddRegexes(Library& library) {
  AddWithPattern<MatchesRegex>(library, CallStyle::kGlobal, "matches");
  AddWithPattern<MatchesRegex>(library, CallStyle::kMethod, "matches");
  AddWithPattern<FindRegex>(library, CallStyle::kMethod, "find");
  AddWithPattern<FindAllRegex>(library, CallStyle::kMethod, "findAll");
  AddWithPattern<FindAllRegex, kInt>(library, CallStyle::kMethod, "findAll");
}

}  // namespace muster::cel
