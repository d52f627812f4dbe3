#include <algorithm>
#include <deque>
#include <optional>

#include "tests/simulation/jobs/models/kueue.h"
#include "tests/simulation/jobs/models/stateful_set_controller.h"

namespace muster::test::jobs {
namespace {

constexpr const char* kLwsExclusive = "leaderworkerset.sigs.k8s.io/exclusive-topology";
constexpr const char* kLwsGroupKey = "leaderworkerset.sigs.k8s.io/group-key";
constexpr const char* kLwsGroupIndex = "leaderworkerset.sigs.k8s.io/group-index";

// One LeaderWorkerSet, or several in one gang. A group that loses a pod is created again.
class LeaderWorkerSetModel final : public Model {
 public:
  LeaderWorkerSetModel(Cluster& in, const JobPlan& job) : Model(in, job) {
    for (int i = 0; i < job.sets; ++i) {
      const std::string name = job.sets == 1 ? job.name : Cat(job.name, i == 0 ? "-prefill" : "-decode");
      Set& set = sets_.emplace_back();
      set.meta = OwnerMeta("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", name);
      if (job.exclusive) set.meta.annotations[kLwsExclusive] = kRackLabel;
      set.leaders = {.meta = in.NewMeta("apps/v1", "StatefulSet", name),
                     .pod = PodOf(set, job.roles[0]),
                     .replicas = job.groups,
                     .admit = [this, &set](PodRecord& pod) { AdmitLeader(set, pod); }};
      set.leaders.pod.meta.labels["leaderworkerset.sigs.k8s.io/worker-index"] = "0";
      set.leaders.meta.labels = SetLabels(set);
      set.leaders.meta.owners = {set.meta.Link()};
    }
  }

  bool Done() const override {
    return std::ranges::all_of(sets_, [](const Set& set) {
      return set.leaders.Settled() && std::ranges::all_of(set.groups, [](const auto& entry) {
               return entry.second.workers && entry.second.workers->Settled();
             });
    });
  }

  RunDemands Demands() const override {
    RunDemands demands;
    for (const Set& set : sets_) {
      for (const auto& [index, group] : set.groups) {
        Demand& demand = demands[group.run] = WholeDemand(RackOf(set, index));
        if (plan().exclusive) demand.first_stage = 1;
      }
    }
    if (plan().sets > 1) demands[plan().name] = {plan().stated, plan().stated};
    return demands;
  }

 private:
  struct Group {
    std::string run;
    std::optional<StatefulSetController> workers;
    Meta pod_group;
  };
  struct Set {
    Meta meta;
    StatefulSetController leaders;
    std::map<int, Group> groups;
    std::map<int, Workload> workloads;
  };

  int size() const { return plan().TotalPods(); }
  bool under_kueue() const { return plan().dialect == Dialect::kKueue; }
  bool waits_for_leader() const { return plan().roles[1].start == Begins::kAfterReady; }
  bool has_leader_template() const {
    return plan().roles[0].shape != plan().roles[1].shape ||
           plan().roles[0].priority != plan().roles[1].priority;
  }
  std::string PodSetOf(bool leader) const {
    return !has_leader_template() ? "main" : leader ? "leader" : "worker";
  }
  std::string RackOf(const Set& set, int index) const {
    return plan().exclusive ? Cat("lws/", set.meta.name, "-", index) : "lws/";
  }
  static std::string WorkloadName(const Set& set, int index) {
    return Cat("leaderworkerset-", set.meta.name, "-", index);
  }
  static std::string PodGroupName(const Set& set, int index) { return Cat(set.meta.name, "-", index, "-r1"); }
  static Strings SetLabels(const Set& set) {
    return {{"leaderworkerset.sigs.k8s.io/name", set.meta.name},
            {"leaderworkerset.sigs.k8s.io/template-revision-hash", "r1"}};
  }

  // The template as the user wrote it. The webhook names a Volcano group for each group.
  Template UserTemplate(const RolePlan& role) const {
    Template pod = TemplateOf(role);
    pod.meta.annotations.erase("scheduling.k8s.io/group-name");
    return pod;
  }

  Template PodOf(const Set& set, const RolePlan& role) const {
    Template pod = UserTemplate(role);
    pod.meta.Add(SetLabels(set), {{"leaderworkerset.sigs.k8s.io/size", Cat(size())}});
    if (plan().exclusive) pod.meta.annotations[kLwsExclusive] = kRackLabel;
    return pod;
  }

  void AdmitLeader(Set& set, PodRecord& pod) {
    pod.meta.Add({{kLwsGroupIndex, Cat(pod.index)}, {kLwsGroupKey, Cat("key-", pod.meta.name)}});
    if (plan().exclusive) pod.affinity = ExclusiveAffinity(kLwsGroupKey, pod.meta.labels[kLwsGroupKey]);
    set.groups[pod.index].run = Cat(pod.meta.name, "#", ++groups_made_);
    Admit(set, pod.index, pod, true);
  }

  void Admit(Set& set, int index, PodRecord& pod, bool leader) const {
    pod.runs = {set.groups[index].run};
    if (plan().sets > 1) pod.runs.push_back(plan().name);
    pod.rack_of = RackOf(set, index);
    if (!leader) pod.meta.labels["leaderworkerset.sigs.k8s.io/worker-index"] = Cat(pod.index);
    if (plan().dialect == Dialect::kVolcano)
      pod.meta.annotations["scheduling.k8s.io/group-name"] = PodGroupName(set, index);
    if (under_kueue())
      JoinKueueGroup(pod, WorkloadName(set, index), size(), PodSetOf(leader),
                     "leaderworkerset.x-k8s.io/leaderworkerset");
  }

  void Change(const LifeEvent& event) override {
    Set& set = sets_.front();
    if (event.type == LifeEvent::Type::kResize) set.leaders.replicas = event.number;
    const int index = event.number % set.leaders.replicas;
    if (event.type == LifeEvent::Type::kSuspend && set.workloads.contains(index) &&
        set.workloads.at(index).Evict()) {
      for (PodRecord* pod : PodsOf(set, index)) cluster().Delete(*pod);
    }
  }

  static std::vector<PodRecord*> PodsOf(const Set& set, int index) {
    const auto group = set.groups.find(index);
    if (group == set.groups.end()) return {};
    std::vector<PodRecord*> pods = {set.leaders.by_ordinal.at(index)};
    if (const auto& workers = group->second.workers) {
      for (PodRecord* worker : workers->Pods()) pods.push_back(worker);
    }
    return pods;
  }

  void Reconcile() override {
    for (Set& set : sets_) {
      std::erase_if(set.groups, [&](const auto& entry) { return DissolveIfBroken(set, entry.first); });
      for (auto& [index, group] : set.groups) ReconcileGroup(set, index, group);
      set.leaders.meta.annotations["leaderworkerset.sigs.k8s.io/replicas"] = Cat(set.leaders.replicas);
      set.leaders.Reconcile(*this);
      for (int index = 0; under_kueue() && index < set.leaders.replicas; ++index)
        ReconcileWorkload(set, index);
      const std::string leader = has_leader_template() ? UserTemplate(plan().roles[0]).Json() : "";
      Publish(set.meta,
              JsonMap({{"replicas", set.leaders.replicas},
                       {"startupPolicy", Quoted(waits_for_leader() ? "LeaderReady" : "LeaderCreated")},
                       {"leaderWorkerTemplate",
                        JsonMap({{"size", size()},
                                 {"restartPolicy", Quoted("RecreateGroupOnPodRestart")},
                                 {"leaderTemplate", leader},
                                 {"workerTemplate", UserTemplate(plan().roles[1]).Json()}})}}));
    }
  }

  bool DissolveIfBroken(const Set& set, int index) const {
    const std::vector<PodRecord*> pods = PodsOf(set, index);
    if (std::ranges::all_of(pods, &PodRecord::active)) return false;
    for (PodRecord* pod : pods) cluster().Delete(*pod);
    const Group& group = set.groups.at(index);
    if (group.workers) cluster().Withdraw(group.workers->meta);
    cluster().Withdraw(group.pod_group);
    return true;
  }

  void ReconcileGroup(Set& set, int index, Group& group) {
    const PodRecord& leader = *set.leaders.by_ordinal.at(index);
    if (plan().dialect == Dialect::kVolcano && group.pod_group.uid.empty())
      group.pod_group = PublishGroup(PodGroupName(set, index), waits_for_leader() ? 1 : size(), &leader.meta,
                                     MinResources());
    if (!group.workers) {
      if ((waits_for_leader() && !leader.is_ready()) || (plan().exclusive && !leader.node)) return;
      StatefulSetController workers{
          .meta = cluster().NewMeta("apps/v1", "StatefulSet", leader.meta.name),
          .pod = PodOf(set, plan().roles[1]),
          .replicas = size() - 1,
          .first_ordinal = 1,
          .admit = [this, &set, index](PodRecord& pod) { Admit(set, index, pod, false); }};
      workers.meta.owners = {leader.meta.Link()};
      workers.meta.labels = SetLabels(set);
      workers.meta.Add({{kLwsGroupIndex, Cat(index)}, {kLwsGroupKey, leader.meta.labels.at(kLwsGroupKey)}});
      workers.pod.meta.Add(workers.meta.labels,
                           {{"leaderworkerset.sigs.k8s.io/leader-name", leader.meta.name}});
      if (plan().exclusive)
        workers.pod.node_selector[kRackLabel] =
            Cat("r", cluster().plan().nodes[leader.node.value_or(0)].rack);
      group.workers = std::move(workers);
    }
    group.workers->Reconcile(*this);
  }

  void ReconcileWorkload(Set& set, int index) {
    if (!set.workloads.contains(index)) {
      std::vector<Workload::PodSet> pod_sets;
      if (has_leader_template())
        pod_sets.push_back({PodSetOf(true), 1, UserTemplate(plan().roles[0]).Json()});
      pod_sets.push_back({PodSetOf(false), has_leader_template() ? size() - 1 : size(),
                          UserTemplate(plan().roles[1]).Json()});
      set.workloads.try_emplace(index, *this, WorkloadName(set, index), &set.meta, true, pod_sets)
          .first->second.meta.annotations["kueue.x-k8s.io/component-workload-index"] = Cat(index);
    }
    set.workloads.at(index).ReconcileGroup(PodsOf(set, index));
  }

  std::deque<Set> sets_;
  int groups_made_ = 0;
};

}  // namespace

std::unique_ptr<Model> MakeLeaderWorkerSet(Cluster& cluster, const JobPlan& plan) {
  return std::make_unique<LeaderWorkerSetModel>(cluster, plan);
}

}  // namespace muster::test::jobs
