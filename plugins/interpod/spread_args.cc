#include "plugins/interpod/spread_args.h"

#include <algorithm>

namespace muster {
namespace {

SpreadConstraint ReadDefaultConstraint(const Field& field) {
  field.AllowOnly({"maxSkew", "topologyKey", "whenUnsatisfiable", "labelSelector", "minDomains",
                   "nodeAffinityPolicy", "nodeTaintsPolicy", "matchLabelKeys"});
  if (field["labelSelector"].present()) {
    field["labelSelector"].Fail(
        "expected none: a default constraint selects the pods of each pod's Services and controller");
  }
  SpreadConstraint constraint{
      .required =
          field["whenUnsatisfiable"].Required().OneOf({"DoNotSchedule", "ScheduleAnyway"}) == "DoNotSchedule",
      .max_skew = field["maxSkew"].Required().Int(1, 1, INT32_MAX),
      .min_domains = field["minDomains"].Int(1, 1, INT32_MAX),
      .topology_key = Symbol(field["topologyKey"].Required().String()),
      .honor_node_affinity = field["nodeAffinityPolicy"].OneOf({"Honor", "Ignore"}, "Honor") == "Honor",
      .honor_node_taints = field["nodeTaintsPolicy"].OneOf({"Honor", "Ignore"}, "Ignore") == "Honor"};
  if (constraint.topology_key.empty()) field["topologyKey"].Fail("expected a node label key");
  // Checked and then unused, as upstream: the default selector replaces all that they would add.
  field["matchLabelKeys"].Strings();
  return constraint;
}

}  // namespace

SpreadArgs ReadSpreadArgs(const Field& args) {
  args.AllowOnly({"defaultingType", "defaultConstraints"});
  SpreadArgs spread{.system_defaults =
                        args["defaultingType"].OneOf({"System", "List"}, "System") == "System"};
  for (const Field& item : args["defaultConstraints"].Items()) {
    if (spread.system_defaults)
      args["defaultingType"].Fail("expected \"List\", since there are defaultConstraints");
    const SpreadConstraint constraint = ReadDefaultConstraint(item);
    const auto same = [&](const SpreadConstraint& other) {
      return other.topology_key == constraint.topology_key && other.required == constraint.required;
    };
    if (std::ranges::any_of(spread.defaults, same))
      item.Fail("expected each pair of topologyKey and whenUnsatisfiable once");
    spread.defaults.push_back(constraint);
  }
  if (spread.system_defaults) {
    spread.defaults = {{.max_skew = 3, .topology_key = Symbol("kubernetes.io/hostname")},
                       {.max_skew = 5, .topology_key = Symbol("topology.kubernetes.io/zone")}};
  }
  return spread;
}

}  // namespace muster
