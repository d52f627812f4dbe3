#include <algorithm>
#include <map>

#include "base/text.h"
#include "framework/model/from_wire.h"
#include "plugins/gang/dialects/well_known_keys.h"
#include "plugins/gang/owners/owners.h"
#include "plugins/gang/owners/placeholder_pod.h"
#include "proto/kinds/kinds.h"
#include "proto/kinds/owners.pb.h"

namespace muster::gang {
namespace {

struct ReplicatedJob {
  std::string name;
  int64_t jobs = 0;
  int64_t first_global_index = 0;
  int64_t pods_per_job = 0;
  // Its Jobs are created only after others are ready or complete.
  bool waits = false;
  std::vector<std::string> after_completion_of;
  Pod pod;
};

struct JobSet : OwnerIdentity {
  std::vector<ReplicatedJob> roles;
};

JobSet JobSetFromWire(const k8s::JobSet& wire) {
  const WellKnownKeys& keys = Keys();
  const Labels annotations = LabelsFromWire(wire.metadata().annotations());
  const bool in_order = wire.spec().startup_policy().startup_policy_order() == "InOrder";
  JobSet set{OwnerIdentity::Of(wire, wire.spec().SerializeAsString())};
  int64_t jobs_before = 0;
  for (const k8s::JobSet::ReplicatedJob& each : wire.spec().replicated_jobs()) {
    const k8s::JobSpec& job = each.template_().spec();
    ReplicatedJob role{.name = each.name(),
                       .jobs = std::clamp<int64_t>(each.replicas(), 0, kLargestGang),
                       .first_global_index = jobs_before,
                       .pods_per_job = job.has_completions() ? std::min(job.parallelism(), job.completions())
                                                             : job.parallelism(),
                       .waits = !each.depends_on().empty() || (in_order && !set.roles.empty()),
                       .pod = PodFromTemplate(job.template_(), wire.metadata().namespace_())};
    for (const k8s::JobSet::Dependency& dependency : each.depends_on()) {
      if (dependency.status() == "Complete") role.after_completion_of.push_back(dependency.name());
    }
    for (const Labels& from : {annotations, LabelsFromWire(each.template_().metadata().annotations())})
      CopyKeys(from, role.pod.annotations, {keys.job_exclusive, keys.job_by_node_selector});
    SetValue(role.pod.labels, keys.job_set_role, role.name);
    jobs_before += role.jobs;
    if (role.jobs > 0 && role.pods_per_job > 0) set.roles.push_back(std::move(role));
  }
  return set;
}

// Returns the topology label of which the pod's Job takes a whole domain, if any. JobSet's webhook then
// refuses the Job's other pods until the first is bound.
Symbol ExclusiveLevelOf(const Pod& pod) {
  if (pod.annotations.Find(Keys().job_by_node_selector) != nullptr) return {};
  return Symbol(ValueOf(pod.annotations, Keys().job_exclusive));
}

void TakeDomain(Pod& pod, const Symbol& level, bool is_first) {
  const WellKnownKeys& keys = Keys();
  KeepWith(pod, keys.job_key, std::string(ValueOf(pod.labels, keys.job_key)), level);
  if (!is_first) return;
  PodAffinityTerm& rule = KeepOthersOut(pod, keys.job_key, level);
  rule.namespace_selector.emplace();
  if (const Symbol* priority = pod.labels.Find(keys.job_set_priority))
    rule.selector->requirements.push_back(Requirement::Make(keys.job_set_priority, "In", {*priority}));
}

// Lists the missing pods of one JobSet's Jobs, as far as they belong to the gang.
class JobSetListing {
 public:
  JobSetListing(const JobSet& set, ExpectedPods& expected) : expected_(expected) {
    for (const Member& member : expected.parsed().gang.members) {
      if (member.state == Member::State::kReady || member.state == Member::State::kPlaced)
        room_by_role_[ValueOf(member.pod->labels, keys_.job_set_role)].push_back(
            member.pod->spec.requests.amounts);
    }
    for (const ReplicatedJob& role : set.roles) AddRole(role);
  }

  void List() {
    for (const Part& part : parts_) {
      if (part.whole && expected_.Wants(staged_, part.comes_later())) {
        for (int64_t job = 0; job < part.role->jobs && !expected_.full(); ++job) ListJob(part, job);
      } else {
        for (const auto& [job, pods] : part.pods_by_job) {
          if (!part.whole || (job >= 0 && job < part.role->jobs)) ListJob(part, job);
        }
      }
    }
  }

 private:
  // The gang's members from one replicated Job.
  struct Part {
    bool comes_later() const { return role->waits && pods_by_job.empty(); }

    const ReplicatedJob* role = nullptr;
    Pod model;  // The template for a Job that has no pod yet.
    // All its Jobs belong to the gang, and not only those that have a pod in it.
    bool whole = false;
    std::map<int64_t, std::vector<const Pod*>> pods_by_job;
  };

  void AddRole(const ReplicatedJob& role) {
    const std::vector<const Pod*> pods = expected_.PresentWith(keys_.job_set_role, role.name);
    Part part{.role = &role, .model = pods.empty() ? role.pod : PlaceholderFrom(*pods.front())};
    part.model.controller.reset();
    CopyKeys(expected_.sample().labels, part.model.labels,
             {keys_.job_set_name, keys_.job_set_uid, keys_.job_set_attempt, keys_.job_set_priority});
    part.whole = expected_.Joins(part.model);
    if (!part.whole && pods.empty()) return;
    for (const Pod* pod : pods)
      part.pods_by_job[IntValueOf(pod->labels, keys_.job_index).value_or(0)].push_back(pod);
    staged_ = staged_ || (role.waits && !parts_.empty()) || !ExclusiveLevelOf(part.model).empty();
    parts_.push_back(std::move(part));
  }

  void ListJob(const Part& part, int64_t job) {
    const ReplicatedJob& role = *part.role;
    const Symbol level = ExclusiveLevelOf(part.model);
    const auto found = part.pods_by_job.find(job);
    const std::vector<const Pod*> pods =
        found == part.pods_by_job.end() ? std::vector<const Pod*>() : found->second;
    if (!expected_.Wants(staged_, part.comes_later() || (!level.empty() && !pods.empty()))) return;

    Pod model = pods.empty() ? part.model : PlaceholderFrom(*pods.front());
    if (pods.empty()) {
      SetValue(model.labels, keys_.job_key,
               Cat(ValueOf(model.labels, keys_.job_set_name), "-", role.name, "-", job));
      SetValue(model.labels, keys_.job_index, Cat(job));
      SetValue(model.labels, keys_.job_global_index, Cat(role.first_global_index + job));
    }
    ForEachFreeIndex(pods, keys_.completion_index, 0, role.pods_per_job, [&](int64_t index) {
      Pod pod = model;
      SetValue(pod.labels, keys_.completion_index, Cat(index));
      if (!level.empty()) TakeDomain(pod, level, index == 0);
      room_by_role_[role.name].push_back(pod.spec.requests.amounts);
      InheritRoom(role, pod);
      expected_.Add(Cat(role.name, "-", job, "-", index), std::move(pod));
      return !expected_.full();
    });
  }

  // A pod that runs after another completes can reuse that pod's room, so it requests only the excess.
  void InheritRoom(const ReplicatedJob& role, Pod& pod) {
    for (const std::string& earlier : role.after_completion_of) {
      std::vector<ResourceList>& room = room_by_role_[earlier];
      if (room.empty()) continue;
      ResourceList amounts = pod.spec.requests.amounts;
      for (ResourceAmount& each : amounts) each.amount -= AmountOf(room.back(), each.name);
      SetRequests(pod, std::move(amounts));
      room.pop_back();
      return;
    }
  }

  const WellKnownKeys& keys_ = Keys();
  ExpectedPods& expected_;
  std::vector<Part> parts_;
  bool staged_ = false;
  std::map<std::string, std::vector<ResourceList>> room_by_role_;
};

class JobSets final : public Owner {
 public:
  JobSets(PluginHost& host, const OwnerChanged& changed)
      : sets_(host, {&kJobSets}, JobSetFromWire, changed) {}

  std::string NameFor(const Pod& pod) const override { return ValueOf(pod.labels, Keys().job_set_name); }

  Answer Predict(const std::string& name, ExpectedPods& expected) const override {
    const Pod& sample = expected.sample();
    if (const JobSet* set = sets_.Find(sample.ns, name)) {
      JobSetListing(*set, expected).List();
      return Answer::kListed;
    }
    Pod of_another_job = PlaceholderFrom(sample);
    of_another_job.controller.reset();
    if (expected.Joins(of_another_job)) return WithoutObject(sets_.unavailable(), expected);
    return ExclusiveLevelOf(sample).empty() ? Answer::kNothing : Answer::kStaged;
  }

 private:
  OwnerWatch<JobSet> sets_;
};

}  // namespace

std::unique_ptr<Owner> WatchJobSets(PluginHost& host, const OwnerChanged& changed) {
  return std::make_unique<JobSets>(host, changed);
}

}  // namespace muster::gang
