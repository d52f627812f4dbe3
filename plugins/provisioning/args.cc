#include "plugins/provisioning/args.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "framework/model/labels.h"

namespace muster::provisioning {
namespace {

// The limits of the ProvisioningRequest API.
constexpr size_t kMaxParameters = 100;
constexpr size_t kMaxParameterLength = 255;
constexpr size_t kMaxLabelValueLength = 63;

constexpr auto kLabelsOfPools = std::to_array<std::string_view>(
    {"topology.kubernetes.io/zone", "topology.kubernetes.io/region", "karpenter.sh/nodepool",
     "cloud.google.com/gke-nodepool", "cloud.google.com/gke-placement-group", "eks.amazonaws.com/nodegroup",
     "kubernetes.azure.com/agentpool"});

bool IsSubdomain(std::string_view name) {
  return IsLabelKey(Cat(name, "/a")) && name.find('/') == std::string::npos;
}

void CheckClass(const Field& field, const Args& args) {
  if (args.class_name.starts_with("check-capacity.")) {
    field.Fail(
        "this class buys no nodes; expected one such as best-effort-atomic-scale-up.autoscaling.x-k8s.io");
  } else if (!args.class_name.empty() &&
             !(args.uses_buffers() ? IsLabelKey(args.class_name) : IsSubdomain(args.class_name))) {
    field.Fail(
        "expected a class such as best-effort-atomic-scale-up.autoscaling.x-k8s.io, or "
        "buffer.x-k8s.io/active-capacity");
  }
}

}  // namespace

Args ReadProvisioningArgs(const Field& field) {
  field.AllowOnly({"provisioningClassName", "parameters", "knownLabels", "timeout", "protectHeldNodes"});
  Args args;
  args.class_name = field["provisioningClassName"].String();
  CheckClass(field["provisioningClassName"], args);
  for (const auto& [key, value] : field["parameters"].Entries()) {
    args.parameters[key] = value.String();
    if (args.parameters[key].size() > kMaxParameterLength)
      value.Fail(Cat("expected at most ", kMaxParameterLength, " characters"));
  }
  if (args.parameters.size() > kMaxParameters)
    field["parameters"].Fail(Cat("expected at most ", kMaxParameters));
  if (!args.parameters.empty() && (args.class_name.empty() || args.uses_buffers()))
    field["parameters"].Fail(
        "only a ProvisioningRequest takes parameters; set provisioningClassName to its class");
  for (const std::string_view key : kLabelsOfPools) args.known_labels[Cat(key)];
  for (const auto& [key, values] : field["knownLabels"].Entries()) {
    if (!IsLabelKey(key))
      values.Fail("expected the key of a node label, such as topology.kubernetes.io/zone");
    for (const std::string& value : args.known_labels[key] = values.Strings()) {
      if (value.size() > kMaxLabelValueLength || !IsLabelKey(value) || value.find('/') != std::string::npos)
        values.Fail(Cat(Quoted(value), " is no value of a label"));
    }
  }
  args.timeout = field["timeout"].GoDuration(args.timeout);
  if (args.timeout < std::chrono::seconds(1) || args.timeout > std::chrono::hours(24 * 7))
    field["timeout"].Fail(R"(expected a time from a second to a week, such as "15m")");
  args.protects_held_nodes = field["protectHeldNodes"].Bool(false);
  return args;
}

}  // namespace muster::provisioning
