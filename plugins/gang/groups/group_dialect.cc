#include "plugins/gang/groups/group_dialect.h"

#include <map>

#include "base/text.h"

namespace muster::gang {
namespace {

// Copies the topology requests of `asking` and its subgroups into the tree of `root`, without minimums.
Verdict NestCloseness(const Group& asking, Group& root) {
  if (!asking.closeness.empty() && !asking.members.empty() &&
      !Nest(root, {.name = asking.name, .members = asking.members, .closeness = asking.closeness})) {
    return Verdict::Invalid(
        Cat("the topology of ", asking.name, " cuts across another of the gang's groups"));
  }
  for (const Group& subgroup : asking.subgroups) {
    if (Verdict verdict = NestCloseness(subgroup, root); !verdict.passed()) return verdict;
  }
  return Verdict::Success();
}

}  // namespace

GroupDialect::GroupDialect(PluginHost& host, GroupUsers& users, GroupKind kind)
    : host_(host),
      classes_(host.shared().Get<PriorityClasses>(host)),
      protections_(host.shared().Get<Protections>(host)),
      store_(host, users, std::move(kind),
             [this](const GroupPtr& before, const GroupPtr& after) { OnChange(before, after); }) {}

void GroupDialect::AddObjects(const std::string& ns, const std::string& link,
                              std::vector<GroupRef>& objects) {
  objects.push_back({&store_, ns, link});
}

std::string GroupDialect::KeyOf(const Pod& pod) const {
  const Symbol* link = LinkOf(pod);
  return link == nullptr ? "" : KeyFor(store_, pod.ns.text(), link->text());
}

std::string GroupDialect::KeyFor(const GroupStore& store, std::string_view ns, std::string_view name) {
  return Cat(store.kind().title, "/", ns, "/", name);
}

void GroupDialect::OnChange(const GroupPtr& before, const GroupPtr& after) {
  // GroupUsers tracks only our own gangs, but preemption also reads those of other schedulers.
  const GroupObject& group = after ? *after : *before;
  if (HasSameSpec(before.get(), after.get())) return;
  host_.RequeueUnit(KeyFor(store_, group.ns, group.name));
  if (before) protections_.NoteLoss();
}

Verdict GroupDialect::CheckAlive(const Unit& unit, const GroupStore& store, const GroupObject& object) {
  if (!object.spec.terminating || unit.ready.empty()) return Verdict::Success();
  return Verdict::Wait(Cat(store.Title(object.name), " is being deleted"));
}

Verdict GroupDialect::FindRoot(const Unit& unit, const Pod& pod, GroupPtr& root) const {
  const Verdict found = store_.Get(pod.ns.text(), LinkOf(pod)->text(), root);
  return found.passed() ? CheckAlive(unit, store_, *root) : found;
}

Dialect::Strength GroupDialect::StrengthOf(const Pod& pod) const {
  // The Job controller gives every Job a basic PodGroup, and others write a minimum of 1 where none is
  // stated.
  const GroupPtr group = ObjectOf(pod);
  if (!group) return store_.api().absent() ? Strength::kPart : Strength::kWhole;
  const GroupSpec& spec = group->spec;
  const bool is_default = spec.min_count <= 1 && spec.min_groups == 0 && spec.parent.empty() &&
                          spec.parts.empty() && spec.policies.empty();
  return is_default ? Strength::kGrouping : Strength::kWhole;
}

Verdict GroupDialect::ReadPromise(const ParsedGang& parsed, std::span<const Pod* const> pods,
                                  Promise& promise) const {
  const Pod& sample = *pods.front();
  if (store_.api().absent() && KeyOf(sample) != parsed.key) return Verdict::Skip();
  GroupPtr root;
  Verdict verdict = FindRoot(parsed.unit, sample, root);
  promise.title =
      Cat("gang ", sample.ns.text(), "/", root ? root->name : Truncated(LinkOf(sample)->text(), 253));
  if (!verdict.passed()) return verdict;
  promise.size = root->spec.min_count;
  promise.in_subgroups = promise.size == 0 && !root->spec.parts.empty();
  promise.closed = parsed.owner && std::ranges::count(root->owner_uids, parsed.owner->uid.text()) > 0;
  promise.group_uid = root->uid;
  promise.group_created_at = root->created_at;
  return verdict;
}

Verdict GroupDialect::ReadTraits(ParsedGang& parsed) const {
  // Another dialect gave the size, and no object of this one can exist to add to it.
  if (store_.api().absent()) return Verdict::Success();
  GroupPtr root;
  if (Verdict verdict = FindRoot(parsed.unit, parsed.sample, root); !verdict.passed()) return verdict;
  const GroupSpec& spec = root->spec;
  if (parsed.min_resources.empty()) parsed.min_resources = spec.min_resources;
  // The API server defaults a basic PodGroup's mode, which must not split another dialect's gang.
  if (spec.disruption != Group::Disruption::kDownToMinimum && (!spec.is_basic || NamesTheGang(parsed)))
    parsed.gang.root.disruption = spec.disruption;
  return ReadPriority(spec, parsed);
}

Verdict GroupDialect::ReadPriority(const GroupSpec& spec, ParsedGang& parsed) const {
  Gang& gang = parsed.gang;
  const auto named = classes_.Find(spec.priority_class);
  gang.may_preempt = gang.may_preempt && spec.may_preempt && (!named || named->may_preempt);
  // Of several group objects, the one with the highest priority counts.
  gang.priority = std::max(gang.priority, named ? named->value : spec.priority);
  if (!spec.priority || spec.members_may_differ_in_priority) return Verdict::Success();
  for (const PodPtr& pod : parsed.unit.ready) {
    if (pod->spec.priority == *spec.priority) continue;
    return Verdict::Invalid(Cat("pod ", pod->name, " has priority ", pod->spec.priority, " and its group ",
                                *spec.priority, "; give both the same priorityClassName"));
  }
  return Verdict::Success();
}

GroupPtr GroupDialect::ObjectOf(const Pod& pod) const {
  const Symbol* link = LinkOf(pod);
  return link != nullptr ? store_.Find(pod.ns.text(), link->text()) : nullptr;
}

std::optional<int32_t> GroupDialect::PriorityOf(const Pod& pod) const {
  const GroupPtr group = ObjectOf(pod);
  if (!group) return std::nullopt;
  const auto named = classes_.Find(group->spec.priority_class);
  return named ? named->value : group->spec.priority;
}

bool GroupDialect::Protects(const Pod& pod) const {
  const GroupPtr group = ObjectOf(pod);
  if (!group) return false;
  // While its priority is unknown, no pod is deleted.
  if (!group->spec.priority_class.empty() && !classes_.readable()) return true;
  return !IsPreemptible(pod, group->spec, PriorityOf(pod));
}

Verdict GroupDialect::Fill(ParsedGang& parsed, const Pod& member, Group& group) const {
  GroupPtr root;
  if (Verdict verdict = FindRoot(parsed.unit, member, root); !verdict.passed()) return verdict;
  group.min_groups = root->spec.min_groups;
  group.closeness.insert(group.closeness.end(), root->spec.closeness.begin(), root->spec.closeness.end());
  return Divide(parsed, *root, group);
}

Verdict GroupDialect::ReadSubgroups(ParsedGang& parsed) const {
  return Fill(parsed, parsed.sample, parsed.gang.root);
}

Verdict GroupDialect::ReadCloseness(ParsedGang& parsed) const {
  if (store_.api().absent() || NamesTheGang(parsed)) return Verdict::Success();
  // The gang is another dialect's, so its members may name several objects of this one.
  std::map<std::string, std::pair<const Pod*, Group>> groups;
  for (const MemberId id : parsed.gang.root.members) {
    const Member& member = parsed.gang.members[id];
    if (member.state == Member::State::kSucceeded) continue;
    // An operator adds the link as it creates a pod, so the template of an expected one may lack it.
    const Pod& linked = member.pod->expected && LinkOf(*member.pod) == nullptr ? parsed.sample : *member.pod;
    if (LinkOf(linked) == nullptr) continue;
    auto& [first, group] = groups[KeyOf(linked)];
    if (first == nullptr) first = &linked;
    group.members.push_back(id);
  }
  for (auto& [key, entry] : groups) {
    auto& [first, group] = entry;
    group.name = store_.Title(LinkOf(*first)->text());
    Verdict verdict = Fill(parsed, *first, group);
    if (verdict.passed()) verdict = NestCloseness(group, parsed.gang.root);
    if (!verdict.passed()) return verdict;
  }
  return Verdict::Success();
}

}  // namespace muster::gang
