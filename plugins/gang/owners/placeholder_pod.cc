#include "plugins/gang/owners/placeholder_pod.h"

#include <algorithm>

#include "plugins/gang/dialects/well_known_keys.h"

namespace muster::gang {
namespace {

// No annotation that describes a gang is longer, and each would be parsed again for every placeholder.
constexpr size_t kMaxAnnotationBytes = 1024;

void EraseLongValues(Labels& annotations) {
  const auto is_long = [](const Labels::Entry& entry) {
    return entry.value.text().size() > kMaxAnnotationBytes;
  };
  if (std::ranges::none_of(annotations, is_long)) return;
  std::vector<Labels::Entry> entries = annotations.entries();
  std::erase_if(entries, is_long);
  annotations = Labels(std::move(entries));
}

PodAffinityTerm& AddRule(Pod& pod, PodAffinityTerm::Kind kind, LabelSelector selector,
                         const Symbol& topology) {
  return pod.spec.pod_affinity.Edit().emplace_back(PodAffinityTerm{
      .kind = kind, .selector = std::move(selector), .namespaces = {pod.ns}, .topology_key = topology});
}

}  // namespace

Pod PlaceholderFrom(const Pod& model) {
  const WellKnownKeys& keys = Keys();
  Pod pod{.ns = model.ns,
          .labels = model.labels,
          .annotations = model.annotations,
          .controller = model.controller,
          .spec = model.spec,
          .expected = true,
          .defect = model.defect};
  EraseKeys(pod.labels, {keys.pod_index, keys.stateful_pod_name, keys.completion_index, keys.kueue_index,
                         keys.lws_worker_index, keys.kubeflow_index, keys.volcano_task_index});
  EraseKeys(pod.annotations,
            {keys.commit, keys.bound_at, keys.group_uid, keys.completion_index, keys.volcano_task_index});
  if (!model.expected) EraseKeys(pod.annotations, {keys.priority_class});
  EraseLongValues(pod.annotations);
  pod.spec.gates = std::vector<Symbol>();
  pod.spec.volumes = std::vector<PodVolume>();
  if (!pod.spec.resource_claims.empty()) {
    for (PodClaim& claim : pod.spec.resource_claims.Edit()) claim.generated.reset();
  }
  pod.spec.extended_claim = {};
  return pod;
}

void KeepWith(Pod& pod, const Symbol& label, const std::string& value, const Symbol& topology) {
  SetValue(pod.labels, label, value);
  EraseKeys(pod.spec.node_selector, {topology});
  std::erase_if(pod.spec.pod_affinity.Edit(), [&](const PodAffinityTerm& term) {
    return term.selector && std::ranges::count(term.selector->requirements, label, &Requirement::key) > 0;
  });
  AddRule(pod, PodAffinityTerm::Kind::kRequiredAffinity, {{Requirement::Make(label, "In", {Symbol(value)})}},
          topology);
}

PodAffinityTerm& KeepOthersOut(Pod& pod, const Symbol& label, const Symbol& topology) {
  const Symbol own(ValueOf(pod.labels, label));
  return AddRule(pod, PodAffinityTerm::Kind::kRequiredAntiAffinity,
                 {{Requirement::Make(label, "Exists", {}), Requirement::Make(label, "NotIn", {own})}},
                 topology);
}

}  // namespace muster::gang
