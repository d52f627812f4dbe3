#include "base/document_tree.h"

#include <algorithm>
#include <optional>
#include <sstream>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include "base/document_builder.h"
#include "base/document_scalar.h"
#include "base/text.h"
#include "base/utf8.h"

namespace muster::document {
namespace {

struct Parsed {
  std::vector<ValuePtr> roots;
  std::optional<ParseProblem> problem;
};

class YamlEvents final : public YAML::EventHandler {
 public:
  explicit YamlEvents(TreeBuilder& builder) : builder_(builder) {}

  int start_offset() const { return start_offset_; }
  int start_line() const { return start_line_; }
  int last_line() const { return last_line_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    start_offset_ = mark.pos;
    start_line_ = mark.line + 1;
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    builder_.AddScalar({.line = mark.line + 1}, "null", anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    builder_.AddAlias(anchor, mark.line + 1);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    const int line = mark.line + 1;
    last_line_ = line;
    // The tag "?" marks an unquoted scalar.
    const bool resolve =
        tag == "?" || tag.ends_with(":int") || tag.ends_with(":float") || tag.ends_with(":bool");
    builder_.AddScalar(resolve ? ResolvePlainScalar(text, line)
                               : Value{.type = Value::Type::kString, .line = line, .text = text},
                       text, anchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    builder_.Open(Value::Type::kList, mark.line + 1, anchor);
  }
  void OnSequenceEnd() override { builder_.Close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    builder_.Open(Value::Type::kMap, mark.line + 1, anchor);
  }
  void OnMapEnd() override { builder_.Close(); }

 private:
  TreeBuilder& builder_;
  int start_offset_ = 0;
  int start_line_ = 0;
  int last_line_ = 0;  // Of the latest scalar.
};

// Names the usual causes of a syntax error in pasted text. The parser may stumble a line after the cause.
std::string HiddenCause(std::string_view text, int line) {
  int number = 0;
  for (const absl::string_view content : absl::StrSplit(ToAbsl(text), '\n')) {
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

Parsed ParseYaml(std::string_view text, const ParseRules& rules) {
  // yaml-cpp lets an unclosed quote swallow the rest of a file that ends in a newline. A comment ends this
  // one.
  std::istringstream stream(Cat(text, text.ends_with('\n') ? "#" : "\n#"));
  Parsed parsed;
  TreeBuilder builder(rules);
  YamlEvents events(builder);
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
    }
  } catch (const YAML::Exception& error) {
    if (error.msg == YAML::ErrorMsg::EOF_IN_SCALAR) {
      return {.problem = {{.line = events.last_line(),
                           .text = "not valid YAML: a quote here or just below is never closed"}}};
    }
    const int line = error.mark.line + 1;
    return {.problem = builder.problem().value_or(ParseProblem{
                .line = line, .text = Cat("not valid YAML: ", error.msg, HiddenCause(text, line))})};
  }
  return parsed;
}

class JsonEvents : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, JsonEvents> {
 public:
  JsonEvents(std::string_view text, const rapidjson::MemoryStream& stream, TreeBuilder& builder)
      : text_(text), stream_(stream), builder_(builder) {}

  // The line that the parser has reached.
  int Line() {
    for (; counted_ < stream_.Tell(); ++counted_) line_ += text_[counted_] == '\n' ? 1 : 0;
    return line_;
  }

  bool Null() { return Scalar({.line = Line()}, ""); }
  bool Bool(bool flag) { return Scalar({.type = Value::Type::kBool, .line = Line(), .flag = flag}, ""); }
  bool RawNumber(const char* digits, rapidjson::SizeType size, bool /*copy*/) {
    return Scalar({.type = Value::Type::kNumber, .line = Line(), .text = {digits, size}}, "");
  }
  bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    return Scalar({.type = Value::Type::kString, .line = Line(), .text = {text, size}}, {text, size});
  }
  bool StartObject() { return Open(Value::Type::kMap); }
  bool EndObject(rapidjson::SizeType /*count*/) { return Close(); }
  bool StartArray() { return Open(Value::Type::kList); }
  bool EndArray(rapidjson::SizeType /*count*/) { return Close(); }

 private:
  bool Scalar(Value value, const std::string& spelling) {
    builder_.AddScalar(std::move(value), spelling);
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
  int line_ = 1;
};

// JSON has its own parser because yaml-cpp refuses some of it, such as surrogate pairs.
Parsed ParseJsonOrFlowYaml(std::string_view text, const ParseRules& rules) {
  constexpr unsigned kFlags = rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseCommentsFlag |
                              rapidjson::kParseTrailingCommasFlag;
  rapidjson::MemoryStream stream(text.data(), text.size());
  TreeBuilder builder(rules);
  JsonEvents events(text, stream, builder);
  Parsed json;
  rapidjson::ParseResult result;
  do {
    result = rapidjson::Reader().Parse < kFlags | rapidjson::kParseStopWhenDoneFlag > (stream, events);
    if (!result.IsError()) json.roots.push_back(builder.TakeRoot());
  } while (!result.IsError());
  const bool ended = result.Code() == rapidjson::kParseErrorDocumentEmpty && !json.roots.empty();
  if (builder.problem()) return {.problem = builder.problem()};
  if (json.roots.size() > 1 && !rules.manifests)
    return {.problem = {{.line = json.roots[1]->line, .text = "expected one document, found a second"}}};
  if (ended) return json;

  Parsed yaml = ParseYaml(text, rules);
  const bool meant_as_json =
      absl::StripLeadingAsciiWhitespace(ToAbsl(text.substr(text.find('{') + 1))).substr(0, 1) == "\"";
  if (yaml.problem && meant_as_json) {
    yaml.problem = {.line = events.Line(),
                    .text = Cat("not valid JSON: ", rapidjson::GetParseError_En(result.Code()))};
  }
  return yaml;
}

absl::StatusOr<std::vector<ValuePtr>> ParseRoots(std::string_view text, const std::string& source,
                                                 const ParseRules& rules) {
  const std::string_view start = FromAbsl(absl::StripLeadingAsciiWhitespace(ToAbsl(text)));
  const bool may_be_json = start.starts_with('{') || start.starts_with("//") || start.starts_with("/*") ||
                           (rules.manifests && start.starts_with('['));
  Parsed parsed = may_be_json ? ParseJsonOrFlowYaml(text, rules) : ParseYaml(text, rules);
  if (!parsed.problem) return std::move(parsed.roots);
  return absl::InvalidArgumentError(
      RepairedUtf8(Cat(source, ":", std::max(parsed.problem->line, 1), ": ", parsed.problem->text)));
}

}  // namespace

absl::StatusOr<ValuePtr> ParseTree(std::string_view text, const std::string& source) {
  const absl::StatusOr<std::vector<ValuePtr>> roots = ParseRoots(text, source, {});
  if (!roots.ok()) return roots.status();
  return roots->empty() ? std::make_shared<const Value>() : roots->front();
}

absl::StatusOr<std::vector<ValuePtr>> ParseManifests(std::string_view text, const std::string& source) {
  return ParseRoots(text, source, {.manifests = true, .max_values = std::max(kMaxValues, text.size())});
}

}  // namespace muster::document
