#include "cmd/scheduler/subcommands/check/group_links.h"

#include <vector>

#include "base/text.h"
#include "framework/model/labels.h"
#include "plugins/gang/dialects/well_known_keys.h"
#include "proto/entries.h"
#include "proto/kinds/custom_groups.pb.h"
#include "proto/kinds/kinds.h"
#include "proto/pod_group.pb.h"

namespace muster::check {
namespace {

template <typename Entries>
std::string ValueIn(const Entries& entries, std::string_view key) {
  const std::string* value = FindEntry(entries, key);
  return value == nullptr ? "" : *value;
}

std::unique_ptr<google::protobuf::Message> VolcanoGroupFor(const k8s::ObjectMeta& pod) {
  const std::string mode = ValueIn(pod.annotations(), "volcano.sh/network-topology-mode");
  const std::string tier = ValueIn(pod.annotations(), "volcano.sh/network-topology-highest-tier");
  if (mode.empty() && tier.empty()) return nullptr;
  auto group = std::make_unique<k8s::VolcanoPodGroup>();
  k8s::VolcanoPodGroup::Spec& spec = *group->mutable_spec();
  spec.mutable_min_member()->set_text("1");
  spec.set_queue(ValueIn(pod.annotations(), "scheduling.volcano.sh/queue-name"));
  spec.mutable_network_topology()->set_mode(mode == "soft" ? "soft" : "hard");
  if (const std::optional<int64_t> number = ParseInt64(tier))
    spec.mutable_network_topology()->set_highest_tier_allowed(*number);
  return group;
}

std::unique_ptr<google::protobuf::Message> KaiGroupFor(const k8s::ObjectMeta& pod) {
  const auto level = [&](std::string_view kind) {
    const std::string whole = ValueIn(pod.annotations(), Cat("kai.scheduler/topology-", kind, "-placement"));
    return whole.empty()
               ? ValueIn(pod.annotations(), Cat("kai.scheduler/segment-topology-", kind, "-placement"))
               : whole;
  };
  if (level("required").empty() && level("preferred").empty()) return nullptr;
  auto group = std::make_unique<k8s::KaiPodGroup>();
  group->mutable_spec()->set_queue(ValueIn(pod.labels(), "kai.scheduler/queue"));
  k8s::KaiPodGroup::TopologyConstraint& constraint = *group->mutable_spec()->mutable_topology_constraint();
  constraint.set_topology(ValueIn(pod.annotations(), "kai.scheduler/topology"));
  constraint.set_required_topology_level(level("required"));
  constraint.set_preferred_topology_level(level("preferred"));
  return group;
}

}  // namespace

std::string GroupLink::NameOn(const k8s::Pod& pod) const {
  if (place == Place::kSpec) return pod.spec().scheduling_group().pod_group_name();
  return ValueIn(place == Place::kLabel ? pod.metadata().labels() : pod.metadata().annotations(), key);
}

k8s::Pod GroupLink::MemberOf(const google::protobuf::Message& group) const {
  k8s::Pod pod;
  const std::string& name = MetaOf(group).name();
  k8s::ObjectMeta& meta = *pod.mutable_metadata();
  if (place == Place::kSpec) {
    pod.mutable_spec()->mutable_scheduling_group()->set_pod_group_name(name);
    pod.mutable_spec()->set_priority(NewestPodGroup(group).spec().priority());
  } else {
    SetEntry(place == Place::kLabel ? *meta.mutable_labels() : *meta.mutable_annotations(), key, name);
  }
  return pod;
}

std::span<const GroupLink> GroupLinks() {
  using enum GroupLink::Place;
  static const auto& links =
      *new std::vector<GroupLink>{{&kVolcanoGroups, kAnnotation, gang::Keys().volcano_group.text()},
                                  {&kKaiGroups, kAnnotation, gang::Keys().kai_group.text()},
                                  {&kCoschedulingGroups, kLabel, gang::Keys().coscheduling_group.text()},
                                  {&kPodGroups},
                                  {&kPodGroupsV1alpha3},
                                  {&kPodGroupsV1alpha2}};
  return links;
}

bool HasCompleted(const google::protobuf::Message& group) {
  const auto* volcano = dynamic_cast<const k8s::VolcanoPodGroup*>(&group);
  return MetaOf(group).has_deletion_timestamp() ||
         (volcano != nullptr && volcano->status().phase() == "Completed");
}

void LinkAsItsControllerWould(k8s::Pod& pod, sim::FakeApiServer& server) {
  const bool is_kai = pod.spec().scheduler_name() == "kai-scheduler";
  const GroupLink& link =
      *std::ranges::find(GroupLinks(), is_kai ? &kKaiGroups : &kVolcanoGroups, &GroupLink::type);
  if ((!is_kai && pod.spec().scheduler_name() != "volcano") || !server.Serves(*link.type) ||
      !link.NameOn(pod).empty())
    return;
  k8s::ObjectMeta& meta = *pod.mutable_metadata();
  const auto group = is_kai ? KaiGroupFor(meta) : VolcanoGroupFor(meta);
  if (!group) return;
  const std::string name =
      Cat("podgroup-", meta.owner_references().empty() ? meta.name() : meta.owner_references(0).uid());
  MutableMetaOf(*group).set_namespace_(meta.namespace_());
  MutableMetaOf(*group).set_name(name);
  server.store().Put(*link.type, *group);
  SetEntry(*meta.mutable_annotations(), link.key, name);
}

}  // namespace muster::check
