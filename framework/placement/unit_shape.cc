#include "framework/placement/unit_shape.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>

#include "framework/placement/gang/member_kinds.h"

namespace muster {
namespace {

void SignGroup(const Group& group, ShapeKey& key) {
  key.Add(group.name, group.members, group.min_count, group.min_groups, group.optional,
          group.closeness.size(), group.subgroups.size());
  for (const Closeness& request : group.closeness)
    key.Add(request.kind, request.key, request.tier, request.by_value_alone, request.topology);
  for (const Group& subgroup : group.subgroups) SignGroup(subgroup, key);
}

class ShapeBuilder {
 public:
  ShapeBuilder(const Profile& profile, const ClusterState& cluster) : profile_(profile), cluster_(cluster) {}

  void AddPod(const PodPtr& pod, bool wants_node) {
    PreparedPod prepared(*pod, profile_, cluster_);
    const bool shareable = prepared.filters_shareable();
    shareable_ = shareable_ && shareable;
    const size_t kind =
        shareable ? kinds_.try_emplace(std::string(prepared.filter_key()), shape_.kinds.size()).first->second
                  : shape_.kinds.size();
    if (kind == shape_.kinds.size()) {
      const Verdict& verdict = prepared.verdict();
      shape_.kinds.push_back(
          {.sample = pod,
           .filter_key = std::string(prepared.filter_key()),
           .needs = prepared.Needs(),
           .nodes_matter = verdict.passed() || verdict.code == Verdict::Code::kUnschedulable});
      key_.Add(shape_.kinds.back().filter_key);
      for (const auto& [hook, scope] : prepared.filters()) {
        if (scope > Scope::kNode && std::ranges::count(shape_.wide_filters, hook.index) == 0)
          shape_.wide_filters.push_back(hook.index);
      }
    }
    shape_.kinds[kind].count += wants_node ? 1 : 0;
    // Members that share an open choice, such as an unbound claim, are tied to each other.
    for (const Symbol& id : prepared.OpenChoices())
      key_.Add(true, choices_.try_emplace(id, choices_.size()).first->second);
    key_.Add(false);
    // Holds yield to some pods by their owner.
    key_.Add(kind, pod->spec.priority, pod->spec.may_preempt, pod->is_node_agent());
  }

  void AddGang(const Gang& gang) {
    const auto takes_room = [](const Member& member) {
      return member.wants_node() || member.state == Member::State::kLaterStage;
    };
    SiblingSelectors selectors;
    for (const Member& member : gang.members) {
      if (takes_room(member)) selectors.AddThoseOf(*member.pod);
    }
    shareable_ = shareable_ && !selectors.too_many();
    key_.Add(gang.members.size(), gang.priority, gang.may_preempt, gang.admitted);
    for (const Member& member : gang.members) {
      key_.Add(member.state, member.stages.first, member.stages.last, member.guessed);
      if (!takes_room(member)) continue;
      AddPod(member.pod, member.wants_node());
      key_.Add(selectors.Selecting(*member.pod));
    }
    SignGroup(gang.root, key_);
  }

  UnitShape Finish(const Unit& unit, const HoldLedger& holds) {
    key_.Add(unit.priority, unit.needed);
    const auto sign = [&](const auto& hooks) {
      for (const auto& hook : hooks) shape_.is_signed = shape_.is_signed && hook->SignUnit(unit, key_);
    };
    sign(profile_.placement_generate);
    sign(profile_.post_filter);
    if (const Quotas* quotas = profile_.quotas->active) shape_.nodes_can_help = quotas->Sign(unit, key_);
    shape_.has_promises = holds.HasPromises(unit.key) || !holds.AdmittedNodesOf(unit).empty();
    if (shareable_ && shape_.is_signed && !shape_.has_promises && !holds.HasReservation(unit.key) &&
        unit.placed.empty())
      shape_.key = key_.Compact();
    return std::move(shape_);
  }

 private:
  const Profile& profile_;
  const ClusterState& cluster_;
  UnitShape shape_;
  ShapeKey key_;
  absl::flat_hash_map<std::string, size_t> kinds_;
  absl::flat_hash_map<Symbol, size_t> choices_;
  bool shareable_ = true;
};

}  // namespace

bool UnitShape::MindsOtherNodes() const {
  return !wide_filters.empty() || std::ranges::any_of(kinds, [](const Kind& kind) {
    return !kind.sample->spec.resource_claims.empty() || !kind.sample->spec.volumes.empty();
  });
}

UnitShape ShapeOf(const Unit& unit, const Profile& profile, const ClusterState& cluster,
                  const HoldLedger& holds) {
  ShapeBuilder builder(profile, cluster);
  if (unit.gang) {
    builder.AddGang(*unit.gang);
  } else {
    builder.AddPod(unit.ready[0], true);
  }
  return builder.Finish(unit, holds);
}

}  // namespace muster
