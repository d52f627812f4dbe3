#include "plugins/reservation/gathering.h"

#include <algorithm>
#include <ranges>

#include "framework/plugin/accelerators.h"

namespace muster::reservation {
namespace {

// A node gets its devices, and loses its start-up taints, within this time.
constexpr Duration kTimeToGetReady = std::chrono::minutes(30);
// Creation times are in whole seconds, so a node that was made together with a gang may seem the younger.
constexpr int64_t kSecondsOfDoubt = 2;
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
    : host_(host), accelerators_(Accelerators::Of(host)), supply_(host.shared().Get<SupplySlot>(host)) {}

void Gatherer::OnNodeChanged(const Node* before, const Node* after, bool is_first_list) {
  ++node_changes_;
  if (after == nullptr) {
    if (const auto entry = joined_.extract(before->name))
      by_time_.erase({entry.mapped(), before->name.text()});
  } else if (before == nullptr) {
    const std::chrono::seconds age(
        is_first_list
            ? std::max<int64_t>(absl::ToUnixSeconds(host_.loop().WallNow()) - after->created_at, 0) +
                  kSecondsOfDoubt
            : 0);
    if (age > kTimeToGetReady) return;
    const TimePoint time = joined_[after->name] = host_.loop().Now() - age;
    by_time_[{time, after->name.text()}] = after->name;
  }
}

bool Gatherer::IsYoung(const Symbol& node) const {
  const auto found = joined_.find(node);
  return found != joined_.end() && host_.loop().Now() < found->second + kTimeToGetReady;
}

std::vector<NodeId> Gatherer::JoinedSince(TimePoint since, const NodeSet& nodes) const {
  std::vector<NodeId> joined;
  for (const auto& [key, name] : by_time_ | std::views::reverse) {
    if (key.first < since) break;
    if (const std::optional<NodeId> node = host_.cluster().Find(name); node && nodes.Contains(*node))
      joined.push_back(*node);
  }
  return joined;
}

const Gatherer::Pool& Gatherer::PoolOf(const Pod& member, Duration timeout, WhatIf& what_if) {
  const TimePoint now = host_.loop().Now();
  const ResourceList needs = what_if.NeedsOf(member);
  ShapeKey key;
  key.Add(member.spec.scheduler_name, member.spec.node_selector, member.spec.node_affinity.required,
          member.spec.tolerations, needs);
  if (pools_.size() >= kMaxPools) pools_.clear();
  const auto [entry, is_new] = pools_.try_emplace(key.Compact());
  Pool& pool = entry->second;
  if (std::exchange(pool.node_changes, node_changes_) == node_changes_) return pool;

  // A node that only replaces another is no growth, or churn would renew a gathering for ever.
  if (pool.nodes.Count() >= pool.most) {
    pool.most_at = now;
  } else if (now > pool.most_at + timeout) {
    pool.most = pool.nodes.Count();
  }
  NodeSet suitable = what_if.SuitableFor(member);
  for (const ResourceAmount& need : needs) {
    const NodeColumn<int64_t>& allocatable = what_if.cluster().resources()[need.name].allocatable;
    suitable.RemoveIf([&](NodeId node) { return allocatable[node] < need.amount; });
  }
  const std::vector<NodeId> young = JoinedSince(now - kTimeToGetReady, suitable);
  // A node may have become usable long after it joined, which a pool that is new cannot know.
  if (suitable.Count() > pool.most && !young.empty())
    pool.grew_at = is_new ? joined_.at(what_if.cluster().node(young.front()).name) : now;
  pool.most = std::max(pool.most, suitable.Count());
  pool.nodes = std::move(suitable);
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
  const Pool& pool = PoolOf(largest, timeout, what_if);
  const bool grows = pool.grew_at && *pool.grew_at >= waiter.since && now < *pool.grew_at + timeout;
  if (!order && !grows) return std::nullopt;
  const std::vector<NodeId> arrived = grows ? JoinedSince(waiter.since, pool.nodes) : std::vector<NodeId>();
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
                                  grows ? *pool.grew_at : TimePoint::min()) +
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
