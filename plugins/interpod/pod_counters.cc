#include "plugins/interpod/pod_counters.h"

#include <algorithm>

#include "framework/plugin/shape_key.h"

namespace muster {
namespace {

constexpr size_t kMostCounters = 4096;
constexpr size_t kMostIndexedKeys = 32;

}  // namespace

bool PodQuery::Matches(const Pod& pod) const {
  return selector && (count_terminating || !pod.terminating) && (count_promised || !pod.promised) &&
         (!namespaces || std::ranges::find(*namespaces, pod.ns) != namespaces->end()) &&
         selector->Matches(pod.labels);
}

void PodQuery::NarrowTo(const PodQuery& other) {
  if (selector && other.selector) {
    std::ranges::copy(other.selector->requirements, std::back_inserter(selector->requirements));
  } else {
    selector.reset();
  }
  if (!namespaces) {
    namespaces = other.namespaces;
  } else if (other.namespaces) {
    std::erase_if(*namespaces, [&](const Symbol& ns) {
      return std::ranges::find(*other.namespaces, ns) == other.namespaces->end();
    });
  }
}

TallyPtr PodCounters::Get(const PodQuery& query, DomainMapPtr map) {
  ShapeKey key;
  key.Add(query.selector, query.namespaces, query.count_terminating, query.count_promised);
  std::list<Counter>& counters = most_recent_first_;
  if (const auto found = by_signature_.find(key.bytes() + map->signature()); found != by_signature_.end()) {
    counters.splice(counters.begin(), counters, found->second);
    return counters.front().tally;
  }

  if (counters.size() >= kMostCounters) {
    Counter& oldest = counters.back();
    if (oldest.query.selector) by_selector_.Remove(*oldest.query.selector, &oldest);
    by_signature_.erase(oldest.tally->signature());
    counters.pop_back();
  }
  Counter& counter =
      counters.emplace_front(Counter{query, std::make_shared<Tally>(std::move(map), key.bytes())});
  by_signature_.emplace(counter.tally->signature(), counters.begin());
  if (!query.selector) return counter.tally;
  by_selector_.Add(*query.selector, &counter);
  NodesToScan(*query.selector).ForEach([&](NodeId node) {
    const auto count =
        std::ranges::count_if(cluster_.pods(node), [&](const PodPtr& pod) { return query.Matches(*pod); });
    if (count > 0) counter.tally->Add(node, count);
  });
  return counter.tally;
}

void PodCounters::Count(const Pod& pod, NodeId node, int64_t change) {
  for (auto& [key, carriers] : carriers_) CountCarrier(carriers, pod.labels.Find(key), node, change);
  by_selector_.ForEachCandidate(pod.labels, [&](Counter& counter) {
    if (counter.query.Matches(pod)) counter.tally->Add(node, change);
  });
}

void PodCounters::CountCarrier(Carriers& carriers, const Symbol* value, NodeId node, int64_t change) {
  if (value == nullptr) return;
  auto& nodes = carriers[*value];
  int32_t& count = nodes[node];
  count += static_cast<int32_t>(change);
  if (count == 0) nodes.erase(node);
  if (nodes.empty()) carriers.erase(*value);
}

const PodCounters::Carriers& PodCounters::CarriersOf(const Symbol& key) {
  if (const auto found = carriers_.find(key); found != carriers_.end()) return found->second;
  if (carriers_.size() >= kMostIndexedKeys) carriers_.clear();
  Carriers& carriers = carriers_[key];
  AllSlots().ForEach([&](NodeId node) {
    for (const PodPtr& pod : cluster_.pods(node)) CountCarrier(carriers, pod->labels.Find(key), node, 1);
  });
  return carriers;
}

NodeSet PodCounters::NodesToScan(const LabelSelector& selector) {
  std::optional<std::vector<NodeId>> fewest;
  for (const Requirement& requirement : selector.requirements) {
    if (requirement.op != Requirement::Op::kIn) continue;
    const Carriers& carriers = CarriersOf(requirement.key);
    std::vector<NodeId> nodes;
    for (const Symbol& value : requirement.values) {
      const auto found = carriers.find(value);
      if (found == carriers.end()) continue;
      for (const auto& [node, count] : found->second) nodes.push_back(node);
    }
    if (!fewest || nodes.size() < fewest->size()) fewest = std::move(nodes);
  }
  return fewest ? NodeSet(*fewest) : AllSlots();
}

// Pods also stand on nodes that do not exist yet.
NodeSet PodCounters::AllSlots() const {
  NodeSet slots;
  for (size_t index = 0; index < cluster_.slots(); ++index) slots.Add(static_cast<NodeId>(index));
  return slots;
}

}  // namespace muster
