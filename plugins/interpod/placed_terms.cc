#include "plugins/interpod/placed_terms.h"

#include <algorithm>

#include "framework/plugin/shape_key.h"

namespace muster {

void PlacedTerms::Count(const Pod& pod, NodeId node, int64_t change) {
  for (const PodAffinityTerm& term : pod.spec.pod_affinity) {
    if (!term.selector || (pod.promised && term.kind != PodAffinityTerm::Kind::kRequiredAntiAffinity))
      continue;
    ShapeKey key;
    key.Add(term.kind, term.weight, term.selector, term.namespaces, term.namespace_selector,
            term.topology_key);
    const auto [found, is_new] = entries_.try_emplace(key.Compact());
    Entry& entry = found->second;
    if (is_new) {
      entry = {term, std::make_shared<Tally>(maps_.Get({.topology_key = term.topology_key}), found->first)};
      by_selector_.Add(*term.selector, &entry);
    }
    entry.holders->Add(node, change);
    if (!entry.holders->empty()) continue;
    by_selector_.Remove(*term.selector, &entry);
    entries_.erase(found);
  }
}

std::vector<const PlacedTerms::Entry*> PlacedTerms::Selecting(const Labels& labels) const {
  std::vector<const Entry*> selecting;
  by_selector_.ForEachCandidate(labels, [&](const Entry& entry) {
    if (entry.term.selector->Matches(labels)) selecting.push_back(&entry);
  });
  std::ranges::sort(selecting, [](const Entry* a, const Entry* b) {
    return a->holders->signature() < b->holders->signature();
  });
  return selecting;
}

}  // namespace muster
