#include "plugins/gang/pod_group_dialect.h"

#include "base/text.h"
#include "framework/report/condition.h"
#include "proto/json.h"
#include "proto/pod_group.pb.h"

namespace muster {
namespace {

constexpr std::string_view kScheduledCondition = "PodGroupInitiallyScheduled";

std::string GroupUnitKey(std::string_view ns, std::string_view name) {
  return Cat("podgroup/", ns, "/", name);
}

std::string ProblemOf(const k8s::PodGroupSpec& spec) {
  const k8s::PodGroupPolicy& policy = spec.scheduling_policy();
  if (policy.has_gang() && policy.gang().min_count() < 1) {
    return Cat("spec.schedulingPolicy.gang.minCount of its PodGroup is ", policy.gang().min_count(),
               "; want 1 or more");
  }
  if (policy.has_gang() == policy.has_basic())
    return "spec.schedulingPolicy of its PodGroup wants one of basic and gang";
  if (!spec.parent_composite_pod_group_name().empty()) {
    return "Muster does not check composite groups yet, and its PodGroup has "
           "spec.parentCompositePodGroupName";
  }
  return "";
}

PodGroupDialect::Group GroupFromWire(const k8s::PodGroup& wire) {
  const k8s::ObjectMeta& meta = wire.metadata();
  PodGroupDialect::Group group{.ns = meta.namespace_(),
                               .name = meta.name(),
                               .uid = meta.uid(),
                               .resource_version = meta.resource_version(),
                               .generation = meta.generation(),
                               .min_count = wire.spec().scheduling_policy().gang().min_count(),
                               .problem = ProblemOf(wire.spec())};
  for (const auto& topology : wire.spec().scheduling_constraints().topology())
    group.topology_key = Symbol(topology.key());
  for (const k8s::Condition& condition : wire.status().conditions()) {
    if (condition.type() != kScheduledCondition) continue;
    group.scheduled = {Symbol(condition.status()), Symbol(condition.reason()), Symbol(condition.message())};
  }
  return group;
}

}  // namespace

PodGroupDialect::PodGroupDialect(PluginHost& host)
    : host_(host), groups_(GroupFromWire, [this](const GroupPtr& before, const GroupPtr& after) {
        OnChange(before, after);
      }) {
  host.Watch({.type = &kPodGroups, .optional = true}, [this](const WatchEvent& event) { OnEvent(event); });
}

std::string PodGroupDialect::KeyOf(const Pod& pod) const {
  return pod.spec.pod_group.empty() ? "" : GroupUnitKey(pod.ns.text(), pod.spec.pod_group.text());
}

Verdict PodGroupDialect::Find(const Pod& member, GroupPtr& group) const {
  const std::string& name = member.spec.pod_group.text();
  group = groups_.Find(ObjectKey(member.ns.text(), name));
  if (!group) {
    if (groups_.unavailable().empty())
      return Verdict::Wait(Cat("PodGroup ", Quoted(name), " does not exist"));
    return Verdict::Wait(Cat("PodGroup ", Quoted(name), " cannot be read: ", groups_.unavailable()));
  }
  return group->problem.empty() ? Verdict::Success() : Verdict::Invalid(group->problem);
}

Verdict PodGroupDialect::ReadSize(Reading& reading) const {
  reading.gang.title = Cat("gang ", reading.sample.ns.text(), "/", reading.sample.spec.pod_group.text());
  GroupPtr group;
  Verdict verdict = Find(reading.sample, group);
  if (verdict.passed()) reading.gang.root.min_count = group->min_count;
  return verdict;
}

Verdict PodGroupDialect::ReadCloseness(Reading& reading) const {
  GroupPtr group;
  Verdict verdict = Find(reading.sample, group);
  if (verdict.passed() && !group->topology_key.empty())
    reading.gang.root.closeness.push_back({.key = group->topology_key, .by_value_alone = true});
  return verdict;
}

void PodGroupDialect::Report(const Unit& /*unit*/, const Pod& sample, const Verdict& outcome) {
  const GroupPtr group = groups_.Find(ObjectKey(sample.ns.text(), sample.spec.pod_group.text()));
  // As upstream, a group has no condition until it has been tried, and True is final.
  if (!group || outcome.code == Verdict::Code::kWait || group->scheduled.status.text() == "True") return;
  const Condition wanted =
      outcome.passed() ? Condition{Symbol("True"), Symbol("Scheduled"), Symbol("enough members have a node")}
                       : RejectionCondition(outcome.code, Symbol(outcome.message));
  host_.status_writer().Submit(
      {.type = &kPodGroups, .ns = group->ns, .name = group->name, .make_patch = [this, group, wanted] {
         return MakePatch(*group, wanted);
       }});
}

std::optional<std::string> PodGroupDialect::MakePatch(const Group& reported, const Condition& wanted) const {
  const GroupPtr group = groups_.Find(ObjectKey(reported.ns, reported.name));
  if (!group || group->uid != reported.uid || group->scheduled == wanted ||
      group->scheduled.status.text() == "True") {
    return std::nullopt;
  }
  k8s::PodGroup patch;
  patch.mutable_metadata()->set_resource_version(group->resource_version);
  k8s::Condition& condition = *patch.mutable_status()->add_conditions();
  FillCondition(kScheduledCondition, group->scheduled, wanted, group->generation, host_.loop().WallNow(),
                condition);
  return ToJson(patch);
}

void PodGroupDialect::OnEvent(const WatchEvent& event) {
  const std::string was_unavailable = groups_.unavailable();
  groups_.Apply(event);
  // The pods that wait for a group say why it is missing.
  if (groups_.unavailable() != was_unavailable)
    host_.Requeue([](const Pod& pod) { return !pod.spec.pod_group.empty(); });
}

void PodGroupDialect::OnChange(const GroupPtr& before, const GroupPtr& after) {
  const bool only_status = before && after && before->min_count == after->min_count &&
                           before->topology_key == after->topology_key && before->problem == after->problem;
  const Group& group = after ? *after : *before;
  if (only_status) return;
  host_.RequeueUnit(GroupUnitKey(group.ns, group.name));
  // Its pods may be in a gang of another dialect.
  if (after)
    host_.Requeue(
        [&](const Pod& pod) { return pod.spec.pod_group.text() == group.name && pod.ns.text() == group.ns; });
}

}  // namespace muster
