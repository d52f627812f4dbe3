#include "sim/input/expanders.h"

#include <algorithm>

#include "base/quantity_text.h"
#include "base/text.h"
#include "proto/entries.h"
#include "proto/kinds/kinds.h"

namespace muster::sim {
namespace {

void Require(k8s::PodAffinityTerm& term, const std::string& key, const std::string& op,
             const std::string* value) {
  k8s::SelectorRequirement& requirement = *term.mutable_label_selector()->add_match_expressions();
  requirement.set_key(key);
  requirement.set_operator_(op);
  if (value != nullptr) requirement.add_values(*value);
}

}  // namespace

int64_t CountIn(const Field& field, int64_t fallback) { return field.Int(fallback, 0, INT32_MAX); }

void Label(k8s::Pod& pod, const std::string& key, const std::string& value) {
  SetEntry(*pod.mutable_metadata()->mutable_labels(), key, value);
}

void Annotate(k8s::Pod& pod, const std::string& key, const std::string& value) {
  SetEntry(*pod.mutable_metadata()->mutable_annotations(), key, value);
}

k8s::Pod Numbered(k8s::Pod pod, const std::string& prefix, int64_t index) {
  pod.mutable_metadata()->set_name(Cat(prefix, "-", index));
  return pod;
}

k8s::ObjectMeta ChildOf(const k8s::ObjectMeta& parent, const std::string& suffix) {
  k8s::ObjectMeta child;
  child.set_namespace_(parent.namespace_());
  child.set_name(Cat(parent.name(), "-", suffix));
  child.set_uid(Cat(parent.uid(), "-", suffix));
  *child.mutable_creation_timestamp() = parent.creation_timestamp();
  return child;
}

void TakeWholeDomain(k8s::Pod& pod, const std::string& label, const std::string* level) {
  if (level == nullptr) return;
  const std::string value = *FindEntry(pod.metadata().labels(), label);
  k8s::Affinity& affinity = *pod.mutable_spec()->mutable_affinity();
  k8s::PodAffinityTerm& together = *affinity.mutable_pod_affinity()->add_required();
  together.set_topology_key(*level);
  Require(together, label, "In", &value);
  k8s::PodAffinityTerm& apart = *affinity.mutable_pod_anti_affinity()->add_required();
  apart.set_topology_key(*level);
  Require(apart, label, "Exists", nullptr);
  Require(apart, label, "NotIn", &value);
}

void OperatorGroup::Join(k8s::Pod& pod, const std::string& task) const {
  if (api == GroupApi::kCoscheduling) Label(pod, "scheduling.x-k8s.io/pod-group", name);
  if (api != GroupApi::kVolcano) return;
  Annotate(pod, "scheduling.k8s.io/group-name", name);
  if (!task.empty()) Annotate(pod, "volcano.sh/task-spec", task);
}

void OperatorGroup::AddRequests(const k8s::Pod& pod, int64_t count) {
  auto& sums = *spec.mutable_min_resources();
  for (const k8s::Container& container : pod.spec().containers()) {
    for (const k8s::QuantityEntry& request : container.resources().requests()) {
      const auto found = std::ranges::find(sums, request.key(), &k8s::QuantityEntry::key);
      k8s::QuantityEntry& entry = found == sums.end() ? *sums.Add() : *found;
      const Thousandths sum = ParseQuantity(entry.value().text()).value_or(0) +
                              (ParseQuantity(request.value().text()).value_or(0) * count);
      entry.set_key(request.key());
      entry.mutable_value()->set_text(
          Cat(static_cast<int64_t>(std::clamp<Thousandths>(sum, 0, INT64_MAX)), "m"));
    }
  }
}

void OperatorGroup::Create(const Workload& workload, PodSink& sink) const {
  k8s::ObjectMeta meta = ChildOf(workload.meta, "group");
  meta.set_name(name);
  workload.Own(meta);
  if (api == GroupApi::kCoscheduling) {
    k8s::CoschedulingPodGroup group;
    *group.mutable_metadata() = meta;
    group.mutable_spec()->mutable_min_member()->set_text(Cat(min_member));
    *group.mutable_spec()->mutable_min_resources() = spec.min_resources();
    sink.CreateObject(kCoschedulingGroups, group, workload.spec, {});
  } else if (api == GroupApi::kVolcano) {
    k8s::VolcanoPodGroup group;
    *group.mutable_metadata() = meta;
    *group.mutable_spec() = spec;
    group.mutable_spec()->mutable_min_member()->set_text(Cat(min_member));
    if (spec.queue().empty()) group.mutable_spec()->set_queue("default");
    sink.CreateObject(kVolcanoGroups, group, workload.spec, {});
  }
}

}  // namespace muster::sim
