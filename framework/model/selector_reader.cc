#include "framework/model/selector_reader.h"

#include "base/text.h"

namespace muster {

Requirement ReadRequirement(const Field& field, const std::string& op) {
  field.AllowOnly({"key", "operator", "values"});
  const std::vector<std::string> values = field["values"].Strings();
  Requirement requirement =
      Requirement::Make(Symbol(field["key"].Required().String()), op, {values.begin(), values.end()});
  if (requirement.key.empty()) field["key"].Fail("expected a label key");
  if (requirement.op != Requirement::Op::kInvalid) return requirement;
  if (op == "Gt" || op == "Lt") {
    field["values"].Fail("expected exactly one whole number, in quotes");
  } else {
    field["values"].Fail(values.empty() ? "expected at least one value"
                                        : "expected no values with this operator");
  }
  return requirement;
}

LabelSelector ReadLabelSelector(const Field& field) {
  field.AllowOnly({"matchLabels", "matchExpressions"});
  LabelSelector selector;
  for (const auto& [key, value] : field["matchLabels"].Entries()) {
    if (!IsLabelKey(key)) value.Fail(Cat(Quoted(key), " is not a label key"));
    selector.requirements.push_back(Requirement::Make(Symbol(key), "In", {Symbol(value.String())}));
  }
  for (const Field& item : field["matchExpressions"].Items()) {
    const std::string op = item["operator"].Required().OneOf({"In", "NotIn", "Exists", "DoesNotExist"});
    selector.requirements.push_back(ReadRequirement(item, op));
  }
  return selector;
}

}  // namespace muster
