#include <algorithm>
#include <map>

#include "base/text.h"
#include "plugins/gang/owners/owner_watch.h"
#include "plugins/gang/owners/readers.h"
#include "proto/entries.h"
#include "proto/kinds/kinds.h"
#include "proto/kinds/selecting.pb.h"
#include "proto/kinds/workloads.pb.h"

namespace muster::gang {
namespace {

// A Deployment or a ReplicaSet.
struct Replicated : OwnerObject {
  int64_t replicas = 0;
  int64_t revision = 0;
};

template <typename Wire>
Replicated ReplicatedFromWire(const Wire& wire) {
  const std::string* revision = FindEntry(wire.metadata().annotations(), "deployment.kubernetes.io/revision");
  const std::string read = revision != nullptr ? *revision : "";
  Replicated owner{
      {wire.metadata(), Cat(wire.metadata().generation(), "/", wire.spec().replicas(), "/", read)},
      wire.spec().replicas(),
      ParseInt64(read).value_or(0)};
  if (owner.replicas > 0) owner.NameGangs(wire.spec().template_().metadata());
  return owner;
}

// A Deployment is one run across its ReplicaSets, and so is whatever else rolls out through them.
class Deployments final : public OwnerReader {
 public:
  explicit Deployments(OwnerIndex& index)
      : sets_(index, kReplicaSets, ReplicatedFromWire<k8s::SelectingBySelector>),
        deployments_(index, kDeployments, ReplicatedFromWire<k8s::Deployment>) {}

  std::string RunOf(const Pod& pod) const override {
    if (!pod.controller || !sets_.IsKindOf(*pod.controller)) return "";
    const Replicated* set = sets_.Find(pod.ns, pod.controller);
    return (set != nullptr && set->controller ? set->controller->uid : pod.controller->uid).text();
  }

  void Read(const RunContext& context, Run& run) const override {
    run.finishes = false;
    std::map<std::tuple<int64_t, int64_t, std::string_view>,
             std::pair<const Replicated*, std::vector<MemberId>>>
        oldest_first;
    for (const MemberId id : run.members) {
      const Replicated* set = sets_.Find(context.pod(id).ns, context.pod(id).controller);
      if (set == nullptr) return;
      auto& [known, members] = oldest_first[{set->revision, set->created_at, set->name}];
      known = set;
      members.push_back(id);
    }
    const auto& [newest, newest_members] = oldest_first.rbegin()->second;
    const Replicated* deployment = deployments_.Find(newest->ns, newest->controller);
    run.Know(Run::Knowledge::kExact, deployment != nullptr ? deployments_ : sets_,
             deployment != nullptr ? *deployment : *newest);
    if (newest->controller) run.owner = newest->controller;

    int64_t replicas = 0;
    Role old{.name = "old"};
    for (const auto& [age, entry] : oldest_first) {
      replicas += entry.first->replicas;
      if (entry.first != newest)
        old.members.insert(old.members.end(), entry.second.begin(), entry.second.end());
    }
    if (deployment != nullptr) replicas = deployment->replicas;
    if (replicas <= 0) run.Halt("wants no pods");
    old.wanted = std::min(replicas, std::ranges::count(old.members, Member::State::kPlaced, [&](MemberId id) {
                            return context.gang.members[id].state;
                          }));
    const int64_t wanted = replicas - old.wanted;
    // Old pods may never find a node, and then the rollout goes on only once new ones run.
    const bool is_stuck = !old.members.empty() && newest->replicas < wanted && context.is_stalled();
    run.roles.push_back({.name = "new",
                         .members = newest_members,
                         .wanted = wanted,
                         .due = is_stuck ? newest->replicas : wanted});
    run.outdated = old.members;
    if (!old.members.empty()) run.roles.push_back(std::move(old));
  }

 private:
  OwnerWatch<Replicated> sets_;
  OwnerWatch<Replicated> deployments_;
};

}  // namespace

std::unique_ptr<OwnerReader> ReadDeployments(OwnerIndex& index) {
  return std::make_unique<Deployments>(index);
}

}  // namespace muster::gang
