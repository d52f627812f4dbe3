#include "plugins/gang/marks/unmet_needs.h"

#include <algorithm>
#include <array>

#include <absl/strings/match.h>

#include "base/document_tree.h"
#include "base/text.h"
#include "plugins/gang/dialects/well_known_keys.h"

namespace muster::gang {
namespace {

struct ForeignKeys {
  Symbol whole_gpu{"nvidia.com/gpu"};

  std::array<Symbol, 2> kai_shares{Symbol("gpu-fraction"), Symbol("gpu-memory")};
  std::array<Symbol, 2> kai_levels{Symbol("kai.scheduler/topology-required-placement"),
                                   Symbol("kai.scheduler/segment-topology-required-placement")};

  Symbol volcano_mode{"volcano.sh/network-topology-mode"};
  Symbol volcano_tier{"volcano.sh/network-topology-highest-tier"};

  Symbol retired_group{"pod-group.scheduling.sigs.k8s.io"};
  Symbol retired_name{"pod-group.scheduling.sigs.k8s.io/name"};
  Symbol retired_minimum{"pod-group.scheduling.sigs.k8s.io/min-available"};

  Symbol koordinator_name{"gang.scheduling.koordinator.sh/name"};
  Symbol koordinator_minimum{"gang.scheduling.koordinator.sh/min-available"};
  Symbol koordinator_groups{"gang.scheduling.koordinator.sh/groups"};
  Symbol koordinator_topology{"gang.scheduling.koordinator.sh/network-topology-spec"};

  Symbol yunikorn_groups{"yunikorn.apache.org/task-groups"};
  Symbol yunikorn_member{"yunikorn.apache.org/task-group-name"};
};

const ForeignKeys& Foreign() {
  static const auto& keys = *new ForeignKeys;
  return keys;
}

bool HasMark(const Labels& marks, const Symbol& key) { return !ValueOf(marks, key).empty(); }

std::string UnmetGpuShare(const Pod& pod) {
  for (const Symbol& key : Foreign().kai_shares) {
    // The keys have no prefix, so beside a request for whole GPUs they may be anyone's notes.
    if (!HasMark(pod.annotations, key) || AmountOf(pod.spec.requests.amounts, Foreign().whole_gpu) > 0)
      continue;
    return Cat(
        "annotation ", key.text(),
        " asks KAI for a part of a GPU, which Muster cannot give; request a GPU as a resource or with a "
        "ResourceClaim instead");
  }
  return "";
}

// The other scheduler's controller copies these annotations to the PodGroup, where Muster reads them.
std::string UnmetTopology(const Pod& pod) {
  const ForeignKeys& keys = Foreign();
  const Labels& annotations = pod.annotations;
  const auto unread = [](const Symbol& key, std::string_view project) {
    return Cat("annotation ", key.text(), " counts only through a ", project,
               " PodGroup, and the pod names none; use muster.sched/required-topology instead");
  };
  for (const Symbol& key : keys.kai_levels) {
    if (HasMark(annotations, key) && !HasMark(annotations, Keys().kai_group)) return unread(key, "KAI");
  }
  for (const Symbol* key : {&keys.volcano_tier, &keys.volcano_mode}) {
    if (HasMark(annotations, *key) && !HasMark(annotations, Keys().volcano_group) &&
        !absl::EqualsIgnoreCase(ToAbsl(ValueOf(annotations, keys.volcano_mode)), "soft"))
      return unread(*key, "Volcano");
  }
  return "";
}

std::string UnmetGang(const Pod& pod) {
  const ForeignKeys& keys = Foreign();
  const auto unread = [&](std::string_view noun, const Symbol& key) -> std::string {
    // A template may serve several schedulers, with the marks of each.
    if (HasMark(pod.annotations, Keys().min_count) || HasMark(pod.labels, Keys().coscheduling_group))
      return "";
    return Cat(noun, " ", key.text(), " declares a gang that Muster does not read; add annotation ",
               Keys().min_count.text());
  };
  const auto asks_for_several = [](const Labels& marks, const Symbol& name, const Symbol& minimum) {
    // Without a minimum on the pod, a PodGroup of that name has it.
    return HasMark(marks, name) && ParseInt64(ValueOf(marks, minimum)).value_or(2) > 1;
  };
  if (asks_for_several(pod.annotations, keys.koordinator_name, keys.koordinator_minimum))
    return unread("annotation", keys.koordinator_name);
  for (const Symbol* key : {&keys.retired_name, &keys.retired_group}) {
    if (asks_for_several(pod.labels, *key, keys.retired_minimum)) return unread("label", *key);
  }
  for (const Symbol* key : {&keys.yunikorn_groups, &keys.yunikorn_member}) {
    if (HasMark(pod.annotations, *key)) return unread("annotation", *key);
  }
  return "";
}

std::string_view KoordinatorGangOf(const Pod& pod) {
  for (const Symbol* label : {&Keys().coscheduling_group, &Foreign().retired_name}) {
    if (HasMark(pod.labels, *label)) return ValueOf(pod.labels, *label);
  }
  return ValueOf(pod.annotations, Foreign().koordinator_name);
}

bool ListsAnotherGang(std::string_view json, const std::string& own) {
  const absl::StatusOr<document::Value> list = document::ParseJson(json, 2);
  return !list.ok() || list->type != document::Value::Type::kList ||
         std::ranges::any_of(list->children, [&](const document::Value& gang) { return gang.text != own; });
}

}  // namespace

std::string UnmetNeed(const Pod& pod) {
  std::string need = UnmetGpuShare(pod);
  if (need.empty()) need = UnmetKoordinatorNeed(pod.annotations, pod.ns.text(), KoordinatorGangOf(pod));
  if (need.empty()) need = UnmetGang(pod);
  return need.empty() ? UnmetTopology(pod) : need;
}

std::string UnmetKoordinatorNeed(const Labels& annotations, std::string_view ns, std::string_view name) {
  const ForeignKeys& keys = Foreign();
  if (const std::string_view gangs = ValueOf(annotations, keys.koordinator_groups);
      !gangs.empty() && ListsAnotherGang(gangs, Cat(ns, "/", name))) {
    return Cat("annotation ", keys.koordinator_groups.text(),
               " links several gangs, which Muster cannot start together; make them one gang instead");
  }
  if (absl::StrContains(ToAbsl(ValueOf(annotations, keys.koordinator_topology)), "MustGather")) {
    return Cat("annotation ", keys.koordinator_topology.text(),
               " requires a domain of Koordinator's topology, which Muster does not read; use "
               "muster.sched/required-topology instead");
  }
  return "";
}

}  // namespace muster::gang
