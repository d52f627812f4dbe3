#include "plugins/queues/definitions/dialects.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/numbers.h>

#include "base/go_duration.h"
#include "base/text.h"
#include "plugins/queues/definitions/resource_names.h"
#include "proto/kinds/queues.pb.h"

namespace muster::queues {
namespace {

using QuantityEntries = google::protobuf::RepeatedPtrField<k8s::QuantityEntry>;

void Refuse(QueueSpec& spec, std::string why) {
  if (spec.problem.empty()) spec.problem = std::move(why);
}

QueueObject ObjectWithMeta(QueueDialect dialect, const k8s::ObjectMeta& meta) {
  return {.ns = meta.namespace_(),
          .name = meta.name(),
          .uid = meta.uid(),
          .spec = {
              .dialect = dialect,
              .key = KeyOf(dialect, dialect == QueueDialect::kElasticQuota ? meta.namespace_() : meta.name()),
              .title = TitleOf(dialect, meta.name()),
              .created_at = meta.creation_timestamp().seconds()}};
}

ShownAmounts ShownIn(const QuantityEntries& entries) {
  ShownAmounts shown;
  for (const k8s::QuantityEntry& entry : entries)
    shown[entry.key()] = ParseQuantity(entry.value().text()).value_or(0);
  return shown;
}

template <typename Use>
void ReadEntries(std::string_view field, const QuantityEntries& entries, QueueSpec& spec, Use use) {
  if (std::cmp_greater(entries.size(), kMaxResourcesOfQueue)) {
    Refuse(spec, Cat(field, " has ", entries.size(), " resources, and the limit is ", kMaxResourcesOfQueue));
    return;
  }
  for (const k8s::QuantityEntry& entry : entries) {
    const Symbol resource = CanonicalResource(entry.key());
    if (const std::optional<int64_t> amount = ParseAmount(resource, entry.value().text())) {
      use(spec.TermsOf({resource}), *amount);
    } else {
      Refuse(spec, Cat(field, "[", Quoted(entry.key()), "] is ", Quoted(entry.value().text()),
                       "; want a quantity of 0 or more"));
    }
  }
}

// No scheduler lets a queue use more than its limit, whatever it is guaranteed.
void CutGuaranteesToLimits(QueueSpec& spec) {
  for (Terms& terms : spec.terms) {
    terms.guarantee = std::min(terms.guarantee, terms.limit);
    terms.floor = std::min(terms.floor, terms.guarantee);
  }
}

int32_t PriorityFrom(int64_t wire) {
  return static_cast<int32_t>(std::clamp<int64_t>(wire, INT32_MIN, INT32_MAX));
}

// `scale` is how many of Muster's units make one of KAI's.
void ReadKaiResource(const k8s::KaiQueue::Resource& wire, const Symbol& resource, double scale,
                     QueueSpec& spec) {
  const auto number = [&](std::string_view field, const k8s::Quantity& given) {
    double value = 0;
    if (given.has_text() &&
        (!absl::SimpleAtod(given.text(), &value) || !std::isfinite(value) || (value < 0 && value != -1))) {
      Refuse(spec, Cat("spec.resources.", resource.text(), ".", field, " is ", Quoted(given.text()),
                       "; want -1, or 0 or more"));
      return 0.0;
    }
    return value;
  };
  const auto amount = [&](std::string_view field, const k8s::Quantity& given) -> int64_t {
    const double value = number(field, given);
    return value < 0 ? kUnlimited : std::llround(std::min(value * scale, static_cast<double>(kMaxAmount)));
  };
  Terms& terms = spec.TermsOf({resource});
  terms.guarantee = terms.floor = amount("quota", wire.quota());
  terms.limit = amount("limit", wire.limit());
  terms.weight = std::clamp(number("overQuotaWeight", wire.over_quota_weight()), 0.0, 1e9);
}

std::optional<Duration> ReadKaiRuntime(std::string_view field, const std::string& text, QueueSpec& spec) {
  if (text.empty()) return std::nullopt;
  const std::optional<Duration> span = ParseGoDuration(text);
  if (!span) Refuse(spec, Cat(field, " is ", Quoted(text), R"(; want a duration such as "10m")"));
  return span;
}

const Symbol& AllElasticQuotas() {
  static const Symbol kKey = KeyOf(QueueDialect::kElasticQuota, "*");
  return kKey;
}

}  // namespace

QueueObject ReadVolcanoQueue(const google::protobuf::Message& object) {
  const auto& wire = dynamic_cast<const k8s::VolcanoQueue&>(object);
  const k8s::VolcanoQueue::Spec& asked = wire.spec();
  QueueObject queue = ObjectWithMeta(QueueDialect::kVolcano, wire.metadata());
  QueueSpec& spec = queue.spec;
  if (queue.name != "root")
    spec.parent = KeyOf(QueueDialect::kVolcano, asked.parent().empty() ? "root" : asked.parent());
  spec.weight = static_cast<double>(std::max<int64_t>(asked.weight(), 1));
  spec.weight_covers_guarantee = true;
  spec.priority = PriorityFrom(asked.priority());
  spec.reclaimable = !asked.has_reclaimable() || asked.reclaimable();
  spec.closed = wire.status().state() == "Closed" || wire.status().state() == "Closing";
  ReadEntries("spec.capability", asked.capability(), spec, [](Terms& terms, int64_t amount) {
    // Volcano takes a zero for these two as no ceiling.
    if (amount > 0 || (terms.of.resource != CpuResource() && terms.of.resource != MemoryResource()))
      terms.limit = amount;
  });
  ReadEntries("spec.deserved", asked.deserved(), spec,
              [](Terms& terms, int64_t amount) { terms.guarantee = amount; });
  ReadEntries("spec.guarantee.resource", asked.guarantee().resource(), spec,
              [](Terms& terms, int64_t amount) {
                terms.floor = terms.withheld = amount;
                terms.guarantee = std::max(terms.guarantee, amount);
              });
  CutGuaranteesToLimits(spec);
  queue.shown["allocated"] = ShownIn(wire.status().allocated());
  return queue;
}

QueueObject ReadKaiQueue(const google::protobuf::Message& object) {
  const auto& wire = dynamic_cast<const k8s::KaiQueue&>(object);
  const k8s::KaiQueue::Spec& asked = wire.spec();
  QueueObject queue = ObjectWithMeta(QueueDialect::kKai, wire.metadata());
  QueueSpec& spec = queue.spec;
  if (!asked.parent_queue().empty()) spec.parent = KeyOf(QueueDialect::kKai, asked.parent_queue());
  spec.priority = asked.has_priority() ? PriorityFrom(asked.priority()) : 100;
  ReadKaiResource(asked.resources().gpu(), GpuResource(), 1000, spec);
  ReadKaiResource(asked.resources().cpu(), CpuResource(), 1, spec);
  ReadKaiResource(asked.resources().memory(), MemoryResource(), 1e6, spec);
  spec.weight = spec.terms[0].weight.value_or(0);
  spec.preempt_min_runtime = ReadKaiRuntime("spec.preemptMinRuntime", asked.preempt_min_runtime(), spec);
  spec.reclaim_min_runtime = ReadKaiRuntime("spec.reclaimMinRuntime", asked.reclaim_min_runtime(), spec);
  CutGuaranteesToLimits(spec);
  queue.shown["allocated"] = ShownIn(wire.status().allocated());
  queue.shown["allocatedNonPreemptible"] = ShownIn(wire.status().allocated_non_preemptible());
  queue.shown["requested"] = ShownIn(wire.status().requested());
  queue.shown_children.assign(wire.status().child_queues().begin(), wire.status().child_queues().end());
  return queue;
}

QueueObject ReadElasticQuota(const google::protobuf::Message& object) {
  const auto& wire = dynamic_cast<const k8s::ElasticQuota&>(object);
  QueueObject quota = ObjectWithMeta(QueueDialect::kElasticQuota, wire.metadata());
  QueueSpec& spec = quota.spec;
  spec.parent = AllElasticQuotas();
  spec.namespaces = {Symbol(quota.ns)};
  ReadEntries("spec.min", wire.spec().min(), spec,
              [](Terms& terms, int64_t amount) { terms.guarantee = terms.floor = amount; });
  ReadEntries("spec.max", wire.spec().max(), spec,
              [](Terms& terms, int64_t amount) { terms.limit = amount; });
  CutGuaranteesToLimits(spec);
  quota.shown["used"] = ShownIn(wire.status().used());
  return quota;
}

QueueSpec ParentOfElasticQuotas(std::span<const QueueSpec> quotas) {
  QueueSpec all{.dialect = QueueDialect::kElasticQuota,
                .key = AllElasticQuotas(),
                .title = "the sum of all ElasticQuotas' min"};
  for (const QueueSpec& quota : quotas) {
    for (const Terms& terms : quota.terms) {
      if (terms.guarantee == 0 || !quota.problem.empty()) continue;
      if (all.FindTerms(terms.of) == nullptr && all.terms.size() == kMaxResourcesOfQueue) continue;
      int64_t& sum = all.TermsOf(terms.of).limit;
      sum = std::min((sum == kUnlimited ? 0 : sum) + terms.guarantee, kMaxAmount);
    }
  }
  return all;
}

}  // namespace muster::queues
