#include <algorithm>
#include <deque>
#include <optional>

#include "tests/simulation/jobs/models/job_controller.h"
#include "tests/simulation/jobs/models/kueue.h"

namespace muster::test::jobs {
namespace {

constexpr const char* kJobSetExclusive = "alpha.jobset.sigs.k8s.io/exclusive-topology";
constexpr const char* kJobSetJobKey = "jobset.sigs.k8s.io/job-key";

// A JobSet, with its pod webhook, on its own or under Kueue. It restarts whenever one of its Jobs fails.
class JobSetModel final : public Model {
 public:
  JobSetModel(Cluster& in, const JobPlan& job)
      : Model(in, job), meta_(OwnerMeta("jobset.x-k8s.io/v1alpha2", "JobSet", job.name)) {
    PublishGroup(job.name, job.stated);
    if (job.exclusive) meta_.annotations[kJobSetExclusive] = kRackLabel;
    std::vector<Workload::PodSet> pod_sets;
    for (const RolePlan& role : job.roles) {
      AddRole(role);
      pod_sets.push_back({role.name, role.pods * role.replicas, TemplateOf(role).Json()});
    }
    if (job.dialect == Dialect::kKueue)
      workload_.emplace(*this, Cat("jobset-", job.name), &meta_, false, pod_sets);
  }

  bool Done() const override { return std::ranges::all_of(roles_, &Role::complete); }

  RunDemands Demands() const override {
    Demand demand;
    int phase = -1;
    for (const Role& role : roles_) {
      if (role.complete()) continue;
      if (std::exchange(phase, role.phase) != role.phase) demand.stages.emplace_back();
      const bool is_first =
          std::ranges::all_of(role.after, [&](size_t other) { return roles_[other].complete(); });
      for (int i = 0; i < role.plan->replicas; ++i) {
        const int pods = role.jobs.empty() ? role.plan->pods : role.jobs[i].Wanted();
        demand.minimum += pods;
        if (is_first) demand.first_stage += plan().exclusive ? std::min(pods, 1) : pods;
        demand.stages.back().insert(demand.stages.back().end(), pods,
                                    {role.plan->shape, RackOf(JobName(role, i))});
      }
    }
    return {{run_, demand}};
  }

 private:
  struct Role {
    int Count(bool (JobController::*is)() const) const {
      return static_cast<int>(std::ranges::count_if(jobs, is));
    }
    bool complete() const { return Count(&JobController::complete) == plan->replicas; }
    bool ready() const { return Count(&JobController::IsReady) == plan->replicas; }

    const RolePlan* plan = nullptr;
    // The roles of one phase are alive together.
    int phase = 0;
    std::vector<size_t> after;
    bool after_complete = false;
    std::deque<JobController> jobs;
  };

  void AddRole(const RolePlan& role) {
    Role added{&role};
    if (!roles_.empty())
      added = {&role, roles_.back().phase, roles_.back().after, roles_.back().after_complete};
    if (role.start == Begins::kAfterReady) added = {&role, added.phase, {roles_.size() - 1}};
    if (role.start == Begins::kAfterComplete) {
      added = {&role, added.phase + 1, {}, true};
      for (size_t i = 0; i < roles_.size(); ++i) {
        if (roles_[i].phase == added.phase - 1) added.after.push_back(i);
      }
    }
    roles_.push_back(std::move(added));
  }

  std::string JobName(const Role& role, int index) const {
    return Cat(meta_.name, "-", role.plan->name, "-", index);
  }
  std::string RackOf(const std::string& job) const { return plan().exclusive ? Cat("jobset/", job) : ""; }
  bool suspended() const { return workload_ ? !workload_->admitted() : cluster().now() < resumes_at_; }

  bool MayStart(const Role& role) const {
    return std::ranges::all_of(role.after, [&](size_t other) {
      return role.after_complete ? roles_[other].complete() : roles_[other].ready();
    });
  }

  Template PodOf(const Role& role) const {
    Template pod = TemplateOf(*role.plan);
    if (workload_ && workload_->admitted()) workload_->Mark(pod.meta, role.plan->name);
    return pod;
  }

  void Change(const LifeEvent& event) override {
    if (event.type != LifeEvent::Type::kSuspend || suspended()) return;
    run_ += "+";
    if (workload_) workload_->Evict();
    resumes_at_ = cluster().now() + kSuspension;
    WakeAfter(kSuspension);
  }

  void Reconcile() override {
    if (workload_) ReconcileKueue();
    if (std::ranges::any_of(roles_, [](const Role& role) { return role.Count(&JobController::failed) > 0; }))
      Restart();
    // Old Jobs are deleted in the foreground, so the new ones come once their pods are gone.
    std::erase_if(old_jobs_, [&](const auto& job) {
      if (!std::ranges::all_of(job.second, &PodRecord::gone)) return false;
      cluster().Withdraw(job.first);
      return true;
    });
    for (Role& role : roles_) {
      const bool may_start = MayStart(role);
      if (role.jobs.empty() && old_jobs_.empty() && (may_start || (plan().ordered && suspended())))
        CreateJobs(role);
      // Pods do their work only while their whole phase runs.
      const bool whole = std::ranges::all_of(
          roles_, [&](const Role& other) { return other.phase != role.phase || other.ready(); });
      for (JobController& job : role.jobs) {
        if (suspended()) {
          job.suspended = !job.ended();
        } else if (may_start && std::exchange(job.suspended, false)) {
          const Meta resumed = PodOf(role).meta;
          job.pod.meta.Add(resumed.labels, resumed.annotations);
        }
        job.run = run_;
        job.may_work = whole;
        job.Reconcile();
        if (job.failed()) Wake();
      }
    }
    PublishSet();
    if (workload_ && Done()) workload_->Finish("Succeeded");
  }

  void ReconcileKueue() {
    bool active = false;
    for (size_t i = 0; i < roles_.size(); ++i) {
      workload_->SetReclaimable(i, roles_[i].Count(&JobController::complete) * roles_[i].plan->pods);
      for (const JobController& job : roles_[i].jobs) active |= job.Active() > 0;
    }
    workload_->Reconcile(active);
  }

  void Restart() {
    ++restarts_;
    run_ += "+";
    for (Role& role : roles_) {
      for (const JobController& job : role.jobs) {
        for (PodRecord* pod : job.pods()) cluster().Delete(*pod);
        old_jobs_.emplace_back(job.meta, job.pods());
      }
      role.jobs.clear();
    }
  }

  void CreateJobs(Role& role) {
    int before = 0;
    int total = 0;
    for (const Role& other : roles_) {
      if (&other == &role) before = total;
      total += other.plan->replicas;
    }
    for (int i = 0; i < role.plan->replicas; ++i) {
      Meta meta = cluster().NewMeta("batch/v1", "Job", JobName(role, i));
      meta.owners = {meta_.Link()};
      for (const auto& [key, value] : Strings{{"jobset-name", meta_.name},
                                              {"jobset-uid", meta_.uid},
                                              {"replicatedjob-name", role.plan->name},
                                              {"replicatedjob-replicas", Cat(role.plan->replicas)},
                                              {"global-replicas", Cat(total)},
                                              {"group-name", "default"},
                                              {"group-replicas", Cat(total)},
                                              {"job-index", Cat(i)},
                                              {"job-global-index", Cat(before + i)},
                                              {"job-group-index", Cat(before + i)},
                                              {"job-key", meta.name},
                                              {"restart-attempt", Cat(restarts_)}})
        meta.labels[Cat("jobset.sigs.k8s.io/", key)] = value;
      meta.annotations = meta.labels;
      if (plan().exclusive) meta.annotations[kJobSetExclusive] = kRackLabel;
      Template pod = PodOf(role);
      pod.meta.Add(meta.labels, meta.annotations);
      JobController& job = role.jobs.emplace_back(*this, meta, pod, role.plan->pods, role.plan->pods);
      job.admit = [this, &job](PodRecord& member) { return Admit(job, member); };
    }
  }

  bool Admit(const JobController& job, PodRecord& pod) const {
    pod.meta.labels["jobset.sigs.k8s.io/priority"] = Cat(pod.priority);
    if (!plan().exclusive) return true;
    pod.rack_of = RackOf(job.meta.name);
    if (pod.index == 0) {
      pod.affinity = ExclusiveAffinity(
          kJobSetJobKey, job.meta.name,
          Cat(R"({"key":"jobset.sigs.k8s.io/priority","operator":"In","values":[")", pod.priority, "\"]}"));
      return true;
    }
    for (const PodRecord* leader : job.pods()) {
      if (leader->index == 0 && leader->running())
        pod.node_selector[kRackLabel] = Cat("r", cluster().plan().nodes[leader->node.value_or(0)].rack);
    }
    return !pod.node_selector.empty();
  }

  void PublishSet() {
    std::vector<std::string> specs;
    std::vector<std::string> statuses;
    for (const Role& role : roles_) {
      std::vector<std::string> after;
      after.reserve(role.after.size());
      for (const size_t other : role.after)
        after.push_back(JsonOf(
            {{"name", roles_[other].plan->name}, {"status", role.after_complete ? "Complete" : "Ready"}}));
      const JsonMember name{"name", Quoted(role.plan->name)};
      specs.push_back(JsonMap(
          {name,
           {"replicas", role.plan->replicas},
           {"dependsOn", plan().ordered ? "" : JsonList(after)},
           {"template",
            JsonMap({{"spec", JobSpecJson(plan(), PodOf(role), role.plan->pods, role.plan->pods)}})}}));
      const int succeeded = role.Count(&JobController::complete);
      statuses.push_back(JsonMap(
          {name,
           {"ready", role.Count(&JobController::IsReady) - succeeded},
           {"succeeded", succeeded},
           {"failed", role.Count(&JobController::failed)},
           {"active",
            Cat(std::ranges::count_if(role.jobs, [](const JobController& job) { return job.Active() > 0; }))},
           {"suspended", Cat(std::ranges::count(role.jobs, true, &JobController::suspended))}}));
    }
    if (suspended() || conditions_.Has("Suspended"))
      conditions_.Set(cluster(), "Suspended", suspended(), suspended() ? "SuspendedJobs" : "ResumeJobs");
    if (Done()) conditions_.Set(cluster(), "Completed", true, "AllJobsCompleted");
    Publish(
        meta_,
        JsonMap({{"suspend", conditions_.Has("Suspended") ? JsonBool(suspended()) : ""},
                 {"failurePolicy", R"({"maxRestarts":100,"restartStrategy":"Recreate"})"},
                 {"startupPolicy", JsonOf({{"startupPolicyOrder", plan().ordered ? "InOrder" : "AnyOrder"}})},
                 {"replicatedJobs", JsonList(specs)}}),
        JsonMap({{"restarts", restarts_},
                 {"restartsCountTowardsMax", restarts_},
                 {"replicatedJobsStatus", JsonList(statuses)},
                 {"terminalState", Quoted(Done() ? "Completed" : "")},
                 {"conditions", conditions_.Json()}}));
  }

  Meta meta_;
  std::deque<Role> roles_;
  std::vector<std::pair<Meta, std::vector<PodRecord*>>> old_jobs_;
  std::optional<Workload> workload_;
  std::string run_ = plan().name;
  int restarts_ = 0;
  Duration resumes_at_{};
  Conditions conditions_;
};

}  // namespace

std::unique_ptr<Model> MakeJobSet(Cluster& cluster, const JobPlan& plan) {
  return std::make_unique<JobSetModel>(cluster, plan);
}

}  // namespace muster::test::jobs
