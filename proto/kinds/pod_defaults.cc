#include "proto/kinds/pod_defaults.h"

#include <utility>

#include "proto/entries.h"

namespace muster {
namespace {

template <typename Visit>
void ForEachContainer(k8s::PodSpec& spec, Visit visit) {
  for (k8s::Container& container : *spec.mutable_init_containers()) visit(container);
  for (k8s::Container& container : *spec.mutable_containers()) visit(container);
}

void MergeTermKeys(const k8s::ObjectMeta& meta, k8s::PodAffinityTerm& term, std::string& too_long) {
  if (!term.has_label_selector()) return;
  for (const auto& [keys, op] :
       {std::pair(&term.match_label_keys(), "In"), std::pair(&term.mismatch_label_keys(), "NotIn")}) {
    for (const std::string& key : *keys) {
      const std::string* value = FindEntry(meta.labels(), key);
      if (value == nullptr) continue;
      if (value->size() > kMaxLabelValue) {
        too_long = key;
        continue;
      }
      k8s::SelectorRequirement& requirement = *term.mutable_label_selector()->add_match_expressions();
      requirement.set_key(key);
      requirement.set_operator_(op);
      requirement.add_values(*value);
    }
  }
}

}  // namespace

void ApplySpecDefaults(k8s::PodSpec& spec) {
  ForEachContainer(spec, [&](k8s::Container& container) {
    if (container.has_resources())
      AddMissingEntries(container.resources().limits(), *container.mutable_resources()->mutable_requests());
    for (k8s::ContainerPort& port : *container.mutable_ports()) {
      if (spec.host_network() && port.host_port() == 0) port.set_host_port(port.container_port());
    }
  });
  for (const k8s::QuantityEntry& limit : spec.resources().limits()) {
    bool requested = FindEntry(spec.resources().requests(), limit.key()) != nullptr;
    ForEachContainer(spec, [&](const k8s::Container& container) {
      requested = requested || FindEntry(container.resources().requests(), limit.key()) != nullptr;
    });
    if (!requested) *spec.mutable_resources()->add_requests() = limit;
  }
}

void AppendDefaultRequests(const k8s::LimitRange& range, QuantityEntries& defaults) {
  for (const k8s::LimitRange::Item& item : range.spec().limits()) {
    if (item.type() != "Container") continue;
    for (const auto* amounts : {&item.default_request(), &item.default_limit(), &item.max(), &item.min()})
      defaults.MergeFrom(*amounts);
  }
}

bool ApplyDefaultRequests(const QuantityEntries& defaults, k8s::PodSpec& spec) {
  if (defaults.empty()) return true;
  const size_t containers = spec.containers_size() + spec.init_containers_size();
  if (containers * defaults.SpaceUsedExcludingSelfLong() > kMaxDefaultsBytes) return false;
  ForEachContainer(spec, [&](k8s::Container& container) {
    AddMissingEntries(defaults, *container.mutable_resources()->mutable_requests());
  });
  return true;
}

void ApplyRuntimeClass(const k8s::RuntimeClass& runtime, k8s::PodSpec& spec) {
  AddMissingEntries(runtime.overhead().pod_fixed(), *spec.mutable_overhead());
  AddMissingEntries(runtime.scheduling().node_selector(), *spec.mutable_node_selector());
  spec.mutable_tolerations()->MergeFrom(runtime.scheduling().tolerations());
}

void TolerateBriefOutages(k8s::PodSpec& spec) {
  for (const char* key : {"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"}) {
    k8s::Toleration& toleration = *spec.add_tolerations();
    toleration.set_key(key);
    toleration.set_operator_("Exists");
    toleration.set_effect("NoExecute");
  }
}

std::string MergeLabelKeys(k8s::Pod& pod) {
  std::string too_long;
  if (!pod.spec().has_affinity()) return too_long;
  const auto merge = [&](k8s::PodAffinity& rules) {
    for (k8s::PodAffinityTerm& term : *rules.mutable_required())
      MergeTermKeys(pod.metadata(), term, too_long);
    for (auto& preferred : *rules.mutable_preferred())
      MergeTermKeys(pod.metadata(), *preferred.mutable_pod_affinity_term(), too_long);
  };
  k8s::Affinity& affinity = *pod.mutable_spec()->mutable_affinity();
  if (affinity.has_pod_affinity()) merge(*affinity.mutable_pod_affinity());
  if (affinity.has_pod_anti_affinity()) merge(*affinity.mutable_pod_anti_affinity());
  return too_long;
}

}  // namespace muster
