#include "base/document_tree.h"

#include <algorithm>
#include <array>
#include <istream>
#include <iterator>
#include <optional>
#include <streambuf>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include "base/document_builder.h"
#include "base/text.h"

namespace muster::document {
namespace {

constexpr std::string_view kDocumentMarker = "---\n";

// A part of a text that one parser reads.
struct Section {
  std::string_view text;
  int first_line = 1;
  ValueCounts counts;  // What the sections before this one have used of the limits.
};

struct Parsed {
  std::vector<ValuePtr> roots;
  ValueCounts counts;
  std::optional<ParseProblem> problem;
};

// Feeds yaml-cpp, which keeps some hundred bytes for each byte of a bracketed collection until it has seen
// the collection's end. The input ends early if the parser reads too far without reporting a value.
class YamlInput final : public std::streambuf {
 public:
  // The limit is above the largest object that an API server stores.
  static constexpr size_t kMaxLookahead = size_t{2} << 20U;

  // yaml-cpp lets an unclosed quote swallow the rest of a text that ends in a newline. A comment ends this
  // one.
  YamlInput(std::string_view prefix, std::string_view text)
      : parts_{prefix, text, text.ends_with('\n') ? "#" : "\n#"} {}

  void OnValue(int line) {
    lookahead_ = 0;
    line_ = line;
  }
  bool cut_short() const { return cut_short_; }
  // The line of the last value that the parser has reported.
  int line() const { return line_; }

 private:
  int_type underflow() override {
    cut_short_ = cut_short_ || lookahead_ > kMaxLookahead;
    // Blocks are full, because the parser puts the first few bytes back after it has looked at them.
    size_t size = 0;
    for (std::string_view& part : parts_) {
      const size_t copied = part.copy(block_.data() + size, block_.size() - size);
      part.remove_prefix(copied);
      size += copied;
    }
    if (cut_short_ || size == 0) return traits_type::eof();
    lookahead_ += size;
    setg(block_.data(), block_.data(), block_.data() + size);
    return traits_type::to_int_type(block_[0]);
  }

  std::array<std::string_view, 3> parts_;  // The unread rest of the prefix, the text and the closing comment.
  std::array<char, 4096> block_{};
  size_t lookahead_ = 0;
  int line_ = 0;
  bool cut_short_ = false;
};

class YamlEvents final : public YAML::EventHandler {
 public:
  YamlEvents(TreeBuilder& builder, YamlInput& input, int first_line)
      : builder_(builder), input_(input), first_line_(first_line), last_line_(first_line) {}

  int start_offset() const { return start_offset_; }
  int start_line() const { return start_line_; }
  int last_line() const { return last_line_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    start_offset_ = mark.pos;
    start_line_ = first_line_ + mark.line;
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    builder_.AddScalar({.line = Reach(mark)}, anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    builder_.AddAlias(anchor, Reach(mark));
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    const int line = Reach(mark);
    last_line_ = line;
    // The tag "?" marks an unquoted scalar.
    const bool resolve =
        tag == "?" || tag.ends_with(":int") || tag.ends_with(":float") || tag.ends_with(":bool");
    Value value{
        .type = resolve ? ResolvePlainScalar(text).type : Value::Type::kString, .line = line, .text = text};
    if (tag.ends_with(":binary") && !absl::Base64Unescape(text, &value.text)) {
      throw YAML::ParserException(mark, "a !!binary value is not base64");
    }
    builder_.AddScalar(std::move(value), anchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    builder_.Open(Value::Type::kList, Reach(mark), anchor);
  }
  void OnSequenceEnd() override { builder_.Close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    builder_.Open(Value::Type::kMap, Reach(mark), anchor);
  }
  void OnMapEnd() override { builder_.Close(); }

 private:
  // Returns the line of a value that the parser reports.
  int Reach(const YAML::Mark& mark) {
    // The parser can be stopped in no other way.
    if (builder_.problem() || input_.cut_short()) throw YAML::ParserException(mark, "refused");
    input_.OnValue(first_line_ + mark.line);
    return first_line_ + mark.line;
  }

  TreeBuilder& builder_;
  YamlInput& input_;
  int first_line_;
  int start_offset_ = 0;
  int start_line_ = 0;
  int last_line_;  // The line of the latest scalar.
};

// Names the usual causes of a syntax error in pasted text. The parser may stumble a line after the cause.
std::string HiddenCause(const Section& section, int line) {
  int number = section.first_line - 1;
  for (const absl::string_view content : absl::StrSplit(ToAbsl(section.text), '\n')) {
    if (++number > line) break;
    if (number < line - 1) continue;
    const std::string_view view = FromAbsl(content);
    if (view.starts_with("```")) return "; remove the Markdown fence";
    if (view.find("\u00A0") != std::string_view::npos) return Cat("; line ", number, " has a no-break space");
    if (view.substr(0, view.find_first_not_of(" \t")).find('\t') != std::string_view::npos) {
      return "; indent with spaces, not tabs";
    }
  }
  return "";
}

Parsed ParseYamlInput(const Section& section, const ParseRules& rules, YamlInput& input) {
  TreeBuilder builder(rules, section.counts);
  std::istream stream(&input);
  Parsed parsed;
  YamlEvents events(builder, input, section.first_line);
  try {
    YAML::Parser parser(stream);
    for (int previous_offset = -1; parser.HandleNextDocument(events);) {
      if (builder.problem()) return {.problem = builder.problem()};
      // At a stray comma yaml-cpp reports empty documents for ever.
      if (std::exchange(previous_offset, events.start_offset()) == events.start_offset()) {
        return {.problem = {{.line = events.start_line(), .text = "not valid YAML: unexpected character"}}};
      }
      ValuePtr root = builder.TakeRoot();
      if (root == nullptr || root->type == Value::Type::kNull) continue;
      if (!rules.manifests && !parsed.roots.empty()) {
        return {.problem = {{.line = events.start_line(), .text = "expected one document, found a second"}}};
      }
      parsed.roots.push_back(std::move(root));
      if (rules.first_document_only) break;
    }
  } catch (const YAML::Exception& error) {
    if (error.msg == YAML::ErrorMsg::EOF_IN_SCALAR) {
      return {.problem = {{.line = events.last_line(),
                           .text = "not valid YAML: a quote here or just below is never closed"}}};
    }
    const int line = section.first_line + error.mark.line;
    return {.problem = builder.problem().value_or(ParseProblem{
                .line = line, .text = Cat("not valid YAML: ", error.msg, HiddenCause(section, line))})};
  }
  parsed.counts = builder.counts();
  return parsed;
}

Section WithoutLeadingComments(Section section) {
  for (;; ++section.first_line) {
    const size_t end = section.text.find('\n');
    const absl::string_view line = absl::StripLeadingAsciiWhitespace(ToAbsl(section.text.substr(0, end)));
    if (end == std::string_view::npos || (!line.empty() && line[0] != '#')) return section;
    section.text.remove_prefix(end + 1);
  }
}

Parsed ParseYaml(const Section& whole, const ParseRules& rules) {
  const Section section = WithoutLeadingComments(whole);
  // On the line of a marker a bracket cannot begin a key, so the parser need not look for its end first.
  YamlInput input(section.text.starts_with('{') || section.text.starts_with('[') ? "--- " : "", section.text);
  Parsed parsed = ParseYamlInput(section, rules, input);
  if (!input.cut_short()) return parsed;
  return {.problem = {{.line = std::max(input.line(), section.first_line),
                       .text = Cat("a YAML value, or one item in brackets, is longer than ",
                                   YamlInput::kMaxLookahead >> 20U, " MiB")}}};
}

class JsonEvents : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, JsonEvents> {
 public:
  JsonEvents(const Section& section, const rapidjson::MemoryStream& stream, TreeBuilder& builder)
      : text_(section.text), stream_(stream), builder_(builder), line_(section.first_line) {}

  // The line that the parser has reached.
  int Line() {
    for (; counted_ < stream_.Tell(); ++counted_) line_ += text_[counted_] == '\n' ? 1 : 0;
    return line_;
  }

  bool Null() { return Scalar(Value::Type::kNull, ""); }
  bool Bool(bool flag) { return Scalar(Value::Type::kBool, flag ? "true" : "false"); }
  bool RawNumber(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    return Scalar(Value::Type::kNumber, {text, size});
  }
  bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    return Scalar(Value::Type::kString, {text, size});
  }
  bool StartObject() { return Open(Value::Type::kMap); }
  bool EndObject(rapidjson::SizeType /*count*/) { return Close(); }
  bool StartArray() { return Open(Value::Type::kList); }
  bool EndArray(rapidjson::SizeType /*count*/) { return Close(); }

 private:
  bool Scalar(Value::Type type, std::string text) {
    builder_.AddScalar({.type = type, .line = Line(), .text = std::move(text)});
    return !builder_.problem();
  }
  bool Open(Value::Type type) {
    builder_.Open(type, Line());
    return !builder_.problem();
  }
  bool Close() {
    builder_.Close();
    return !builder_.problem();
  }

  std::string_view text_;
  const rapidjson::MemoryStream& stream_;
  TreeBuilder& builder_;
  size_t counted_ = 0;
  int line_;
};

// JSON has its own parser because yaml-cpp refuses some of it, such as surrogate pairs.
Parsed ParseJsonOrFlowYaml(const Section& section, const ParseRules& rules) {
  const std::string_view text = section.text;
  constexpr unsigned kFlags = rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseCommentsFlag |
                              rapidjson::kParseTrailingCommasFlag;
  rapidjson::MemoryStream stream(text.data(), text.size());
  TreeBuilder builder(rules, section.counts);
  JsonEvents events(section, stream, builder);
  Parsed json;
  rapidjson::ParseResult result;
  do {
    result = rapidjson::Reader().Parse < kFlags | rapidjson::kParseStopWhenDoneFlag > (stream, events);
    if (!result.IsError()) json.roots.push_back(builder.TakeRoot());
    if (!result.IsError() && rules.first_document_only) return json;
  } while (!result.IsError());
  const bool ended = result.Code() == rapidjson::kParseErrorDocumentEmpty && !json.roots.empty();
  if (builder.problem()) return {.problem = builder.problem()};
  if (json.roots.size() > 1 && !rules.manifests)
    return {.problem = {{.line = json.roots[1]->line, .text = "expected one document, found a second"}}};
  json.counts = builder.counts();
  if (ended) return json;

  // What was read as JSON is freed before the text is read again.
  json = {};
  builder = TreeBuilder(rules, {});
  Parsed yaml = ParseYaml(section, rules);
  const bool meant_as_json =
      absl::StripLeadingAsciiWhitespace(ToAbsl(text.substr(text.find('{') + 1))).substr(0, 1) == "\"";
  if (yaml.problem && meant_as_json) {
    yaml.problem = {.line = events.Line(),
                    .text = Cat("not valid JSON: ", rapidjson::GetParseError_En(result.Code()))};
  }
  return yaml;
}

Parsed ParseSection(const Section& section, const ParseRules& rules) {
  const std::string_view start = FromAbsl(absl::StripLeadingAsciiWhitespace(ToAbsl(section.text)));
  const bool may_be_json = start.starts_with('{') || start.starts_with("//") || start.starts_with("/*") ||
                           (rules.manifests && start.starts_with('['));
  return may_be_json ? ParseJsonOrFlowYaml(section, rules) : ParseYaml(section, rules);
}

// Where the first line that is only a YAML document marker begins, or npos.
size_t FindDocumentMarker(std::string_view text) {
  if (text.starts_with(kDocumentMarker)) return 0;
  const size_t found = text.find(Cat("\n", kDocumentMarker));
  return found == std::string_view::npos ? found : found + 1;
}

absl::Status ErrorFor(const ParseProblem& problem, const std::string& source) {
  return absl::InvalidArgumentError(
      RepairedUtf8(Cat(source, ":", std::max(problem.line, 1), ": ", problem.text)));
}

absl::StatusOr<ValuePtr> ParseOne(std::string_view text, const std::string& source, const ParseRules& rules) {
  const Parsed parsed = ParseSection({.text = text}, rules);
  if (parsed.problem) return ErrorFor(*parsed.problem, source);
  return parsed.roots.empty() ? std::make_shared<const Value>() : parsed.roots.front();
}

}  // namespace

absl::StatusOr<ValuePtr> ParseTree(std::string_view text, const std::string& source) {
  return ParseOne(text, source, {});
}

absl::StatusOr<ValuePtr> ParseFirstDocument(std::string_view text, const std::string& source) {
  return ParseOne(text, source, {.last_key_wins = true, .first_document_only = true});
}

absl::StatusOr<std::vector<ValuePtr>> ParseManifests(std::string_view text, const std::string& source,
                                                     bool (*must_stay)(const Value&)) {
  // No Kubernetes object is shorter than this.
  constexpr size_t kMinObjectBytes = 32;
  const ParseRules rules{.last_key_wins = true,
                         .must_stay = must_stay,
                         .manifests = true,
                         .max_values = std::max(kMaxValues, text.size()),
                         .max_unpacked_values = std::max(kMaxValues, text.size() / kMinObjectBytes)};
  std::vector<ValuePtr> roots;
  // Each document gets its own parser, so that a long one in JSON may stand beside others in YAML.
  for (Section section;;) {
    const size_t marker = FindDocumentMarker(text);
    section.text = text.substr(0, marker);
    Parsed parsed = section.text.empty() ? Parsed{.counts = section.counts} : ParseSection(section, rules);
    if (parsed.problem) return ErrorFor(*parsed.problem, source);
    std::ranges::move(parsed.roots, std::back_inserter(roots));
    if (marker == std::string_view::npos) return roots;
    section.first_line += static_cast<int>(std::ranges::count(section.text, '\n')) + 1;
    section.counts = parsed.counts;
    text.remove_prefix(marker + kDocumentMarker.size());
  }
}

}  // namespace muster::document
