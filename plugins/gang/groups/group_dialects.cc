#include "plugins/gang/groups/group_dialects.h"

#include <algorithm>

#include <absl/container/flat_hash_set.h>

#include "base/log.h"
#include "framework/plugin/quota_inputs.h"

namespace muster::gang {
namespace {

// Longer than the API client's request timeout.
constexpr Duration kMaxConfirmation = std::chrono::minutes(2);

}  // namespace

GroupDialects::GroupDialects(PluginHost& host)
    : users_(host),
      pod_groups_(host, users_),
      workloads_(host, users_),
      volcano_(host, users_),
      coscheduling_(host, users_),
      kai_(host, users_) {
  auto& protections = host.shared().Get<Protections>(host);
  protections.group_priority = [this](const Pod& pod) {
    return std::max({pod_groups_.PriorityOf(pod), volcano_.PriorityOf(pod), kai_.PriorityOf(pod)})
        .value_or(INT32_MIN);
  };
  protections.is_non_preemptible = [this](const Pod& pod) {
    return volcano_.Protects(pod) || kai_.Protects(pod);
  };
  host.shared().Get<QuotaInputs>(host).queue_of_group = [this](const Pod& pod) -> std::optional<QueueName> {
    if (const GroupPtr group = volcano_.ObjectOf(pod))
      return QueueName{QueueDialect::kVolcano, group->spec.queue};
    if (const GroupPtr group = kai_.ObjectOf(pod)) return QueueName{QueueDialect::kKai, group->spec.queue};
    return std::nullopt;
  };
}

void GroupDialects::Assessed(const Unit& unit) {
  std::vector<GroupRef> objects;
  for (GroupDialect* dialect : all_) {
    absl::flat_hash_set<Symbol> seen;
    for (const auto* pods : {&unit.ready, &unit.placed, &unit.blocked}) {
      for (const PodPtr& pod : *pods) {
        const Symbol* link = dialect->LinkOf(*pod);
        if (link != nullptr && seen.insert(*link).second)
          dialect->AddObjects(pod->ns.text(), link->text(), objects);
      }
    }
  }
  for (const GroupRef& object : objects) WarnOfIgnoredFields(object);
  users_.Note(unit, std::move(objects));
}

void GroupDialects::Forget(const std::string& key) {
  for (const GroupRef& object : users_.Forget(key)) volcano_.status().OnGangEnded(object);
}

void GroupDialects::WarnOfIgnoredFields(const GroupRef& object) {
  const GroupPtr group = object.store->Find(object.ns, object.name);
  if (!group) return;
  const std::string_view kind = object.store->kind().title;
  for (const std::string_view field : group->ignored) {
    if (!warned_.emplace(kind, field).second) continue;
    log::Warning("A field of gangs' group objects has no effect",
                 {{"kind", kind}, {"field", field}, {"firstSeenIn", ObjectKey(object.ns, object.name)}});
  }
}

bool GroupDialects::NamesAGroup(const Pod& pod) const {
  return std::ranges::any_of(all_,
                             [&](const GroupDialect* dialect) { return dialect->LinkOf(pod) != nullptr; });
}

PermitResult GroupDialects::Confirm(const Pod& pod, const Completion& decide) {
  std::vector<GroupRef> objects;
  for (GroupDialect* dialect : all_) {
    if (const Symbol* link = dialect->LinkOf(pod)) dialect->AddObjects(pod.ns.text(), link->text(), objects);
  }
  if (objects.empty()) return PermitResult::Allow();
  const auto left = std::make_shared<size_t>(objects.size());
  for (const GroupRef& object : objects) {
    object.store->Confirm(object.ns, object.name, [left, decide](const Verdict& verdict) {
      if (!verdict.passed() || --*left == 0) decide(verdict);
    });
  }
  return PermitResult::Wait(kMaxConfirmation);
}

}  // namespace muster::gang
