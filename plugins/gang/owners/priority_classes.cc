#include "plugins/gang/owners/priority_classes.h"

#include "framework/plugin/scheduler_internals.h"
#include "proto/kinds/admission.pb.h"
#include "proto/kinds/kinds.h"

namespace muster::gang {
namespace {

PriorityClasses::Class PriorityClassFromWire(const k8s::PriorityClass& wire) {
  return {wire.metadata().name(), wire.metadata().uid(), wire.value(), wire.preemption_policy() != "Never",
          wire.global_default()};
}

}  // namespace

PriorityClasses::PriorityClasses(PluginHost& host)
    : classes_(PriorityClassFromWire, [this](const auto& before, const auto& after) {
        changed_ = changed_ || !before || !after || *before != *after;
        if (before) defaults_.erase({before->value, before->name});
        if (after && after->is_default) defaults_.emplace(after->value, after->name);
      }) {
  const Protections& protections = host.shared().Get<Protections>(host);
  host.Watch({.type = &kPriorityClasses, .optional = true}, [&, this](const WatchEvent& event) {
    const bool was_readable = readable();
    classes_.Apply(event);
    // Classes change so seldom that no index of their users is worth keeping.
    if (!std::exchange(changed_, false) && was_readable == readable()) return;
    host.internals().RequeueGangs();
    protections.NoteLoss();
  });
}

const std::string& PriorityClasses::default_name() const {
  static const auto& none = *new std::string;
  return defaults_.empty() ? none : defaults_.begin()->second;
}

}  // namespace muster::gang
