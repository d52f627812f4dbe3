#include "plugins/gang/groups/volcano_dialect.h"

#include <algorithm>
#include <map>

#include <absl/container/flat_hash_set.h>

#include "base/text.h"
#include "framework/model/from_wire.h"
#include "plugins/gang/groups/wire_fields.h"
#include "proto/kinds/custom_groups.pb.h"
#include "proto/kinds/kinds.h"

namespace muster::gang {
namespace {

using VolcanoGroup = k8s::VolcanoPodGroup;

template <typename Wire>
std::vector<Closeness> VolcanoCloseness(std::string_view parent, const Wire& asking, GroupSpec& spec) {
  if (!asking.has_network_topology()) return {};
  const VolcanoGroup::NetworkTopology& wire = asking.network_topology();
  const std::string field = Cat(parent, ".networkTopology");
  const bool soft = wire.mode() == "soft";
  if (!soft && !wire.mode().empty() && wire.mode() != "hard")
    spec.Refuse(Cat(field, ".mode is ", Quoted(wire.mode()), "; want hard or soft"));
  Closeness closeness{.kind = soft ? Closeness::Kind::kPreferred : Closeness::Kind::kRequired};
  if (!wire.highest_tier_name().empty()) {
    if (wire.has_highest_tier_allowed())
      spec.Refuse(Cat(field, " wants one of highestTierAllowed and highestTierName"));
    closeness.key = Symbol(wire.highest_tier_name());
    closeness.tier = -1;
  } else if (wire.has_highest_tier_allowed()) {
    closeness.tier = ReadCount(Cat(field, ".highestTierAllowed"), wire.highest_tier_allowed(), 0, spec);
  } else {
    closeness = {.kind = Closeness::Kind::kPreferred, .tier = 1};
  }
  return {closeness};
}

void ReadVolcanoRoles(const VolcanoGroup::Spec& asked, GroupSpec& spec) {
  int64_t sum = 0;
  for (const VolcanoGroup::TaskEntry& task : asked.min_task_member()) {
    const int64_t count =
        ReadCount(Cat("spec.minTaskMember[", Quoted(task.key()), "]"), task.value(), 0, spec);
    if (count > 0) spec.parts.push_back({.name = task.key(), .min_count = count});
    sum += count;
  }
  // As in Volcano, the roles' minimums are ignored if they add up to more than the group's.
  if (spec.min_count < sum) spec.parts.clear();
  std::ranges::sort(spec.parts, {}, &GroupPart::name);
}

void ReadVolcanoPolicies(const VolcanoGroup::Spec& asked, GroupSpec& spec) {
  for (const VolcanoGroup::SubGroupPolicy& wire : asked.sub_group_policy()) {
    const std::string field = Cat("spec.subGroupPolicy[", Quoted(wire.name()), "]");
    SubgroupPolicy policy{
        .name = wire.name(),
        .selector = SelectorFromWire(wire.label_selector()),
        .keys = SymbolsFromWire(wire.match_label_keys()),
        .size = ReadCount(Cat(field, ".subGroupSize"), wire.has_sub_group_size() ? wire.sub_group_size() : 1,
                          1, spec),
        .min_groups = ReadCount(Cat(field, ".minSubGroups"), wire.min_sub_groups(), 0, spec),
        .closeness = VolcanoCloseness(field, wire, spec)};
    if (std::ranges::count(policy.selector.requirements, Requirement::Op::kInvalid, &Requirement::op) > 0)
      spec.Refuse(Cat(field, ".labelSelector is malformed"));
    if (wire.has_label_selector() || !policy.keys.empty()) {
      spec.policies.push_back(std::move(policy));
    } else if (policy.min_groups > 0) {
      spec.Refuse(Cat(field, " has minSubGroups, and wants labelSelector or matchLabelKeys to find them"));
    }
  }
}

// As in Volcano, the annotation comes before the label, and any value that Go does not read as true is false.
std::optional<bool> PreemptableMark(const Labels& annotations, const Labels& labels) {
  static const Symbol kKey("volcano.sh/preemptable");
  const Symbol* mark = annotations.Find(kKey);
  if (mark == nullptr) mark = labels.Find(kKey);
  if (mark == nullptr) return std::nullopt;
  return std::ranges::count(std::array{"1", "t", "T", "true", "True", "TRUE"}, mark->text()) > 0;
}

GroupObject ReadVolcanoGroup(const google::protobuf::Message& object) {
  const auto& wire = dynamic_cast<const VolcanoGroup&>(object);
  const VolcanoGroup::Spec& asked = wire.spec();
  GroupObject group = GroupWithMeta(wire.metadata());
  GroupSpec& spec = group.spec;
  spec.min_count = ReadCount("spec.minMember", asked.min_member(), 0, spec);
  spec.closeness = VolcanoCloseness("spec", asked, spec);
  ReadMinResources(asked.min_resources(), spec);
  ReadVolcanoRoles(asked, spec);
  ReadVolcanoPolicies(asked, spec);
  // Volcano then takes the pods' priorities only as their order within the group.
  spec.priority_class = asked.priority_class_name();
  spec.preemptible = PreemptableMark(LabelsFromWire(wire.metadata().annotations()),
                                     LabelsFromWire(wire.metadata().labels()));

  spec.queue = Symbol(asked.queue());

  group.status = std::make_shared<VolcanoGroup::Status>(wire.status());
  return group;
}

// Returns the pod's subgroup as "NAME/VALUE/VALUE"; empty if the policy does not select the pod.
std::string SubgroupUnder(const SubgroupPolicy& policy, const Pod& pod) {
  if (!policy.selector.Matches(pod.labels)) return "";
  std::string name = policy.name.empty() ? "unnamed" : policy.name;
  for (const Symbol& key : policy.keys) {
    const Symbol* value = pod.labels.Find(key);
    if (value == nullptr || value->empty()) return "";
    name += Cat("/", value->text());
  }
  return name;
}

// Adds the policies' subgroups. Each member goes to the first policy that selects it.
void AddPolicyGroups(const Gang& gang, const std::vector<SubgroupPolicy>& policies, Group& group) {
  std::vector<MemberId> left = group.members;
  for (const SubgroupPolicy& policy : policies) {
    Group all{.name = Cat("subGroupPolicy ", Quoted(policy.name)), .min_groups = policy.min_groups};
    std::map<std::string, std::vector<MemberId>> subgroups;
    for (const MemberId id : std::exchange(left, {})) {
      const std::string name = SubgroupUnder(policy, *gang.members[id].pod);
      (name.empty() ? left : all.members).push_back(id);
      if (!name.empty()) subgroups[name].push_back(id);
    }
    for (auto& [name, members] : subgroups) {
      all.subgroups.push_back({.name = Cat("subgroup ", Quoted(name)),
                               .members = std::move(members),
                               .min_count = policy.size,
                               .optional = true,
                               .closeness = policy.closeness});
    }
    if (!all.members.empty() || all.min_groups > 0) group.subgroups.push_back(std::move(all));
  }
}

}  // namespace

VolcanoDialect::VolcanoDialect(PluginHost& host, GroupUsers& users)
    : GroupDialect(host, users, {"Volcano PodGroup", {&kVolcanoGroups}, ReadVolcanoGroup}),
      status_(host, store(), users) {}

bool VolcanoDialect::IsPreemptible(const Pod& pod, const GroupSpec& spec,
                                   std::optional<int32_t> /*priority*/) const {
  return PreemptableMark(pod.annotations, pod.labels).value_or(spec.preemptible.value_or(true));
}

void VolcanoDialect::OnChange(const GroupPtr& before, const GroupPtr& after) {
  GroupDialect::OnChange(before, after);
  status_.OnChange(before, after);
}

Verdict VolcanoDialect::Divide(ParsedGang& parsed, const GroupObject& object, Group& group) const {
  AddPolicyGroups(parsed.gang, object.spec.policies, group);
  if (object.spec.parts.empty()) return Verdict::Success();
  std::map<std::string_view, std::vector<MemberId>> roles;
  for (const MemberId id : group.members) {
    const Pod& pod = *parsed.gang.members[id].pod;
    const Symbol* role = LinkFrom(pod.annotations.Find(role_key_));
    if (role == nullptr) role = pod.labels.Find(role_key_);
    if (role != nullptr) roles[role->text()].push_back(id);
  }
  for (const GroupPart& role : object.spec.parts) {
    const std::string name = Cat("role ", Quoted(role.name));
    if (Nest(group, {.name = name, .members = std::move(roles[role.name]), .min_count = role.min_count}))
      continue;
    return Verdict::Invalid(Cat(store().Title(object.name), ": ", name,
                                " of spec.minTaskMember cuts across spec.subGroupPolicy"));
  }
  return Verdict::Success();
}

void VolcanoDialect::Report(const Unit& unit, const Pod& sample, const Verdict& outcome) {
  absl::flat_hash_set<Symbol> seen;
  for (const auto* pods : {&unit.ready, &unit.placed}) {
    for (const PodPtr& pod : *pods) {
      const Symbol* link = LinkOf(*pod);
      if (link == nullptr || !seen.insert(*link).second) continue;
      if (const GroupPtr group = store().Find(sample.ns.text(), link->text()))
        status_.Report(group, unit, outcome);
    }
  }
}

}  // namespace muster::gang
