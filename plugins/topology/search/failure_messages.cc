#include "plugins/topology/search/failure_messages.h"

#include <map>

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_join.h>

#include "base/text.h"

namespace muster::topology {
namespace {

constexpr size_t kMaxLabelKeyLength = 317;

std::string LevelName(const Closeness& request) {
  return request.key.empty() ? Cat("network tier ", request.tier)
                             : Truncated(request.key.text(), kMaxLabelKeyLength);
}

// A claim from a template is one pod's own, and a named one may be shared.
int64_t CountClaims(const std::vector<PodPtr>& pods) {
  int64_t own = 0;
  absl::flat_hash_set<Symbol> named;
  for (const PodPtr& pod : pods) {
    for (const PodClaim& claim : pod->spec.resource_claims) {
      if (claim.claim_name.empty()) {
        ++own;
      } else {
        named.insert(claim.claim_name);
      }
    }
  }
  return own + std::ssize(named);
}

// Describes the accelerators that a partly bound gang leaves idle while it waits for its other members.
std::string IdleAccelerators(const Unit& unit) {
  if (unit.needed == 0) return "";
  std::map<std::string, int64_t> amounts;
  for (const PodPtr& pod : unit.placed) {
    for (const auto& [name, amount] : pod->spec.requests.amounts) {
      if (IsExtendedResource(name))
        amounts[name.text()] = std::min(amounts[name.text()] + amount, kMaxAmount);
    }
  }
  std::vector<std::string> idle;
  idle.reserve(amounts.size() + 1);
  for (const auto& [name, amount] : amounts) idle.push_back(Cat(amount, " ", name));
  if (const int64_t claims = CountClaims(unit.placed); claims > 0)
    idle.push_back(Cat("the devices of ", Counted(claims, "resource claim")));
  return idle.empty() ? "" : Cat(", which leaves ", absl::StrJoin(idle, " and "), " idle");
}

}  // namespace

Verdict NoDomain(const ClusterState& cluster, const DomainTree& tree, const PlacedMembers& placed,
                 const KaiTopologies& kai_topologies) {
  std::vector<std::string> names;
  for (const auto* requests : {&tree.requests().required, &tree.requests().sliced}) {
    for (const Closeness& request : *requests) {
      names.push_back(LevelName(request));
      const bool is_label = !request.key.empty() && request.tier >= 0;
      if (!is_label || cluster.label(request.key).labelled.count() > 0) continue;
      const std::string missing = kai_topologies.WhyMissing(request);
      return Verdict::Unresolvable(
          Cat("no node has the label ", names.back(), missing.empty() ? "" : ", and ", missing));
    }
  }
  const std::string levels = absl::StrJoin(names, " and ");
  if (placed.outside > 0)
    return Verdict::Unresolvable(Cat("the nodes of its bound members are in no domain of ", levels));
  return Verdict::Unresolvable(Cat("no node is in a domain of ", levels));
}

Verdict TooSmall(const PlacementSearch& search, const DomainTree& tree, const PlacedMembers& placed,
                 DomainId roomiest, std::optional<int64_t> fit) {
  const auto needed = static_cast<int64_t>(search.needed());
  const Symbol& key = tree[roomiest].key;
  const std::string level = key.empty() ? LevelName(tree.requests().required[0]) : key.text();
  const std::string name = tree.NameOf(roomiest);
  if (placed.members.empty()) {
    return Verdict::Unschedulable(Cat("needs ", Counted(needed, "pod"), " in one ", level,
                                      fit ? Cat("; the roomiest, ", name, ", fits ", *fit) : ""));
  }
  const std::string where =
      Cat(name, ", the ", level, " of its ", Counted(placed.counts[roomiest], "bound member"),
          fit ? Cat("; it fits ", *fit) : "");
  // Above its minimum a gang needs only one pod, but that may come only with the rest of its group.
  if (search.unit().needed == 0 && fit >= needed)
    return Verdict::Unschedulable(Cat("has no room for a further group of pods in ", where));
  return Verdict::Unschedulable(
      Cat("needs ", Counted(needed, "more pod"), " in ", where, IdleAccelerators(search.unit())));
}

}  // namespace muster::topology
