#include "cmd/scheduler/config_page.h"

#include <absl/strings/str_join.h>

#include "base/document_tree.h"
#include "base/text.h"
#include "framework/config/writer.h"

namespace muster {
namespace {

std::string JsonWithoutKeys(const document::Value& value) {
  using Type = document::Value::Type;
  std::vector<std::string> parts;
  switch (value.type) {
    case Type::kNull:
      return "null";
    case Type::kBool:
      return value.flag ? "true" : "false";
    case Type::kNumber:
      return value.text;
    case Type::kString:
      return JsonString(value.text);
    case Type::kList:
      for (const document::ValuePtr& item : value.items) parts.push_back(JsonWithoutKeys(*item));
      return Cat("[", absl::StrJoin(parts, ","), "]");
    case Type::kMap:
      break;
  }
  for (const document::Member& member : value.members) {
    parts.push_back(Cat(JsonString(member.key), ":",
                        member.key == "keyData" ? JsonString("REDACTED") : JsonWithoutKeys(*member.value)));
  }
  return Cat("{", absl::StrJoin(parts, ","), "}");
}

}  // namespace

absl::StatusOr<std::string> ConfigPage(const SchedulerConfig& config, const PluginCatalog& catalog) {
  const auto tree = document::ParseTree(ConfigToYaml(config, catalog), "/configz");
  if (!tree.ok()) return tree.status();
  return Cat(R"({"componentconfig":)", JsonWithoutKeys(**tree), "}");
}

}  // namespace muster
