#include "plugins/gang/owners/stateful_sets.h"

#include "base/text.h"
#include "plugins/gang/dialects/well_known_keys.h"
#include "proto/kinds/kinds.h"
#include "proto/kinds/selecting.pb.h"

namespace muster::gang {
namespace {

StatefulSet StatefulSetFromWire(const k8s::SelectingBySelector& wire) {
  const k8s::SelectorSelectingSpec& spec = wire.spec();
  StatefulSet set{{wire.metadata(), spec.SerializeAsString()},
                  spec.pod_management_policy() != "Parallel",
                  spec.ordinals().start(),
                  spec.replicas()};
  if (set.replicas > 0) set.NameGangs(spec.template_().metadata());
  return set;
}

}  // namespace

StatefulSets::StatefulSets(OwnerIndex& index) : sets_(index, kStatefulSets, StatefulSetFromWire) {}

std::string StatefulSets::RunOf(const Pod& pod) const {
  return pod.controller && sets_.IsKindOf(*pod.controller) ? pod.controller->uid.text() : "";
}

void StatefulSets::Read(const RunContext& context, Run& run) const {
  const Pod& pod = context.pod(run.members.front());
  run.finishes = false;
  // A set that is made again under its name adopts the pods.
  const StatefulSet* set = pod.controller ? sets_.Find(pod.ns, pod.controller->name.text()) : nullptr;
  if (set == nullptr) {
    run.Miss(sets_, Run::Staged::kMaybe);
    return;
  }
  run.Know(Run::Knowledge::kExact, sets_, *set);
  Role& role = run.AddOnlyRole(set->replicas);
  // With OrderedReady, each pod is created once the one before it is Ready.
  if (set->ordered) role.due = 0;
  role.index_label = Keys().pod_index;
  role.first_index = set->first;
  if (pod.labels.Find(Keys().kueue_index) != nullptr)
    role.number = [](Pod& missing, int64_t index) {
      SetValue(missing.labels, Keys().kueue_index, Cat(index));
    };
}

}  // namespace muster::gang
