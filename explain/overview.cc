#include "explain/overview.h"

#include <map>
#include <set>

#include "base/natural_order.h"
#include "base/text.h"
#include "base/unix_time.h"
#include "explain/held_jobs.h"
#include "explain/places.h"
#include "explain/queue_summary.h"

namespace muster::explain {
namespace {

// A gang as it stands now, and its index into Overview::gangs.
struct ListedGang {
  Unit unit;
  int index = 0;
};
using GangIndexes = absl::flat_hash_map<std::string, ListedGang>;

GangIndexes ListAllGangs(const SchedulerView& view, NodeLocator& locator, Overview& overview) {
  std::vector<UnitCopy> subjects;
  view.units.ForEach([&](const QueuedUnit& queued) {
    if (queued.is_gang) subjects.push_back(CopyOf(queued, view));
  });
  std::vector<UnitCopy*> sorted;
  sorted.reserve(subjects.size());
  for (UnitCopy& subject : subjects) sorted.push_back(&subject);
  std::ranges::sort(sorted, {}, [](const UnitCopy* each) {
    return std::tie(each->summary.namespace_(), each->summary.name(), each->unit.key);
  });
  GangIndexes indexes;
  for (UnitCopy* subject : sorted) {
    locator.Learn(subject->gang().root);
    indexes[subject->unit.key] = {subject->unit, Count32(overview.gangs.size())};
    overview.gangs.push_back(std::move(subject->summary));
  }
  return indexes;
}

void ListQueue(const SchedulerView& view, const GangIndexes& indexes, Overview& overview) {
  struct Entry {
    Unit unit;
    bool gated = false;
    const QueuedUnit* first = nullptr;
    int32_t units = 0;
  };
  // Gated pods are not in the queue, and are listed after it.
  const auto before = [&](const Entry* a, const Entry* b) {
    return a->gated != b->gated ? b->gated : view.order(a->unit, b->unit);
  };
  // The lone pods of one controller that wait alike are one entry.
  absl::flat_hash_map<std::tuple<const QueuedUnit*, Symbol, Symbol>, Entry> merged;
  view.units.ForEach([&](const QueuedUnit& queued) {
    const auto& [pod, profile, committed] = queued.members.begin()->second;
    const ListedGang* gang = queued.is_gang ? &indexes.at(queued.unit.key) : nullptr;
    const v1::Gang::State state = gang != nullptr ? overview.gangs[gang->index].state() : v1::Gang::WAITING;
    if (queued.own_members == 0 || state == v1::Gang::PLACED || (gang == nullptr && committed) ||
        HolderOf(queued, view))
      return;
    Entry& entry = gang != nullptr || !pod->controller
                       ? merged[{&queued, {}, {}}]
                       : merged[{nullptr, pod->controller->uid, pod->scheduled.message}];
    Entry own{.unit = gang != nullptr ? gang->unit
                                      : Unit{.key = queued.unit.key,
                                             .ready = {pod},
                                             .priority = pod->spec.priority,
                                             .created_at = pod->created_at,
                                             .arrival = queued.unit.arrival,
                                             .queue = queued.unit.queue,
                                             .entry = queued.unit.entry},
              .gated = gang != nullptr ? state == v1::Gang::GATED : !pod->spec.gates.empty(),
              .first = &queued,
              .units = ++entry.units};
    if (own.units == 1 || before(&own, &entry)) entry = std::move(own);
  });

  overview.queue_length = merged.size();
  std::set<const Entry*, decltype(before)> first(before);
  for (const auto& [key, entry] : merged) {
    first.insert(&entry);
    if (first.size() > Overview::kMaxQueued) first.erase(std::prev(first.end()));
  }
  for (const Entry* entry : first) {
    const QueuedUnit& queued = *entry->first;
    const int index = queued.is_gang ? indexes.at(queued.unit.key).index : Overview::kLonePods;
    v1::Gang& shown =
        overview.queue
            .emplace_back(queued.is_gang ? overview.gangs[index] : CopyOf(queued, view).summary, index)
            .first;
    if (entry->units == 1) continue;
    shown.set_name(queued.members.begin()->second.pod->controller->name.text());
    shown.set_members(entry->units);
  }
}

void ListHeldJobs(const SchedulerView& view, const GangIndexes& indexes, Overview& overview) {
  for (const HeldJob& job : HeldJobsOf(view)) {
    ++overview.queue_length;
    const auto gang = indexes.find(job.key);
    if (overview.queue.size() < Overview::kMaxQueued)
      overview.queue.emplace_back(SummaryOfHeld(job),
                                  gang == indexes.end() ? Overview::kLonePods : gang->second.index);
  }
}

Overview::NodeUsage UsageOfNode(const SchedulerView& view, NodeId id, const Accelerators& accelerators,
                                const GangIndexes& indexes) {
  const Node& node = view.cluster.node(id);
  Overview::NodeUsage host{.name = node.name.text(),
                           .resource = accelerators.ResourceOn(id).text(),
                           .capacity = accelerators.On(id),
                           .cordoned = node.unschedulable,
                           .unused = IdleOn(view.cluster, accelerators, id)};
  host.maintenance = node.maintenance ? Cat(FormatRfc3339(node.maintenance->start), " to ",
                                            FormatRfc3339(node.maintenance->end))
                                      : node.maintenance_defect.text();
  host.has_accelerators = host.capacity > 0;
  if (!host.has_accelerators) host.capacity = AmountOf(node.allocatable, CpuResource());
  std::map<std::pair<bool, int>, int64_t> amounts;
  for (const PodPtr& pod : view.cluster.pods(id)) {
    const int64_t amount = host.has_accelerators
                               ? accelerators.TakenBy(pod->unreduced(), id)
                               : AmountOf(pod->unreduced().spec.requests.amounts, CpuResource());
    if (amount <= 0) continue;
    const auto gang = indexes.find(pod->promised ? view.holds.Find(pod->uid)->owner : view.units.KeyOf(*pod));
    int64_t& sum = amounts[{pod->promised, gang == indexes.end() ? Overview::kLonePods : gang->second.index}];
    sum = std::min(sum + amount, kMaxAmount);
  }
  for (const auto& [whose, amount] : amounts) host.portions.push_back({whose.second, whose.first, amount});
  return host;
}

}  // namespace

Overview TakeOverview(const SchedulerView& view) {
  const Profile& profile = *view.profiles[0];
  Overview overview;
  NodeLocator locator(profile);
  const GangIndexes indexes = ListAllGangs(view, locator, overview);
  ListQueue(view, indexes, overview);
  ListHeldJobs(view, indexes, overview);

  NodeSet(view.cluster.nodes()).ForEach([&](NodeId id) {
    overview.hosts.emplace_back(UsageOfNode(view, id, *profile.accelerators, indexes)).path =
        locator.PathOf(view.cluster.node(id));
  });
  std::ranges::sort(overview.hosts, [&](const Overview::NodeUsage& a, const Overview::NodeUsage& b) {
    return a.path != b.path ? std::ranges::lexicographical_compare(a.path, b.path, NaturalLess)
                            : NaturalLess(a.name, b.name);
  });
  if (Quotas* quotas = view.quotas())
    std::ranges::transform(quotas->Describe(), std::back_inserter(overview.teams), SummaryOf);
  if (!view.leading)
    overview.caveats.emplace_back("This replica does not lead, so it knows of no reservations.");
  return overview;
}

}  // namespace muster::explain
