#include "plugins/reservation/gathering.h"

#include <algorithm>

#include "framework/plugin/accelerators.h"

namespace muster::reservation {
namespace {

constexpr size_t kMaxDomainsToGatherIn = 8;
constexpr size_t kMaxPools = 1024;

void LowerMinimums(Group& group) {
  group.min_count = std::min<int64_t>(group.min_count, 1);
  group.min_groups = 0;
  for (Group& subgroup : group.subgroups) {
    subgroup.optional = true;
    LowerMinimums(subgroup);
  }
}

// Returns a copy of a gang's unit that takes whatever fits, still within its required domains.
Unit AnyPartOf(const Unit& unit) {
  Unit part = unit;
  for (Member& member : part.gang->members) {
    if (member.state == Member::State::kLaterStage) member.state = Member::State::kLeaving;
  }
  LowerMinimums(part.gang->root);
  part.needed = 1;
  part.has_later_stages = false;
  return part;
}

// Returns the sets of nodes in which to gather; nothing stands for the whole cluster.
std::vector<std::optional<NodeSet>> DomainsAround(std::span<const NodeId> arrived, const WhatIf& what_if) {
  std::vector<std::optional<NodeSet>> domains;
  for (const NodeId node : arrived) {
    const auto has_it = [&](const std::optional<NodeSet>& each) { return !each || each->Contains(node); };
    if (domains.size() < kMaxDomainsToGatherIn && std::ranges::none_of(domains, has_it))
      domains.push_back(what_if.BoundAround(node));
  }
  return domains;
}

std::optional<NodeSet> DomainOf(const NodeSupply::Order& order, const ClusterState& cluster) {
  if (!order.domain) return std::nullopt;
  const LabelColumn& column = cluster.label(order.domain->key);
  return NodeSet(cluster.nodes()).Where([&](NodeId node) {
    return column.Find(node) != nullptr && *column.Find(node) == order.domain->value;
  });
}

}  // namespace

Gatherer::Gatherer(PluginHost& host)
    : host_(host),
      accelerators_(Accelerators::Of(host)),
      supply_(host.shared().Get<SupplySlot>(host)),
      arrivals_(host) {}

void Gatherer::OnNodeGone(const Node& node, const absl::flat_hash_set<const Waiter*>& gangs) {
  const auto wants_it = [&](const Waiter* each) {
    return each->may_gather() &&
           WouldSuit(node.labels, node.allocatable, LargestMemberOf(*each->unit->gang, accelerators_).spec);
  };
  if (std::ranges::any_of(gangs, wants_it)) arrivals_.Miss(node);
}

const NodeSet& Gatherer::PoolOf(const Pod& member, WhatIf& what_if) {
  const ResourceList needs = what_if.NeedsOf(member);
  ShapeKey key;
  key.Add(member.spec.scheduler_name, member.spec.node_selector, member.spec.node_affinity.required,
          member.spec.tolerations, needs);
  if (std::exchange(pools_at_, arrivals_.changes()) != arrivals_.changes() || pools_.size() >= kMaxPools)
    pools_.clear();
  const auto [entry, is_new] = pools_.try_emplace(key.Compact());
  NodeSet& pool = entry->second;
  if (!is_new) return pool;
  pool = what_if.SuitableFor(member);
  for (const ResourceAmount& need : needs) {
    const NodeColumn<int64_t>& allocatable = what_if.cluster().resources()[need.name].allocatable;
    pool.RemoveIf([&](NodeId node) { return allocatable[node] < need.amount; });
  }
  return pool;
}

std::optional<Gatherer::Gathered> Gatherer::Find(const Waiter& waiter, WhatIf& what_if,
                                                 std::span<const Booking* const> ahead) {
  const Unit& unit = *waiter.unit;
  if (!waiter.may_gather()) return std::nullopt;
  const TimePoint now = host_.loop().Now();
  const Duration timeout = waiter.args->timeout;
  std::optional<NodeSupply::Order> order = supply_.OrderFor(unit);
  if (order && now >= order->progress_at + timeout) order.reset();
  // A launcher fits on any node, so only the nodes for the largest member count.
  const Pod& largest = LargestMemberOf(*unit.gang, accelerators_);
  const std::optional<NodeArrivals::Growth> growth = arrivals_.GrowthOf(
      largest.spec, [&]() -> const NodeSet& { return PoolOf(largest, what_if); }, waiter.surely_since,
      timeout);
  if (!order && !growth) return std::nullopt;
  const std::vector<NodeId> arrived = growth ? growth->arrived : std::vector<NodeId>();
  std::vector<std::optional<NodeSet>> domains = DomainsAround(arrived, what_if);
  if (order) domains.push_back(DomainOf(*order, what_if.cluster()));
  if (domains.empty()) return std::nullopt;

  const size_t start = what_if.trial().Checkpoint();
  for (const Booking* booking : ahead) {
    for (const auto& [pod, name] : booking->pods) {
      if (const std::optional<NodeId> node = what_if.cluster().Find(name)) what_if.trial().AddPod(pod, *node);
    }
  }
  const Unit part = AnyPartOf(unit);
  const NodeSet fresh(arrived);
  const auto is_on_fresh_node = [&](const Assignment& each) {
    return fresh.Contains(each.node) && each.pod->spec.requests.amounts == largest.spec.requests.amounts;
  };
  Gathered best{.until = std::max(order ? order->progress_at : TimePoint::min(),
                                  growth ? growth->at : TimePoint::min()) +
                         timeout};
  for (const std::optional<NodeSet>& domain : domains) {
    Plan plan = what_if.PlaceOther(part, *part.gang, domain ? &*domain : nullptr);
    if (plan.size() > best.plan.size() && (order || std::ranges::any_of(plan, is_on_fresh_node)))
      best.plan = MinimumOf(unit, std::move(plan));
  }
  what_if.trial().RollBackTo(start);
  for (Assignment& each : best.plan) each.states.clear();
  return best.plan.empty() ? std::nullopt : std::optional(std::move(best));
}

}  // namespace muster::reservation
