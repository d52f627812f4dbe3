#include "plugins/gang/groups/kai_dialect.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "plugins/gang/dialects/well_known_keys.h"
#include "plugins/gang/groups/wire_fields.h"
#include "proto/kinds/custom_groups.pb.h"
#include "proto/kinds/kinds.h"

namespace muster::gang {
namespace {

constexpr int kDeepestKaiSubgroup = 8;

// A constraint that names no Topology takes that of the whole group.
std::vector<Closeness> KaiCloseness(const k8s::KaiPodGroup::TopologyConstraint& wire,
                                    const k8s::KaiPodGroup::Spec& whole) {
  const Symbol topology(wire.topology().empty() ? whole.topology_constraint().topology() : wire.topology());
  std::vector<Closeness> closeness;
  if (!wire.required_topology_level().empty())
    closeness.push_back({.key = Symbol(wire.required_topology_level()), .topology = topology});
  if (!wire.preferred_topology_level().empty())
    closeness.push_back({.kind = Closeness::Kind::kPreferred,
                         .key = Symbol(wire.preferred_topology_level()),
                         .topology = topology});
  return closeness;
}

std::string KaiSubgroupField(const std::string& name) { return Cat("spec.subGroups[", Quoted(name), "]"); }

void CheckKaiTree(GroupSpec& spec) {
  std::map<std::string_view, const GroupPart*> parts;
  for (const GroupPart& part : spec.parts) {
    if (part.name.empty() || !parts.emplace(part.name, &part).second)
      spec.Refuse(Cat(KaiSubgroupField(part.name), " wants a name of its own"));
  }
  for (const GroupPart& part : spec.parts) {
    int depth = 1;
    for (const GroupPart* child = &part; spec.problem.empty() && !child->parent.empty(); ++depth) {
      const auto parent = parts.find(child->parent);
      if (parent == parts.end()) {
        spec.Refuse(Cat(KaiSubgroupField(child->name), ".parent is ", Quoted(child->parent),
                        ", which is no subgroup"));
      } else if (depth == kDeepestKaiSubgroup) {
        spec.Refuse(Cat(KaiSubgroupField(part.name), " is in a cycle, or more than ", kDeepestKaiSubgroup,
                        " levels deep"));
      } else {
        child = parent->second;
      }
    }
  }
}

GroupObject ReadKaiGroup(const google::protobuf::Message& object) {
  const auto& wire = dynamic_cast<const k8s::KaiPodGroup&>(object);
  const k8s::KaiPodGroup::Spec& asked = wire.spec();
  GroupObject group = GroupWithMeta(wire.metadata());
  GroupSpec& spec = group.spec;
  spec.min_count = ReadCount("spec.minMember", asked.min_member(), 0, spec);
  if (!asked.min_member().has_text() && asked.sub_groups().empty()) spec.min_count = 1;
  spec.min_groups = ReadCount("spec.minSubGroup", asked.min_sub_group(), 0, spec);
  spec.needs_all_parts = !asked.has_min_sub_group();
  spec.closeness = KaiCloseness(asked.topology_constraint(), asked);
  for (const k8s::KaiPodGroup::SubGroup& subgroup : asked.sub_groups()) {
    const std::string field = KaiSubgroupField(subgroup.name());
    spec.parts.push_back(
        {.name = subgroup.name(),
         .parent = subgroup.parent(),
         .min_count = ReadCount(Cat(field, ".minMember"), subgroup.min_member(), 0, spec),
         .min_groups = ReadCount(Cat(field, ".minSubGroup"), subgroup.min_sub_group(), 0, spec),
         .needs_all_parts = !subgroup.has_min_sub_group(),
         .closeness = KaiCloseness(subgroup.topology_constraint(), asked)});
  }
  CheckKaiTree(spec);
  spec.priority_class = asked.priority_class_name();
  if (asked.preemptibility() == "preemptible") spec.preemptible = true;
  if (asked.preemptibility() == "non-preemptible") spec.preemptible = false;

  spec.queue = Symbol(asked.queue());

  return group;
}

struct KaiTree {
  // Adds the subgroups below the part of this name, or below the root for none.
  void Grow(std::string_view name, bool needs_all, Group& group) const {
    for (auto [entry, end] = children.equal_range(name); entry != end; ++entry) {
      const GroupPart& part = *entry->second;
      Group subgroup{.name = Cat("subgroup ", Quoted(part.name)),
                     .members = members.at(part.name),
                     .min_count = part.min_count,
                     .min_groups = part.min_groups,
                     .optional = !needs_all,
                     .closeness = part.closeness};
      Grow(part.name, part.needs_all_parts, subgroup);
      for (const Group& below : subgroup.subgroups)
        subgroup.members.insert(subgroup.members.end(), below.members.begin(), below.members.end());
      std::ranges::sort(subgroup.members);
      group.subgroups.push_back(std::move(subgroup));
    }
  }

  std::multimap<std::string_view, const GroupPart*> children;
  // The members, by the subgroup that their label names.
  std::map<std::string_view, std::vector<MemberId>> members;
};

}  // namespace

KaiDialect::KaiDialect(PluginHost& host, GroupUsers& users)
    : GroupDialect(host, users, {"KAI PodGroup", {&kKaiGroups}, ReadKaiGroup}) {}

Verdict KaiDialect::Divide(ParsedGang& parsed, const GroupObject& object, Group& group) const {
  if (object.spec.parts.empty()) return Verdict::Success();
  KaiTree tree;
  for (const GroupPart& part : object.spec.parts) {
    tree.children.emplace(part.parent, &part);
    tree.members.try_emplace(part.name);
  }
  for (const MemberId id : group.members) {
    const Member& member = parsed.gang.members[id];
    const Symbol* name = member.pod->labels.Find(Keys().kai_subgroup);
    if (name == nullptr) continue;
    if (const auto found = tree.members.find(name->text()); found != tree.members.end()) {
      found->second.push_back(id);
    } else if (member.state == Member::State::kReady) {
      return Verdict::Invalid(Cat("label ", Keys().kai_subgroup.text(), " of pod ", member.pod->name, " is ",
                                  Quoted(name->text()), ", which is no subgroup of ",
                                  store().Title(object.name)));
    }
  }
  tree.Grow("", object.spec.needs_all_parts, group);
  return Verdict::Success();
}

}  // namespace muster::gang
