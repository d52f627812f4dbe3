#include "plugins/gang/groups/pod_group_dialect.h"

#include <algorithm>
#include <map>

#include "framework/plugin/scheduler_internals.h"
#include "plugins/gang/groups/pod_group_status.h"
#include "plugins/gang/groups/upstream_wire.h"

namespace muster::gang {
namespace {

// Returns the subgroup of `parent` for this object, and adds it unless it is the last one already.
Group& BranchFor(const GroupStore& store, const GroupObject& object, Group& parent) {
  std::string name = store.Title(object.name);
  if (!parent.subgroups.empty() && parent.subgroups.back().name == name) return parent.subgroups.back();
  const GroupSpec& spec = object.spec;
  // A basic PodGroup counts toward its parent's minimum once it has one member.
  return parent.subgroups.emplace_back(Group{.name = std::move(name),
                                             .min_count = std::max<int64_t>(spec.min_count, 1),
                                             .min_groups = spec.min_groups,
                                             .optional = true,
                                             .closeness = spec.closeness,
                                             .disruption = spec.disruption});
}

void SortMembersBelow(Group& group) {
  for (Group& subgroup : group.subgroups) {
    std::ranges::sort(subgroup.members);
    SortMembersBelow(subgroup);
  }
}

struct LeafTally {
  int64_t placed = 0;
  bool tried = false;
};

std::map<std::string_view, LeafTally> TallyByPodGroup(const Gang& gang) {
  std::map<std::string_view, LeafTally> tallies;
  for (const Member& member : gang.members) {
    if (member.pod->expected) continue;
    LeafTally& tally = tallies[member.pod->spec.pod_group.text()];
    tally.placed += member.counts() ? 1 : 0;
    tally.tried = tally.tried || member.wants_node();
  }
  return tallies;
}

}  // namespace

PodGroupDialect::PodGroupDialect(PluginHost& host, GroupUsers& users)
    : GroupDialect(host, users, PodGroupKind()),
      composites_(
          host, users, CompositePodGroupKind(),
          [this](const GroupPtr& before, const GroupPtr& after) { Regroup(composites_, before, after); }) {}

std::string PodGroupDialect::UnitKey(std::string_view ns, std::string_view leaf,
                                     std::string_view root) const {
  return root.empty() ? KeyFor(store(), ns, leaf) : KeyFor(composites_, ns, root);
}

std::string PodGroupDialect::KeyOf(const Pod& pod) const {
  if (pod.spec.pod_group.empty()) return "";
  const std::string& leaf = pod.spec.pod_group.text();
  return UnitKey(pod.ns.text(), leaf, trees_.RootOf(pod.ns.text(), leaf));
}

void PodGroupDialect::Regroup(const GroupStore& changed, const GroupPtr& before, const GroupPtr& after) {
  if (HasSameSpec(before.get(), after.get())) return;
  const std::string& ns = (after ? after : before)->ns;
  std::set<std::string> left;
  std::set<std::string> concerned;
  for (const GroupTrees::Leaf& leaf : trees_.Update(changed, before, after)) {
    if (leaf.root != leaf.former_root) left.insert(UnitKey(ns, leaf.name, leaf.former_root));
    concerned.insert(UnitKey(ns, leaf.name, leaf.root));
  }
  for (const std::string& key : left) {
    host().internals().Regroup(key);
    for (const auto& listener : on_regroup_) listener(key);
  }
  for (const std::string& key : concerned) host().RequeueUnit(key);
}

void PodGroupDialect::AddObjects(const std::string& ns, const std::string& link,
                                 std::vector<GroupRef>& objects) {
  GroupDialect::AddObjects(ns, link, objects);
  const GroupPtr leaf = store().Find(ns, link);
  if (!leaf) return;
  for (std::string& name : trees_.AncestryOf(*leaf).names)
    objects.push_back({&composites_, ns, std::move(name)});
}

Verdict PodGroupDialect::FindRoot(const Unit& unit, const Pod& pod, GroupPtr& root) const {
  if (const std::string_view name = trees_.RootOf(pod.ns.text(), pod.spec.pod_group.text()); !name.empty()) {
    root = composites_.Find(pod.ns.text(), name);
    return CheckAlive(unit, composites_, *root);
  }
  const Verdict found = GroupDialect::FindRoot(unit, pod, root);
  return found.passed() ? trees_.AncestryOf(*root).verdict : found;
}

Verdict PodGroupDialect::Divide(ParsedGang& parsed, const GroupObject& object, Group& group) const {
  if (composites_.Find(object.ns, object.name).get() != &object) return Verdict::Success();
  absl::flat_hash_map<Symbol, std::vector<MemberId>> members;
  for (const MemberId id : group.members) members[parsed.gang.members[id].pod->spec.pod_group].push_back(id);

  // The key is the composites from below the root down to the leaf, and then the leaf, so that each subtree
  // is contiguous.
  std::map<std::pair<std::vector<std::string>, std::string>, const std::vector<MemberId>*> paths;
  for (const auto& [name, ids] : members) {
    // Expected and succeeded members may name any group.
    if (trees_.RootOf(object.ns, name.text()) != object.name) continue;
    const std::vector<std::string> above = trees_.AncestryOf(*store().Find(object.ns, name.text())).names;
    paths[{std::vector<std::string>(above.rbegin() + 1, above.rend()), name.text()}] = &ids;
  }
  for (const auto& [path, ids] : paths) {
    Group* branch = &group;
    for (size_t depth = 0; depth <= path.first.size(); ++depth) {
      const bool is_leaf = depth == path.first.size();
      const GroupStore& kind = is_leaf ? store() : composites_;
      GroupPtr node;
      Verdict verdict = kind.Get(object.ns, is_leaf ? path.second : path.first[depth], node);
      if (verdict.passed()) verdict = CheckAlive(parsed.unit, kind, *node);
      if (!verdict.passed()) return verdict;
      parsed.gang.may_preempt = parsed.gang.may_preempt && node->spec.may_preempt;
      branch = &BranchFor(kind, *node, *branch);
      branch->members.insert(branch->members.end(), ids->begin(), ids->end());
    }
  }
  SortMembersBelow(group);
  return Verdict::Success();
}

void PodGroupDialect::Report(const Unit& unit, const Pod& sample, const Verdict& outcome) {
  // As upstream, a group has no condition until it has been tried.
  if (outcome.code == Verdict::Code::kWait || !unit.gang) return;
  const std::string& ns = sample.ns.text();
  // Whether any PodGroup below each composite has reached its minimum.
  std::map<std::string, bool> composites;
  for (const auto& [name, tally] : TallyByPodGroup(*unit.gang)) {
    const GroupPtr leaf = store().Find(ns, name);
    if (!leaf) continue;
    const bool met = tally.placed >= std::max<int64_t>(leaf->spec.min_count, 1);
    if (!met && !tally.tried) continue;
    if (met == outcome.passed()) ShowOutcome(host(), store(), leaf, outcome);
    for (const std::string& ancestor : trees_.AncestryOf(*leaf).names) composites[ancestor] |= met;
  }
  for (const auto& [name, met] : composites) {
    const GroupPtr composite = composites_.Find(ns, name);
    if (composite && met == outcome.passed()) ShowOutcome(host(), composites_, composite, outcome);
  }
}

}  // namespace muster::gang
