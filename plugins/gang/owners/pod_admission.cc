#include "plugins/gang/owners/pod_admission.h"

#include <optional>

#include "framework/model/from_wire.h"
#include "plugins/gang/dialects/well_known_keys.h"
#include "plugins/gang/owners/placeholder_pod.h"
#include "proto/entries.h"
#include "proto/kinds/kinds.h"
#include "proto/kinds/pod_defaults.h"

namespace muster::gang {
namespace {

template <typename Wire>
std::optional<Wire> KeepWhole(const Wire& wire) {
  return wire;
}

}  // namespace

PodAdmission::PodAdmission(OwnerIndex& index)
    : priorities_(index.host().shared().Get<PriorityClasses>(index.host())),
      runtimes_(KeepWhole, [&index](const k8s::RuntimeClass&, int) { index.Notify(""); }),
      ranges_(KeepWhole, [this](const k8s::LimitRange& range, int sign) {
        const k8s::ObjectMeta& meta = range.metadata();
        std::set<std::string>& names = range_names_[meta.namespace_()];
        if (sign > 0) {
          names.insert(meta.name());
        } else if (names.erase(meta.name()); names.empty()) {
          range_names_.erase(meta.namespace_());
        }
      }) {
  index.host().Watch({.type = &kRuntimeClasses, .optional = true},
                     [this](const WatchEvent& event) { runtimes_.Apply(event); });
  index.host().Watch({.type = &kLimitRanges, .optional = true},
                     [this](const WatchEvent& event) { ranges_.Apply(event); });
}

Pod PodAdmission::Admit(const k8s::PodTemplate& pod_template, const Symbol& ns, const Labels& labels) const {
  k8s::Pod wire;
  k8s::ObjectMeta& meta = *wire.mutable_metadata() = pod_template.metadata();
  meta.set_namespace_(ns.text());
  for (const auto& [key, value] : labels) SetEntry(*meta.mutable_labels(), key.text(), value.text());
  k8s::PodSpec& spec = *wire.mutable_spec() = pod_template.spec();
  ApplySpecDefaults(spec);
  if (const auto names = range_names_.find(ns.text()); names != range_names_.end()) {
    QuantityEntries defaults;
    for (const std::string& name : names->second)
      AppendDefaultRequests(*ranges_.Find(ns.text(), name), defaults);
    ApplyDefaultRequests(defaults, spec);
  }
  if (const k8s::RuntimeClass* runtime = runtimes_.Find("", spec.runtime_class_name()))
    ApplyRuntimeClass(*runtime, spec);
  TolerateBriefOutages(spec);
  MergeLabelKeys(wire);

  Pod pod = PlaceholderFrom(PodFromWire(wire));
  // The API server accepts no priority but that of the class.
  const auto priority = priorities_.Find(spec.priority_class_name().empty() ? priorities_.default_name()
                                                                            : spec.priority_class_name());
  pod.spec.priority = priority ? priority->value : 0;
  pod.spec.may_preempt = priority ? priority->may_preempt : pod.spec.may_preempt && priorities_.readable();
  SetValue(pod.annotations, Keys().priority_class, priority ? priority->name : "");
  // Mimics the ExtendedResourceToleration admission plugin, on which clusters with tainted GPU nodes rely.
  for (const ResourceAmount& request : pod.spec.requests.amounts) {
    if (!IsExtendedResource(request.name)) continue;
    pod.spec.tolerations.push_back(
        {.key = request.name, .op = Toleration::Op::kExists, .effect = TaintEffect::kNoSchedule});
  }
  return pod;
}

}  // namespace muster::gang
