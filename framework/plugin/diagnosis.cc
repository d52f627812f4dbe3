#include "framework/plugin/diagnosis.h"

#include <algorithm>

#include <absl/strings/str_join.h>

#include "base/text.h"

namespace muster {

std::string Diagnosis::Summary() const {
  if (node_count == 0) return "no nodes available to schedule pods";
  std::vector<std::string> entries;
  if (!pre_filter_rejection.empty()) entries.push_back(pre_filter_rejection);
  for (const Cause& cause : causes) entries.push_back(Cat(cause.nodes.Count(), " ", cause.verdict.message));
  // As strings, so that "10 x" precedes "2 y": upstream's order.
  std::ranges::sort(entries);
  return Cat("0/", node_count, " nodes are available: ", absl::StrJoin(entries, ", "), ".");
}

std::vector<Symbol> Diagnosis::ScarceResources() const {
  // A node that could never hold the pod says little while there are others that could.
  NodeSet promising = resolvable;
  if (promising.empty()) {
    for (const Cause& cause : causes) {
      if (!cause.resource.empty()) promising.Unite(cause.nodes);
    }
  }
  std::vector<Symbol> on_some;
  std::vector<Symbol> on_all;
  for (const Cause& cause : causes) {
    NodeSet lacking = promising;
    lacking.Intersect(cause.nodes);
    if (cause.resource.empty() || lacking.empty()) continue;
    (lacking == promising ? on_all : on_some).push_back(cause.resource);
  }
  std::vector<Symbol> scarce = on_all.empty() ? std::move(on_some) : std::move(on_all);
  std::ranges::sort(scarce, [](const Symbol& a, const Symbol& b) { return a.text() < b.text(); });
  return scarce;
}

}  // namespace muster
