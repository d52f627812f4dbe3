#include "plugins/reservation/ends/end_index.h"

#include <algorithm>

namespace muster::reservation {

uint64_t EndIndex::Update(int64_t now) {
  constexpr uint64_t kStepsPerPod = 15;
  nodes_.Grow(cluster_.slots());
  uint64_t steps = 1 + (cluster_.slots() / 8);
  for (size_t slot = 0; slot < cluster_.slots(); ++slot) {
    const auto node = static_cast<NodeId>(slot);
    if (nodes_[node].version == cluster_.version(node) && now < nodes_[node].review_at) continue;
    Estimate(node, now);
    steps += kStepsPerPod * nodes_[node].entries.size();
  }
  return steps;
}

void EndIndex::OutdateSome() {
  constexpr size_t kNodesAtOnce = 512;
  for (size_t i = 0; i < std::min(kNodesAtOnce, nodes_.size()); ++i)
    Outdate(static_cast<NodeId>(next_to_outdate_++ % nodes_.size()));
}

void EndIndex::Outdate(NodeId node) {
  if (IndexOf(node) < nodes_.size()) nodes_[node].version.reset();
}

std::span<const EndIndex::Entry> EndIndex::At(const Event& event) const {
  return std::ranges::equal_range(On(event.node), event.at, {},
                                  [](const Entry& each) { return each.end.at; });
}

const PodPtr& EndIndex::CurrentOf(const Entry& entry, NodeId node) const {
  const std::span<const PodPtr> there = cluster_.pods(node);
  const auto same = std::ranges::find(there, entry.pod);
  return same != there.end() ? *same : *std::ranges::find(there, entry.pod->uid, &Pod::uid);
}

void EndIndex::Estimate(NodeId node, int64_t now) {
  OfNode& own = nodes_[node];
  for (const Entry& entry : own.entries) events_.erase({entry.end.at, own.tie_break, node});
  own.entries.clear();
  own.version = cluster_.version(node);
  own.review_at = kNever;
  if (!cluster_.nodes().Test(node)) return;
  own.tie_break = cluster_.tie_break(node);
  int64_t taken_for_good = 0;
  for (const PodPtr& pod : cluster_.pods(node)) {
    if ((pod->promised && !pod->starting) || (pod->is_node_agent() && !pod->terminating)) continue;
    const End& end = own.entries.emplace_back(Entry{estimator_.EndOf(*pod, now), pod}).end;
    own.review_at = std::min({own.review_at, end.review_at, end.at});
    if (end.at >= kNever)
      taken_for_good += 1 + std::min<int64_t>(accelerators_.TakenBy(*pod), int64_t{1} << 16);
  }
  for (Entry& entry : own.entries) {
    if (entry.end.at >= kNever)
      entry.end.at = kNever + (std::min<int64_t>(taken_for_good, int64_t{1} << 24) << 32) + own.tie_break;
    events_.insert({entry.end.at, own.tie_break, node});
  }
  std::ranges::sort(own.entries, {}, [](const Entry& each) { return std::tie(each.end.at, each.pod->uid); });
}

}  // namespace muster::reservation
