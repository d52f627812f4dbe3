#include "plugins/consolidation/search/movers.h"

#include <algorithm>

#include "base/text.h"
#include "framework/victims/victim_policy.h"

namespace muster::consolidation {
namespace {

constexpr uint64_t kStepsToDescribePod = 100;
constexpr uint64_t kStepsToCheckPod = 10;

bool MovesWhole(const Gang& gang) {
  return !AreIndependent(gang) || gang.root.min_count > 1 || !gang.root.closeness.empty();
}

// A move must not loosen what the group has, so a level that it prefers and lies within becomes required.
void KeepCloseness(Group& group, const Mover& mover, const ClusterState& cluster) {
  for (Closeness& request : group.closeness) {
    if (request.kind != Closeness::Kind::kPreferred || request.key.empty() || group.members.empty()) continue;
    const LabelColumn& column = cluster.label(request.key);
    const Symbol* first = column.Find(mover.pods[group.members[0]].node);
    const auto is_beside_first = [&](MemberId id) {
      const Symbol* value = column.Find(mover.pods[id].node);
      return first != nullptr && value != nullptr && *value == *first;
    };
    if (std::ranges::all_of(group.members, is_beside_first)) request.kind = Closeness::Kind::kRequired;
  }
  for (Group& subgroup : group.subgroups) KeepCloseness(subgroup, mover, cluster);
}

}  // namespace

PodPtr ReplacementOf(const Pod& pod, std::string uid) {
  auto next = std::make_shared<Pod>(Pod{.ns = pod.ns,
                                        .name = pod.name,
                                        .uid = std::move(uid),
                                        .labels = pod.labels,
                                        .annotations = pod.annotations,
                                        .controller = pod.controller,
                                        .spec = pod.spec,
                                        .expected = true,
                                        .imagined = true,
                                        .defect = pod.defect});
  next->spec.extended_claim = {};
  if (!next->spec.resource_claims.empty()) {
    for (PodClaim& claim : next->spec.resource_claims.Edit()) claim.generated.reset();
  }
  return next;
}

bool AskAlike(const Pod& a, const Pod& b) {
  const auto same_claim = [](const PodClaim& x, const PodClaim& y) {
    return x.claim_name == y.claim_name && x.template_name == y.template_name;
  };
  const auto terms = [](const Pod& pod) {
    const PodSpec& spec = pod.spec;
    return std::tie(pod.ns, spec.requests, spec.node_selector, spec.node_affinity, spec.tolerations,
                    spec.host_ports, spec.pod_affinity, spec.spread, spec.volumes);
  };
  return terms(a) == terms(b) &&
         std::ranges::equal(a.spec.resource_claims, b.spec.resource_claims, same_claim);
}

Movers::Movers(const Sources& sources, const Unit& job)
    : sources_(sources), job_(job), now_(absl::ToUnixSeconds(sources.host.loop().WallNow())) {}

bool Movers::MayMove(const Pod& pod) const {
  // Only this profile would take the replacement to the room that is held for it.
  return pod.controller && pod.bound() && !pod.terminating && !pod.promised &&
         pod.spec.scheduler_name == sources_.host.scheduler_name() && !pod.is_node_agent() &&
         sources_.is_willing(pod);
}

std::optional<MoverId> Movers::MoverOf(const Pod& pod) {
  if (!MayMove(pod)) return std::nullopt;
  if (const auto known = by_uid_.find(pod.uid); known != by_uid_.end()) return known->second;
  const Unit* gang = sources_.host.GangOf(pod);
  std::vector<PodPtr> pods{sources_.host.FindPod(pod.ns, pod.name)};
  if (gang != nullptr && gang->gang && MovesWhole(*gang->gang)) {
    pods.clear();
    for (const Member& member : gang->gang->members) pods.push_back(member.pod);
  }
  steps_ += kStepsToDescribePod * pods.size();
  std::optional<MoverId> id = static_cast<MoverId>(movers_.size());
  if (!Describe(pods, gang, movers_.emplace_back()) || !MayMoveTogether({&*id, 1})) {
    movers_.pop_back();
    id.reset();
  }
  by_uid_[pod.uid] = id;
  for (const PodPtr& member : pods) {
    if (member) by_uid_[member->uid] = id;
  }
  return id;
}

bool Movers::Describe(std::span<const PodPtr> pods, const Unit* gang, Mover& mover) const {
  if (gang != nullptr && (!gang->gang || gang->key == job_.key)) return false;
  if (std::ssize(pods) > sources_.max_pods) return false;
  const ClusterState& cluster = sources_.host.cluster();
  Quotas* quotas = sources_.quotas.active;
  Unit& unit = mover.replacements;
  for (const PodPtr& pod : pods) {
    // A member that has finished, or has yet to come, would not start again with the others.
    const PodPtr current = pod && !pod->expected ? sources_.host.FindPod(pod->ns, pod->name) : nullptr;
    if (!current || current->uid != pod->uid || !MayMove(*current)) return false;
    const std::optional<NodeId> node = cluster.Find(current->node_name);
    if (!node || sources_.protections.is_pinned(*current) ||
        (quotas != nullptr && quotas->IsTooYoung(*current, gang, job_.queue)))
      return false;
    mover.pods.push_back({current, *node});
    const int64_t milli = sources_.accelerators.TakenBy(*current, node);
    mover.work += static_cast<double>(std::max<int64_t>(now_ - current->StartOr(now_), 0)) *
                  (milli > 0 ? static_cast<double>(milli) / kMilliPerDevice : 1);
    unit.ready.push_back(ReplacementOf(*current, Cat("move/", current->uid)));
  }
  unit.key = unit.ready[0]->uid;
  unit.needed = pods.size();
  unit.priority = gang != nullptr ? gang->priority : pods[0]->spec.priority;
  if (gang != nullptr && MovesWhole(*gang->gang)) unit.gang = GangOfReplacements(*gang->gang, mover);
  return quotas == nullptr || quotas->Assign(unit).passed();
}

Gang Movers::GangOfReplacements(const Gang& running, const Mover& mover) const {
  Gang gang = running;
  gang.started = false;
  for (size_t i = 0; i < gang.members.size(); ++i) {
    Member& member = gang.members[i];
    member.pod = mover.replacements.ready[i];
    member.state = Member::State::kReady;
    member.node = {};
  }
  gang.root.min_count = std::ssize(gang.members);
  KeepCloseness(gang.root, mover, sources_.host.cluster());
  return gang;
}

MoverIds Movers::On(NodeId node) {
  MoverIds ids;
  for (const PodPtr& pod : sources_.host.cluster().pods(node)) {
    const std::optional<MoverId> id = MoverOf(*pod);
    if (id && std::ranges::count(ids, *id) == 0) ids.push_back(*id);
  }
  steps_ += kStepsToCheckPod * sources_.host.cluster().pods(node).size();
  return ids;
}

Cost Movers::CostOf(std::span<const MoverId> ids) const {
  Cost cost;
  for (const MoverId id : ids) {
    cost.pods += static_cast<double>(movers_[id].pods.size());
    cost.work += movers_[id].work;
  }
  return cost;
}

bool Movers::MayMoveTogether(std::span<const MoverId> ids) const {
  std::vector<PodPtr> pods;
  for (const MoverId id : ids) {
    for (const RunningPod& each : movers_[id].pods) pods.push_back(each.pod);
  }
  steps_ += kStepsToCheckPod * pods.size();
  return std::ssize(pods) <= sources_.max_pods &&
         std::ranges::count(sources_.budgets.Violations(pods), true) == 0 &&
         sources_.protections.why_not_replaced(pods).empty();
}

}  // namespace muster::consolidation
