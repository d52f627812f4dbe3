#include "explain/obstacles.h"

#include <absl/strings/str_join.h>

#include "base/text.h"
#include "framework/placement/gang/member_kinds.h"
#include "framework/placement/partial_room.h"
#include "framework/placement/trial_what_if.h"

namespace muster::explain {
namespace {

constexpr size_t kMaxRoles = 8;
// Counts can overrate a domain, so the few best by them are tried.
constexpr size_t kMaxDomainsTried = 4;

// Returns what the members' names share, such as "train-worker" for train-worker-0 and train-worker-1.
std::string RoleName(const Gang& gang, const MemberKind& kind) {
  const std::string& first = gang.members[kind.members[0]].pod->name;
  size_t common = first.size();
  for (const MemberId id : kind.members) {
    const std::string& name = gang.members[id].pod->name;
    common = std::min<size_t>(common, std::ranges::mismatch(first, name).in1 - first.begin());
  }
  const size_t end = common == first.size() ? common : first.substr(0, common).rfind('-');
  return end == std::string::npos ? Cat(first, " and others") : first.substr(0, end);
}

v1::Role DescribeRole(const DraftPlan& draft, const MemberKind& kind) {
  const SearchContext& context = draft.context();
  PreparedPod prepared = draft.Prepare(kind.members[0]);
  NodeSet open(context.cluster.nodes());
  Diagnosis diagnosis;
  prepared.Filter(open, &diagnosis);
  context.picker.CountSteps(context.cluster.nodes().count());

  v1::Role role;
  role.set_name(RoleName(draft.gang(), kind));
  role.set_pods(Count32(kind.members.size()));
  const Pod& pod = draft.pod(kind.members[0]);
  std::vector<std::string> requests;
  for (const auto& [name, amount] : pod.spec.requests.amounts)
    requests.push_back(Cat(FormatAmount(name, amount), " ", name.text()));
  if (!pod.spec.resource_claims.empty())
    requests.push_back(Counted(std::ssize(pod.spec.resource_claims), "resource claim"));
  role.set_requests(absl::StrJoin(requests, ", "));
  role.set_open_nodes(Count32(open.Count()));

  const auto exclude = [&](std::optional<size_t> plugin, const std::string& reason, size_t nodes) {
    // What PreFilter decides is put down to the plugin that narrowed first.
    if (!plugin && !diagnosis.rejecting_plugins.empty()) plugin = diagnosis.rejecting_plugins[0];
    v1::Role::Exclusion& exclusion = *role.add_exclusions();
    if (plugin) exclusion.set_plugin(context.profile.plugins[*plugin].name);
    exclusion.set_reason(reason);
    exclusion.set_nodes(Count32(nodes));
  };
  if (!diagnosis.pre_filter_rejection.empty())
    exclude(std::nullopt, diagnosis.pre_filter_rejection, context.cluster.nodes().count());
  for (const Diagnosis::Cause& cause : diagnosis.causes)
    exclude(cause.plugin, cause.verdict.message, cause.nodes.Count());
  return role;
}

// Returns the domains that the gang could be confined to, those that seem to take the most members first.
std::vector<Placement> LikelyDomains(SearchContext& context, const UnitCopy& subject,
                                     std::span<const MemberKind> kinds) {
  TrialWhatIf what_if(context, subject.unit, subject.gang());
  std::vector<Placement> bounds = what_if.Bounds().value_or(std::vector<Placement>());
  std::erase_if(bounds, [](const Placement& bound) { return !bound.nodes; });
  // The sort key is the members, the partial room and the nodes, all negated, and then the position in
  // `bounds`.
  std::vector<std::tuple<int64_t, double, int64_t, size_t>> order;
  order.reserve(bounds.size());
  for (const Placement& bound : bounds)
    order.emplace_back(0, 0, -static_cast<int64_t>(bound.nodes->Count()), order.size());
  NodeColumn<int64_t> room;
  room.Grow(context.cluster.slots());
  for (const MemberKind& kind : kinds) {
    for (auto& [members, partial, nodes, position] : order) {
      int64_t total = 0;
      what_if.Room(*subject.gang().members[kind.members[0]].pod, &*bounds[position].nodes, room)
          .ForEach([&](NodeId node) { total += room[node]; });
      members -= std::min<int64_t>(total, std::ssize(kind.members));
    }
  }
  if (!kinds.empty()) {
    const PartialRoom parts(context.cluster, *subject.gang().members[kinds[0].members[0]].pod);
    for (auto& [members, partial, nodes, position] : order)
      partial = -parts.In(*bounds[position].nodes, static_cast<int64_t>(subject.unit.needed) + members);
  }
  std::ranges::sort(order);
  order.resize(std::min(order.size(), kMaxDomainsTried));
  std::vector<Placement> likely;
  likely.reserve(order.size());
  for (const auto& [members, partial, nodes, position] : order) likely.push_back(std::move(bounds[position]));
  return likely;
}

}  // namespace

Obstacles FindObstacles(TrialRunner& trials, const UnitCopy& subject, const TrialResult& failed) {
  Obstacles obstacles{.closest = failed};
  std::vector<Placement> domains;
  trials.Explore(subject, [&](SearchContext& context) {
    const Gang& gang = subject.gang();
    std::vector<PendingMember> pending;
    for (const MemberId id : gang.root.members) {
      if (gang.members[id].wants_node()) pending.push_back({id});
    }
    SortLargestFirst(pending, gang);
    DraftPlan draft(context, gang);
    std::vector<MemberKind> kinds = KindsOf(pending, draft);
    kinds.resize(std::min(kinds.size(), kMaxRoles));
    for (const MemberKind& kind : kinds) obstacles.roles.push_back(DescribeRole(draft, kind));
    domains = LikelyDomains(context, subject, kinds);
  });
  if (domains.empty() || !subject.unit.gang) return obstacles;

  // The search skips a domain that is too small by count, so the gang is tried there without its constraint.
  UnitCopy unbound = subject;
  std::erase_if(unbound.unit.gang->root.closeness,
                [](const Closeness& each) { return each.kind == Closeness::Kind::kRequired; });
  for (Placement& domain : domains) {
    if (!trials.MayGoOn()) break;
    TrialResult there = trials.Attempt(unbound, &*domain.nodes);
    if (!there.plan.empty() || (obstacles.domain_nodes && there.lack >= obstacles.closest.lack)) continue;
    obstacles.domain.set_name(domain.name);
    obstacles.domain.set_fits(Count32(there.fitting));
    obstacles.domain.set_needs(Count32(there.fitting + there.lack));
    obstacles.domain.set_lacks(
        Cat(there.shortage.empty() ? Cat("room for ", Counted(there.lack, "pod")) : there.shortage,
            there.group.empty() ? "" : " for ", there.group));
    obstacles.domain_nodes = std::move(domain.nodes);
    obstacles.closest = std::move(there);
  }
  return obstacles;
}

}  // namespace muster::explain
