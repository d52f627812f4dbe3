#include "plugins/queues/definitions/queue_objects.h"

#include <algorithm>

#include <absl/container/flat_hash_set.h>

#include "proto/kinds/kinds.h"
#include "proto/unavailable.h"

namespace muster::queues {

QueueObjects::QueueObjects(PluginHost& host, std::function<void()> on_change)
    : on_change_(std::move(on_change)) {
  const auto on_object = [this](const Mirror<QueueObject>::Ptr& before,
                                const Mirror<QueueObject>::Ptr& after) {
    if (!before || !after || before->spec != after->spec) on_change_();
  };
  for (const auto& [type, read] :
       {std::pair(&kVolcanoQueues, &ReadVolcanoQueue), std::pair(&kKaiQueues, &ReadKaiQueue),
        std::pair(&kElasticQuotas, &ReadElasticQuota)}) {
    Kind& kind = kinds_.emplace_back(Kind{type, {read, on_object}});
    host.Watch({.type = type, .optional = true},
               [this, &kind](const WatchEvent& event) { OnEvent(kind, event); });
  }
}

void QueueObjects::OnEvent(Kind& kind, const WatchEvent& event) {
  const bool is_lost = event.type == WatchEvent::Type::kUnavailable;
  // An outage must not lift the limits, so the objects stay as they were last seen.
  if (!is_lost || unavailable::IsNotServed(event.message)) kind.objects.Apply(event);
  if (!is_lost && event.type != WatchEvent::Type::kListEnd) return;
  const std::string why = is_lost ? event.message : "";
  if (std::exchange(kind.unavailable, why) != why) on_change_();
}

std::vector<QueueSpec> QueueObjects::Specs() const {
  std::vector<const QueueObject*> objects;
  ForEach([&](const ResourceType& /*type*/, const QueueObject& object) { objects.push_back(&object); });
  std::ranges::sort(objects, {}, [](const QueueObject* each) {
    return std::tie(each->spec.dialect, each->spec.created_at, each->ns, each->name);
  });
  std::vector<QueueSpec> specs;
  absl::flat_hash_set<Symbol> keys;
  for (const QueueObject* object : objects) {
    // Of several ElasticQuotas in one namespace, the oldest counts.
    if (keys.insert(object->spec.key).second) specs.push_back(object->spec);
  }
  // Volcano's scheduler creates its root, so without it the queues below are at the top.
  if (const Symbol root = KeyOf(QueueDialect::kVolcano, "root"); !keys.contains(root)) {
    for (QueueSpec& spec : specs) {
      if (spec.parent == root) spec.parent = {};
    }
  }
  const auto quotas = std::ranges::find(specs, QueueDialect::kElasticQuota, &QueueSpec::dialect);
  if (quotas != specs.end()) specs.push_back(ParentOfElasticQuotas({quotas, specs.end()}));
  return specs;
}

bool QueueObjects::IsServed(QueueDialect dialect) const {
  return !unavailable::IsNotServed(KindOf(dialect).unavailable);
}

std::string QueueObjects::WhyHidden(QueueDialect dialect) const {
  return IsServed(dialect) ? KindOf(dialect).unavailable : "";
}

void QueueObjects::ForEach(const std::function<void(const ResourceType&, const QueueObject&)>& visit) const {
  for (const Kind& kind : kinds_)
    kind.objects.ForEach([&](const auto& object) { visit(*kind.type, *object); });
}

}  // namespace muster::queues
