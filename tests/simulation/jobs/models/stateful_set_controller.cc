#include "tests/simulation/jobs/models/stateful_set_controller.h"

#include <algorithm>
#include <ranges>

namespace muster::test::jobs {

std::vector<PodRecord*> StatefulSetController::Pods() const {
  std::vector<PodRecord*> pods;
  pods.reserve(by_ordinal.size());
  for (const auto& [ordinal, member] : by_ordinal) pods.push_back(member);
  return pods;
}

bool StatefulSetController::Settled() const {
  return std::ssize(by_ordinal) == replicas && std::ranges::all_of(Pods(), [&](const PodRecord* member) {
           return member->is_ready() && member->image == pod.image &&
                  member->index < first_ordinal + replicas;
         });
}

void StatefulSetController::Reconcile(Model& model) {
  std::erase_if(by_ordinal, [](const auto& entry) { return entry.second->gone; });
  Act(model);
  model.Publish(meta,
                JsonMap({{"replicas", replicas},
                         {"selector", JsonMap({{"matchLabels", JsonOf(pod.meta.labels)}})},
                         {"podManagementPolicy", Quoted(ordered ? "OrderedReady" : "Parallel")},
                         {"ordinals", first_ordinal > 0 ? JsonMap({{"start", first_ordinal}}) : ""},
                         {"template", pod.Json()}}),
                JsonMap({{"replicas", Cat(by_ordinal.size())},
                         {"updateRevision", Quoted(Cat(meta.name, "-", pod.image))}}));
}

void StatefulSetController::Act(Model& model) {
  const int end = first_ordinal + replicas;
  for (int ordinal = first_ordinal; ordinal < end; ++ordinal) {
    if (by_ordinal.contains(ordinal)) {
      if (ordered && !by_ordinal[ordinal]->is_ready()) return;
      continue;
    }
    PodRecord member = model.NewPod(pod, Cat(meta.name, "-", ordinal), &meta, ordinal);
    // A pod of an earlier set may still have the name.
    if (model.cluster().Find(member.meta.name) != nullptr) continue;
    member.meta.Add({{"apps.kubernetes.io/pod-index", Cat(ordinal)},
                     {"controller-revision-hash", Cat(meta.name, "-", pod.image)},
                     {"statefulset.kubernetes.io/pod-name", member.meta.name}});
    admit(member);
    by_ordinal[ordinal] = &model.cluster().Create(std::move(member));
    return;
  }
  for (const auto& entry : std::views::reverse(by_ordinal)) {
    PodRecord& member = *entry.second;
    const bool condemned = member.index >= end;
    if (condemned || member.image != pod.image) model.cluster().Delete(member);
    if (!member.is_ready() && (ordered || !condemned)) return;
  }
}

}  // namespace muster::test::jobs
