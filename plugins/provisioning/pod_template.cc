#include "plugins/provisioning/pod_template.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "proto/entries.h"

namespace muster::provisioning {
namespace {

using google::protobuf::RepeatedPtrField;

template <typename Enum, size_t kSize>
std::string NameOf(Enum value, const std::array<const char*, kSize>& names) {
  return static_cast<size_t>(value) < kSize ? names.at(static_cast<size_t>(value)) : "";
}

void WriteLabels(const Labels& labels, RepeatedPtrField<k8s::StringEntry>& wire) {
  for (const auto& [key, value] : labels) SetEntry(wire, key.text(), value.text());
  std::ranges::sort(wire, {}, &k8s::StringEntry::key);
}

void WriteRequirements(const std::vector<Requirement>& requirements,
                       RepeatedPtrField<k8s::SelectorRequirement>& wire) {
  for (const Requirement& requirement : requirements) {
    k8s::SelectorRequirement& added = *wire.Add();
    added.set_key(requirement.key.text());
    added.set_operator_(
        NameOf(requirement.op, std::array{"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"}));
    for (const Symbol& value : requirement.values) added.add_values(value.text());
  }
}

void WriteContainer(const PodSpec& spec, k8s::Container& container) {
  container.set_name("main");
  container.set_image(spec.images.empty() || spec.images.back().empty() ? "none" : spec.images.back().text());
  ResourceList amounts = spec.requests.amounts;
  std::ranges::sort(amounts, {}, [](const ResourceAmount& each) { return each.name.text(); });
  for (const auto& [name, amount] : amounts) {
    k8s::QuantityEntry& request = *container.mutable_resources()->add_requests();
    request.set_key(name.text());
    request.mutable_value()->set_text(FormatAmount(name, amount));
    // The API server wants a limit for whatever cannot be overcommitted.
    if (IsExtendedResource(name) || name.text().starts_with("hugepages-"))
      *container.mutable_resources()->add_limits() = request;
  }
  for (const HostPort& port : spec.host_ports) {
    k8s::ContainerPort& added = *container.add_ports();
    added.set_container_port(port.port);
    added.set_host_port(port.port);
    added.set_protocol(port.protocol.text());
    if (!port.ip.empty()) added.set_host_ip(port.ip.text());
  }
}

// Returns whether the pod has any required rule about other pods.
bool WritePodRules(const PodSpec& spec, k8s::PodSpec& wire) {
  bool has_any = false;
  for (const PodAffinityTerm& term : spec.pod_affinity) {
    if (term.kind == PodAffinityTerm::Kind::kPreferred || !term.selector) continue;
    k8s::Affinity& affinity = *wire.mutable_affinity();
    k8s::PodAffinityTerm& added =
        *(term.kind == PodAffinityTerm::Kind::kRequiredAffinity ? affinity.mutable_pod_affinity()
                                                                : affinity.mutable_pod_anti_affinity())
             ->add_required();
    added.set_topology_key(term.topology_key.text());
    WriteRequirements(term.selector->requirements,
                      *added.mutable_label_selector()->mutable_match_expressions());
    for (const Symbol& ns : term.namespaces) added.add_namespaces(ns.text());
    if (term.namespace_selector)
      WriteRequirements(term.namespace_selector->requirements,
                        *added.mutable_namespace_selector()->mutable_match_expressions());
    has_any = true;
  }
  for (const SpreadConstraint& constraint : spec.spread) {
    if (!constraint.required || !constraint.selector) continue;
    k8s::TopologySpreadConstraint& added = *wire.add_topology_spread_constraints();
    added.set_topology_key(constraint.topology_key.text());
    added.set_when_unsatisfiable("DoNotSchedule");
    added.set_max_skew(static_cast<int32_t>(constraint.max_skew));
    added.set_min_domains(static_cast<int32_t>(constraint.min_domains));
    added.set_node_affinity_policy(constraint.honor_node_affinity ? "Honor" : "Ignore");
    added.set_node_taints_policy(constraint.honor_node_taints ? "Honor" : "Ignore");
    WriteRequirements(constraint.selector->requirements,
                      *added.mutable_label_selector()->mutable_match_expressions());
    has_any = true;
  }
  return has_any;
}

void WriteTolerations(const PodSpec& spec, k8s::PodSpec& wire) {
  for (const Toleration& toleration : spec.tolerations) {
    k8s::Toleration& added = *wire.add_tolerations();
    added.set_key(toleration.key.text());
    added.set_operator_(NameOf(toleration.op, std::array{"Equal", "Exists", "Gt", "Lt"}));
    added.set_value(toleration.value.text());
    added.set_effect(
        NameOf(toleration.effect, std::array{"", "NoSchedule", "PreferNoSchedule", "NoExecute"}));
  }
}

void WriteClaims(const PodSpec& spec, k8s::PodSpec& wire) {
  for (const PodClaim& claim : spec.resource_claims) {
    k8s::PodResourceClaim& added = *wire.add_resource_claims();
    added.set_name(claim.name.text());
    claim.claim_name.empty() ? added.set_resource_claim_template_name(claim.template_name.text())
                             : added.set_resource_claim_name(claim.claim_name.text());
  }
  for (const PodVolume& volume : spec.volumes) {
    if (volume.kind != PodVolume::Kind::kClaim || volume.ephemeral) continue;
    k8s::Volume& added = *wire.add_volumes();
    added.set_name(Cat("claim-", wire.volumes_size()));
    added.mutable_source()->mutable_persistent_volume_claim()->set_claim_name(
        volume.id.text().substr(volume.id.text().find('/') + 1));
  }
}

}  // namespace

k8s::PodTemplate TemplateOf(const Pod& pod) {
  const PodSpec& spec = pod.spec;
  k8s::PodTemplate result;
  k8s::PodSpec& wire = *result.mutable_spec();
  wire.set_scheduler_name(spec.scheduler_name.text());
  WriteContainer(spec, *wire.add_containers());
  WriteLabels(spec.node_selector, *wire.mutable_node_selector());
  for (const NodeSelectorTerm& term : spec.node_affinity.required.value_or(NodeSelector())) {
    k8s::NodeSelectorTerm& added =
        *wire.mutable_affinity()->mutable_node_affinity()->mutable_required()->add_node_selector_terms();
    WriteRequirements(term.labels, *added.mutable_match_expressions());
    WriteRequirements(term.names, *added.mutable_match_fields());
  }
  WriteTolerations(spec, wire);
  WriteClaims(spec, wire);
  // The pods of a set may have rules about each other.
  if (WritePodRules(spec, wire)) WriteLabels(pod.labels, *result.mutable_metadata()->mutable_labels());
  return result;
}

}  // namespace muster::provisioning
