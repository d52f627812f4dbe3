#include "base/document_writer.h"

#include <algorithm>
#include <array>
#include <charconv>

#include <yaml-cpp/emitter.h>

#include "base/document_scalar.h"

namespace muster::document {
namespace {

ValuePtr Shared(Value value) { return std::make_shared<const Value>(std::move(value)); }

void EmitText(const std::string& text, YAML::Emitter& out) {
  // The emitter follows YAML 1.2, to which `on` and `1_000` are strings already.
  if (ResolvePlainScalar(text, 0).type != Value::Type::kString) out << YAML::DoubleQuoted;
  out << text;
}

void Emit(const Value& value, YAML::Emitter& out) {
  switch (value.type) {
    case Value::Type::kNull:
      out << YAML::Null;
      break;
    case Value::Type::kBool:
      out << value.flag;
      break;
    case Value::Type::kNumber:
      out << value.text;
      break;
    case Value::Type::kString:
      EmitText(value.text, out);
      break;
    case Value::Type::kList:
      out << (value.items.empty() ? YAML::Flow : YAML::Block) << YAML::BeginSeq;
      for (const ValuePtr& item : value.items) Emit(*item, out);
      out << YAML::EndSeq;
      break;
    case Value::Type::kMap:
      out << (value.members.empty() ? YAML::Flow : YAML::Block) << YAML::BeginMap;
      for (const Member& member : value.members) {
        EmitText(member.key, out);
        Emit(*member.value, out);
      }
      out << YAML::EndMap;
      break;
  }
}

}  // namespace

ValuePtr Text(std::string text) { return Shared({.type = Value::Type::kString, .text = std::move(text)}); }

ValuePtr Flag(bool flag) { return Shared({.type = Value::Type::kBool, .flag = flag}); }

ValuePtr Whole(int64_t number) {
  return Shared({.type = Value::Type::kNumber, .text = std::to_string(number)});
}

ValuePtr Real(double number) {
  std::array<char, 32> digits{};
  char* end = std::to_chars(digits.begin(), digits.end(), number).ptr;
  return Shared({.type = Value::Type::kNumber, .text = {digits.begin(), end}});
}

ValuePtr List(std::vector<ValuePtr> items) {
  return Shared({.type = Value::Type::kList, .items = std::move(items)});
}

ValuePtr Map(std::vector<std::pair<std::string, ValuePtr>> members) {
  Value map{.type = Value::Type::kMap};
  for (auto& [key, value] : members) {
    if (value != nullptr) map.members.push_back({.key = std::move(key), .value = std::move(value)});
  }
  return Shared(std::move(map));
}

ValuePtr WithDefaults(const ValuePtr& defaults, const ValuePtr& given) {
  if (given == nullptr || given->type == Value::Type::kNull) return defaults;
  if (defaults == nullptr || defaults->type != Value::Type::kMap || given->type != Value::Type::kMap) {
    return given;
  }
  Value merged = *defaults;
  for (const Member& member : given->members) {
    const auto same = std::ranges::find(merged.members, member.key, &Member::key);
    if (same == merged.members.end()) {
      merged.members.push_back(member);
    } else {
      same->value = WithDefaults(same->value, member.value);
    }
  }
  return Shared(std::move(merged));
}

std::string ToYaml(const Value& root) {
  YAML::Emitter out;
  Emit(root, out);
  return std::string(out.c_str(), out.size()) + "\n";
}

}  // namespace muster::document
