#include "plugins/queues/status/object_status.h"

#include <algorithm>

#include <absl/strings/str_join.h>

#include "base/text.h"
#include "framework/report/status_writer.h"
#include "plugins/queues/definitions/resource_names.h"

namespace muster::queues {
namespace {

using AmountsByName = std::map<std::string, int64_t>;

AmountsByName AmountsFor(std::string_view field, const Account& queue) {
  AmountsByName amounts;
  for (const Tally& tally : queue.tallies) {
    const Sum sum = field == "allocatedNonPreemptible"
                        ? std::min(tally.non_preemptible, tally.used)
                        : tally.used + (field == "requested" ? tally.waiting : 0);
    if (sum > 0 && tally.of.pool == kWholeCluster && tally.of.resource != GpuResource())
      amounts[tally.of.resource.text()] = Saturated(sum);
  }
  // Coscheduling shows every resource that the quota names.
  for (const Terms& terms : field == "used" ? std::span(queue.spec->terms) : std::span<const Terms>())
    amounts.try_emplace(terms.of.resource.text());
  return amounts;
}

// Returns the members of a merge patch that makes `shown` say `wanted`.
std::vector<std::string> Differences(const AmountsByName& wanted, const ShownAmounts& shown) {
  std::vector<std::string> members;
  for (const auto& [name, amount] : wanted) {
    const Symbol resource(name);
    const auto found = shown.find(name);
    if (found == shown.end() || found->second * UnitsPerWhole(resource) != Thousandths(amount) * 1000)
      members.push_back(Cat(JsonString(name), ":", JsonString(FormatAmount(resource, amount))));
  }
  for (const auto& [name, amount] : shown) {
    if (amount != 0 && !wanted.contains(name)) members.push_back(Cat(JsonString(name), R"(:"0")"));
  }
  return members;
}

std::vector<std::string> ChildrenOf(const Account& queue) {
  std::vector<std::string> names;
  names.reserve(queue.subqueues.size());
  for (const Account* child : queue.subqueues) names.emplace_back(NameIn(child->key));
  std::ranges::sort(names);
  return names;
}

}  // namespace

void ObjectStatus::Write(const QueueObjects& objects, const QueueTree& tree) {
  absl::flat_hash_map<std::string, std::string> wanted_now;
  objects.ForEach([&](const ResourceType& type, const QueueObject& object) {
    const Account* queue = tree.Find(object.spec.key);
    if (queue == nullptr || queue->spec->title != object.spec.title) return;
    std::string& wanted = wanted_now[object.uid];
    std::vector<std::string> fields;
    for (const auto& [field, shown] : object.shown) {
      const AmountsByName amounts = AmountsFor(field, *queue);
      absl::StrAppend(&wanted, absl::StrJoin(amounts, ",", absl::PairFormatter("=")), ";");
      // Every amount is sent, since the watch may not show the last write yet.
      ShownAmounts stale = shown;
      const bool was_written = last_.contains(object.uid);
      for (const auto& [name, amount] : was_written ? amounts : AmountsByName()) stale.erase(name);
      if (const auto members = Differences(amounts, stale); !members.empty())
        fields.push_back(Cat(JsonString(field), ":{", absl::StrJoin(members, ","), "}"));
    }
    if (object.spec.dialect == QueueDialect::kKai) {
      const std::vector<std::string> children = ChildrenOf(*queue);
      const auto append = [](std::string* out, const std::string& name) { *out += JsonString(name); };
      const std::string list = absl::StrJoin(children, ",", append);
      wanted += list;
      if (!std::ranges::is_permutation(children, object.shown_children))
        fields.push_back(Cat(R"("childQueues":[)", list, "]"));
    }
    const auto last = last_.find(object.uid);
    if (fields.empty() || (last != last_.end() && last->second == wanted)) return;
    host_.status_writer().Submit(
        {.type = &type,
         .ns = object.ns,
         .name = object.name,
         .make_patch = [patch = Cat(R"({"status":{)", absl::StrJoin(fields, ","), "}}")] { return patch; },
         .verb = Verb::kMergePatch});
  });
  last_ = std::move(wanted_now);
}

}  // namespace muster::queues
