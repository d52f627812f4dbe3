#include "plugins/gang/owners/stateful_sets.h"

#include <algorithm>

#include "base/text.h"
#include "plugins/gang/dialects/well_known_keys.h"
#include "plugins/gang/owners/placeholder_pod.h"
#include "proto/entries.h"
#include "proto/kinds/kinds.h"
#include "proto/kinds/owner_specs.h"
#include "proto/kinds/selecting.pb.h"

namespace muster::gang {
namespace {

StatefulSet StatefulSetFromWire(const k8s::SelectingBySelector& wire) {
  const k8s::SelectorSelectingSpec& spec = wire.spec();
  StatefulSet set{
      {wire.metadata(), spec.SerializeAsString() + wire.status().update_revision()},
      owners::StartsInOrder(spec.pod_management_policy()),
      spec.ordinals().start(),
      spec.replicas(),
      spec.update_strategy().type() != "OnDelete" && spec.update_strategy().rolling_update().partition() <= 0,
      wire.status().update_revision()};
  if (const std::string* revision =
          FindEntry(spec.template_().metadata().labels(), Keys().lws_revision.text()))
    set.lws_revision = Symbol(*revision);
  if (set.replicas > 0) set.NameGangs(spec.template_().metadata());
  return set;
}

// A rollout begins with the highest ordinal.
std::vector<MemberId> OutdatedIn(const RunContext& context, const std::vector<MemberId>& members) {
  const auto ordinal_of = [&](MemberId id) { return IntValueOf(context.pod(id).labels, Keys().pod_index); };
  const auto revision_of = [&](MemberId id) -> const std::string& {
    return ValueOf(context.pod(id).labels, Keys().stateful_revision);
  };
  const std::string& newest = revision_of(std::ranges::max(members, {}, ordinal_of));
  std::vector<MemberId> outdated;
  std::ranges::copy_if(members, std::back_inserter(outdated),
                       [&](MemberId id) { return revision_of(id) != newest; });
  return outdated;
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

  run.outdated = OutdatedIn(context, run.members);
  Role old{.name = "old"};
  std::ranges::copy_if(run.outdated, std::back_inserter(old.members),
                       [&](MemberId id) { return context.gang.members[id].wants_node(); });
  if (old.members.empty() || !set->rolls_all) return;
  std::vector<MemberId> current;
  std::ranges::set_difference(run.members, run.outdated, std::back_inserter(current));
  // Old pods of another shape may never find a node, and each is replaced only once the one above it runs.
  Pod model = PlaceholderFrom(context.pod(current.front()));
  if (model.spec == PlaceholderFrom(context.pod(old.members.front())).spec ||
      (!context.AnyPlaced(current) && !context.is_stalled()))
    return;
  std::erase_if(role.members, [&](MemberId id) { return std::ranges::binary_search(old.members, id); });
  role.due = 0;
  role.model = [model = std::move(model)] { return model; };
  // The pods that exist go first.
  role.first_index = set->first + set->replicas;
  run.roles.push_back(std::move(old));
}

std::string StatefulSets::WhyKeep(const Pod& pod) const {
  const StatefulSet* set = sets_.Find(pod.ns, pod.controller);
  const std::string& revision = ValueOf(pod.labels, Keys().stateful_revision);
  const bool is_old = set != nullptr && !set->revision.empty() && revision != set->revision;
  return is_old ? std::string(kInRollout) : "";
}

}  // namespace muster::gang
