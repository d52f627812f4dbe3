#include "framework/placement/gang/member_kinds.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>

#include "base/text.h"

namespace muster {
namespace {

auto SizeOf(const Pod& pod) {
  const ResourceList& amounts = pod.spec.requests.amounts;
  int64_t devices = std::ssize(pod.spec.resource_claims);
  for (const auto& [name, amount] : amounts) {
    if (name != CpuResource() && name != MemoryResource() && IsExtendedResource(name))
      devices = std::max(devices, amount);
  }
  return std::tuple(pod.spec.priority, devices, AmountOf(amounts, CpuResource()),
                    AmountOf(amounts, MemoryResource()));
}

template <typename Visit>
void ForEachHardSelector(const Pod& pod, Visit visit) {
  for (const PodAffinityTerm& term : pod.spec.pod_affinity) {
    if (term.kind != PodAffinityTerm::Kind::kPreferred && term.selector) visit(*term.selector);
  }
  for (const SpreadConstraint& spread : pod.spec.spread) {
    if (spread.required && spread.selector) visit(*spread.selector);
  }
}

// What sets a member apart from others, as far as its filters say.
struct MemberTraits {
  std::string key;
  std::vector<Symbol> choices;
  size_t alternatives = 1;
};

MemberTraits TraitsOf(const PendingMember& each, const SiblingSelectors& selectors, const DraftPlan& draft) {
  PreparedPod prepared = draft.Prepare(each.member);
  std::string key = Cat(each.minimum, ":");
  if (prepared.filters_shareable() && !selectors.too_many()) {
    key += selectors.Selecting(draft.pod(each.member));
    key += prepared.filter_key();
  } else {
    key += Cat("#", each.member);
  }
  return {std::move(key), prepared.OpenChoices(), prepared.Alternatives()};
}

}  // namespace

void SiblingSelectors::AddThoseOf(const Pod& member) {
  ForEachHardSelector(member, [&](const LabelSelector& selector) {
    const auto same = [&](const LabelSelector* known) { return *known == selector; };
    if (!too_many() && std::ranges::none_of(selectors_, same)) selectors_.push_back(&selector);
  });
}

std::string SiblingSelectors::Selecting(const Pod& member) const {
  std::string signs;
  for (const LabelSelector* selector : selectors_) signs += selector->Matches(member.labels) ? '+' : '-';
  return signs;
}

void SortLargestFirst(std::vector<PendingMember>& pending, const Gang& gang) {
  const auto pod_of = [&](const PendingMember& each) -> const Pod& { return *gang.members[each.member].pod; };
  const auto like_first = [&](const PendingMember& each) {
    const PodSpec& spec = pod_of(each).spec;
    const PodSpec& first = pod_of(pending[0]).spec;
    return spec.priority == first.priority && spec.requests == first.requests &&
           spec.resource_claims.size() == first.resource_claims.size();
  };
  const auto rank_of = [&](const PendingMember& each) {
    return std::pair(gang.members[each.member].rank, each.member);
  };
  if (pending.size() < 2) return;
  if (std::ranges::all_of(pending, like_first)) {
    std::ranges::sort(pending, {}, rank_of);
    return;
  }
  std::vector<std::pair<decltype(SizeOf(pod_of(pending[0]))), PendingMember>> sized;
  sized.reserve(pending.size());
  for (const PendingMember& each : pending) sized.emplace_back(SizeOf(pod_of(each)), each);
  std::ranges::sort(sized, [&](const auto& a, const auto& b) {
    return a.first == b.first ? rank_of(a.second) < rank_of(b.second) : a.first > b.first;
  });
  std::ranges::transform(sized, pending.begin(), [](const auto& entry) { return entry.second; });
}

std::vector<MemberKind> KindsOf(std::span<const PendingMember> pending, DraftPlan& draft) {
  SiblingSelectors selectors;
  for (const PendingMember& each : pending) selectors.AddThoseOf(draft.pod(each.member));
  std::vector<MemberKind> kinds;
  absl::flat_hash_map<std::string, size_t> positions;
  draft.context().picker.CountPodsPrepared(pending.size());
  std::vector<MemberTraits> traits;
  traits.reserve(pending.size());
  absl::flat_hash_map<Symbol, int> sharers;
  for (const PendingMember& each : pending) {
    draft.context().MayPause();
    traits.push_back(TraitsOf(each, selectors, draft));
    for (const Symbol& id : traits.back().choices) ++sharers[id];
  }
  for (size_t i = 0; i < pending.size(); ++i) {
    const auto [member, minimum] = pending[i];
    const Pod& pod = draft.pod(member);
    auto& [key, choices, alternatives] = traits[i];
    std::erase_if(choices, [&](const Symbol& id) { return sharers.at(id) < 2; });
    for (const Symbol& id : choices) key += Cat("&", id.id());
    const auto [entry, is_new] = positions.try_emplace(std::move(key), kinds.size());
    if (is_new) {
      MemberKind& kind = kinds.emplace_back(MemberKind{.minimum = minimum,
                                                       .rules = choices.size(),
                                                       .shared_choices = choices,
                                                       .alternatives = alternatives});
      kind.ties =
          choices.size() + std::ranges::count(pod.spec.pod_affinity, PodAffinityTerm::Kind::kRequiredAffinity,
                                              &PodAffinityTerm::kind);
      ForEachHardSelector(pod, [&](const LabelSelector&) { ++kind.rules; });
    }
    kinds[entry->second].members.push_back(member);
  }
  return kinds;
}

}  // namespace muster
