#include "sim/input/admission.h"

#include "base/text.h"
#include "proto/kinds/admission.pb.h"
#include "proto/kinds/kinds.h"
#include "proto/kinds/pod_defaults.h"
#include "sim/input/manifests.h"

namespace muster::sim {
namespace {

// On the host's network these become host ports. An error is recorded on the field.
void CheckContainerPorts(const Field& spec) {
  for (const char* list : {"initContainers", "containers"}) {
    for (const Field& container : spec[list].Items()) {
      for (const Field& port : container["ports"].Items()) port["containerPort"].Int(0, 0, UINT16_MAX);
    }
  }
}

}  // namespace

Admission::Admission(const ObjectStore& store) : store_(store) {
  for (const Object& object : store.List(kLimitRanges)) {
    const auto& range = dynamic_cast<const k8s::LimitRange&>(*object);
    AppendDefaultRequests(range, default_requests_[range.metadata().namespace_()]);
  }
  for (const Object& object : store.List(kPriorityClasses)) {
    const auto& each = dynamic_cast<const k8s::PriorityClass&>(*object);
    if (each.global_default() && (!default_priority_ || each.value() < default_priority_->value))
      default_priority_ = Priority{each.value(), each.preemption_policy()};
  }
}

k8s::Pod Admission::Apply(const Field& source, const std::string& ns, const Edit& edit) {
  k8s::Pod pod;
  Decode(source, pod);
  if (edit) edit(pod);
  const Field spec_field = source["spec"];
  k8s::PodSpec& spec = *pod.mutable_spec();
  if (spec.containers().empty()) spec_field["containers"].Fail("expected at least one container");
  if (pod.metadata().namespace_().empty()) pod.mutable_metadata()->set_namespace_(ns);
  if (spec.host_network()) CheckContainerPorts(spec_field);
  ApplySpecDefaults(spec);
  if (!spec.has_priority()) {
    const Priority priority = PriorityOf(spec.priority_class_name(), spec_field["priorityClassName"]);
    spec.set_priority(priority.value);
    if (!spec.has_preemption_policy()) spec.set_preemption_policy(priority.preemption_policy);
  }
  if (!pod.metadata().uid().empty()) return pod;
  ApplyLimitRanges(spec_field, pod);
  AddRuntimeClass(spec);
  TolerateBriefOutages(spec);
  return pod;
}

k8s::Pod Admission::Model(const Field& pod_template, const std::string& ns, const Edit& edit) {
  k8s::Pod pod = Apply(edit ? pod_template : pod_template.Required(), ns, edit);
  k8s::ObjectMeta meta;
  meta.set_namespace_(ns);
  *meta.mutable_labels() = pod.metadata().labels();
  *meta.mutable_annotations() = pod.metadata().annotations();
  *pod.mutable_metadata() = meta;
  return pod;
}

void Admission::MergeLabelKeys(const Field& source, k8s::Pod& pod) {
  if (const std::string key = muster::MergeLabelKeys(pod); !key.empty()) {
    source["spec"]["affinity"].Fail(
        Cat("the value of label ", Quoted(key), " is longer than ", kMaxLabelValue, " characters"));
  }
}

Admission::Priority Admission::PriorityOf(const std::string& name, const Field& source) const {
  if (name.empty()) return default_priority_.value_or(Priority());
  if (const auto found = store_.Get<k8s::PriorityClass>(kPriorityClasses, "", name))
    return {found->value(), found->preemption_policy()};
  if (name == "system-cluster-critical") return {2'000'000'000};
  if (name == "system-node-critical") return {2'000'001'000};
  source.Fail(
      Cat("no PriorityClass ", Quoted(name), " is known; give it too, or its value as spec.priority"));
  return {};
}

void Admission::ApplyLimitRanges(const Field& source, k8s::Pod& pod) const {
  const auto defaults = default_requests_.find(pod.metadata().namespace_());
  if (defaults != default_requests_.end() && !ApplyDefaultRequests(defaults->second, *pod.mutable_spec()))
    source.Fail(Cat("LimitRanges add more than ", kMaxDefaultsBytes >> 20U, " MiB of defaults to the pod"));
}

void Admission::AddRuntimeClass(k8s::PodSpec& spec) {
  const std::string& name = spec.runtime_class_name();
  if (name.empty()) return;
  const auto found = store_.Get<k8s::RuntimeClass>(kRuntimeClasses, "", name);
  if (!found) {
    unknown_runtime_classes_.insert(name);
    return;
  }
  ApplyRuntimeClass(*found, spec);
}

}  // namespace muster::sim
