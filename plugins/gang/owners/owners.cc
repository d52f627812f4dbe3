#include "plugins/gang/owners/owners.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "framework/plugin/planning.h"
#include "framework/victims/protections.h"
#include "plugins/gang/dialects/well_known_keys.h"
#include "plugins/gang/owners/readers.h"

namespace muster::gang {

Owners::Owners(PluginHost& host) : index_(host) {
  const auto own = [this](std::unique_ptr<OwnerReader> reader) {
    return others_.emplace_back(std::move(reader)).get();
  };
  of_jobs_ = {own(ReadLeaderWorkerSets(index_, admission_, stateful_sets_)), &job_sets_,
              own(ReadMpiJobs(index_, admission_)), own(ReadSparkApplications(index_, admission_)),
              own(ReadVolcanoJobs(index_, admission_))};
  of_parts_ = {&jobs_, own(ReadDeployments(index_)), &stateful_sets_, &kueue_jobs_};
  // The index tries kinds in the order in which they are watched, so the common ones go first.
  operator_jobs_.emplace(index_);
  host.shared().Get<PlanSlot>(host).deadline_of_owners = [this](const Pod& pod) {
    std::optional<int64_t> deadline;
    const std::array<const OwnerObject*, 2> owners{jobs_.watch().Find(pod.ns, pod.controller),
                                                   workloads_.Of(pod)};
    for (const OwnerObject* owner : owners) {
      if (owner != nullptr && owner->deadline)
        deadline = std::min(*owner->deadline, deadline.value_or(INT64_MAX));
    }
    return deadline;
  };
  auto& protections = host.shared().Get<Protections>(host);
  protections.has_known_controller = [this](const Pod& pod) {
    std::string id;
    const OwnerReader* reader = ReaderOf(pod, id);
    return (reader != nullptr && reader != &kueue_jobs_) || !jobs_.RunOf(pod).empty();
  };
  protections.why_not_replaced = [this](std::span<const PodPtr> pods) -> std::string {
    const auto is_ending = [&](const PodPtr& pod) {
      const Job* job = jobs_.watch().Find(pod->ns, pod->controller);
      return index_.IsAnyOwnerDeleted(*pod) ||
             (job != nullptr && (job->suspended || job->failed || job->complete));
    };
    // Outside a pod group, Kueue gives each pod a Workload of its own, so the replacement would lose the
    // quota.
    const auto is_own_workload = [](const PodPtr& pod) {
      return pod->labels.Find(Keys().kueue_managed) != nullptr && KueueGroupOf(*pod).empty();
    };
    if (std::ranges::any_of(pods, is_own_workload)) return "its replacement would queue anew in Kueue";
    return std::ranges::any_of(pods, is_ending) ? "its job is ending" : WhyNotReplaced(pods, false);
  };
}

const OwnerReader* Owners::ReaderOf(const Pod& pod, std::string& id) const {
  const auto knows = [&](const OwnerReader* reader) {
    id = reader->RunOf(pod);
    return !id.empty();
  };
  if (const auto found = std::ranges::find_if(of_jobs_, knows); found != of_jobs_.end()) return *found;
  if (kueue_jobs_.Outranks(pod) && knows(&kueue_jobs_)) return &kueue_jobs_;
  if (const auto found = std::ranges::find_if(of_parts_, knows); found != of_parts_.end()) return *found;
  if (pod.controller) id = pod.controller->uid.text();
  return nullptr;
}

std::string Owners::RunOf(const Pod& pod) const {
  std::string id;
  ReaderOf(pod, id);
  return id;
}

std::vector<Run> Owners::Read(const RunContext& context) const {
  std::vector<Run> runs;
  std::vector<const OwnerReader*> readers;
  absl::flat_hash_map<std::string, size_t> positions;
  std::string id;
  for (const MemberId member : context.gang.root.members) {
    const OwnerReader* reader = ReaderOf(context.pod(member), id);
    const size_t position = !runs.empty() && runs.back().id == id
                                ? runs.size() - 1
                                : positions.try_emplace(id, runs.size()).first->second;
    if (position == runs.size()) {
      runs.push_back({.id = id, .owner = context.pod(member).controller});
      readers.push_back(reader);
    }
    runs[position].members.push_back(member);
  }
  for (size_t i = 0; i < runs.size(); ++i) {
    Run& run = runs[i];
    if (readers[i] != nullptr) readers[i]->Read(context, run);
    if (run.knowledge != Run::Knowledge::kNone || !run.superseded.empty()) continue;
    // Kueue's Workload stands in for an owner that cannot be read.
    const Pod& any = context.pod(run.members.front());
    if (runs.size() == 1 && run.outage.empty() && readers[i] != &kueue_jobs_ &&
        !kueue_jobs_.RunOf(any).empty() && run.staged != Run::Staged::kYes)
      kueue_jobs_.Read(context, run);
    if (ValueOf(any.annotations, Keys().kueue_fast_admission) == "true") run.staged = Run::Staged::kYes;
  }
  return runs;
}

bool Owners::IsRollingOut(const Gang& gang) const {
  const WellKnownKeys& keys = Keys();
  absl::flat_hash_map<std::string, Symbol> revisions;
  return std::ranges::any_of(gang.members, [&](const Member& member) {
    const Pod& pod = *member.pod;
    const std::string& set = ValueOf(pod.labels, keys.lws_name);
    const Symbol* revision = pod.labels.Find(set.empty() ? keys.template_hash : keys.lws_revision);
    if (revision == nullptr) revision = pod.labels.Find(keys.stateful_revision);
    return revision != nullptr && !pod.expected &&
           revisions.try_emplace(set.empty() ? RunOf(pod) : set, *revision).first->second != *revision;
  });
}

std::string Owners::WhyKeep(const Gang& gang, std::span<const PodPtr> victims) const {
  if (IsRollingOut(gang)) return std::string(kInRollout);
  for (const PodPtr& pod : victims) {
    const Job* job = jobs_.watch().Find(pod->ns, pod->controller);
    if (job != nullptr && job->size.completions > job->size.parallelism)
      return Cat("Job ", Quoted(job->name), " runs its pods in turns, and can still finish");
  }
  return WhyNotReplaced(victims, true);
}

std::string Owners::WhyNotReplaced(std::span<const PodPtr> victims, bool may_restart_others) const {
  std::map<std::string, std::vector<const Pod*>> by_job;
  for (const PodPtr& pod : victims) {
    std::string id;
    const OwnerReader* reader = ReaderOf(*pod, id);
    if (std::string why = reader != nullptr ? reader->WhyKeep(*pod) : ""; !why.empty()) return why;
    if (std::string job = jobs_.RunOf(*pod); !job.empty()) by_job[std::move(job)].push_back(pod.get());
  }
  const OwnerWatch<Job>& jobs = jobs_.watch();
  if (!by_job.empty() && !jobs.unavailable().empty())
    return Cat("its Job cannot be read: ", jobs.unavailable());
  for (const auto& [uid, pods] : by_job) {
    const Job* job = jobs.Find(pods.front()->ns, pods.front()->controller);
    if (job == nullptr) continue;
    const std::string title = Cat("Job ", Quoted(job->name));
    if (!job->size.completions && job->done > 0) return Cat(title, " replaces no pod, as one has succeeded");
    const std::string remedy = Jobs::WhyItWouldFail(*job, pods);
    if (remedy.empty()) continue;
    const std::string run = job_sets_.RunOf(*pods.front());
    const auto is_in_run = [&](const PodPtr& pod) { return job_sets_.RunOf(*pod) == run; };
    if (job_sets_.WouldRestart(*pods.front()) &&
        (may_restart_others || std::ranges::count_if(victims, is_in_run) >= job_sets_.SizeOf(*pods.front())))
      continue;
    return Cat("that would make ", title, " fail; to allow it, give the Job ", remedy,
               !run.empty() ? ", or its JobSet a higher failurePolicy.maxRestarts" : "");
  }
  return "";
}

}  // namespace muster::gang
