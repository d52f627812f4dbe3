#include "plugins/node/affinity_args.h"

namespace muster {
namespace {

constexpr std::string_view kRequiredKey = "requiredDuringSchedulingIgnoredDuringExecution";
constexpr std::string_view kPreferredKey = "preferredDuringSchedulingIgnoredDuringExecution";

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

NodeSelectorTerm ReadTerm(const Field& field) {
  field.AllowOnly({"matchExpressions", "matchFields"});
  NodeSelectorTerm term;
  for (const Field& item : field["matchExpressions"].Items()) {
    const std::string op =
        item["operator"].Required().OneOf({"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"});
    term.labels.push_back(ReadRequirement(item, op));
  }
  for (const Field& item : field["matchFields"].Items()) {
    item["key"].Required().OneOf({"metadata.name"});
    term.names.push_back(ReadRequirement(item, item["operator"].Required().OneOf({"In", "NotIn"})));
    if (term.names.back().values.size() != 1) item["values"].Fail("expected exactly one node name");
  }
  return term;
}

}  // namespace

NodeAffinityRules ReadNodeAffinity(const Field& field) {
  field.AllowOnly({kRequiredKey, kPreferredKey});
  NodeAffinityRules rules;
  if (const Field required = field[kRequiredKey]; required.present()) {
    required.AllowOnly({"nodeSelectorTerms"});
    rules.required.emplace();
    for (const Field& item : required["nodeSelectorTerms"].Items()) rules.required->push_back(ReadTerm(item));
  }
  for (const Field& item : field[kPreferredKey].Items()) {
    item.AllowOnly({"weight", "preference"});
    rules.preferred.push_back({item["weight"].Int(0, 0, INT32_MAX), ReadTerm(item["preference"])});
  }
  return rules;
}

}  // namespace muster
