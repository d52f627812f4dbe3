#include "tests/simulation/jobs/oracle.h"

#include <algorithm>
#include <ranges>

namespace muster::test::jobs {
namespace {

// All binds of a commit have left by then.
constexpr Duration kCommitTime = std::chrono::seconds(1);
// A controller has noticed a change to a pod and written its status by then.
constexpr Duration kStatusTime = std::chrono::milliseconds(500);

bool IsPreemption(const std::string& reason) { return reason == "PreemptionByScheduler"; }

}  // namespace

Oracle::Oracle(Cluster& cluster)
    : cluster_(cluster),
      blind_for_(cluster.plan().max_watch_delay + 3 * cluster.plan().max_request_delay + kStatusTime) {}

void Oracle::Fail(const char* invariant, const JobPlan& job, const std::string& text) {
  if (finding_) return;
  finding_ = {invariant, Cat(NameOf(job.kind), job.dialect == Dialect::kKueue ? " under Kueue" : ""),
              Cat(text, " (", NameOf(job.dialect), ")")};
  cluster_.Note("FINDING: ", invariant, ": ", text);
}

void Oracle::Observe(const Model& model) {
  for (auto& [name, demand] : model.Demands()) {
    Run& run = runs_[name];
    run.job = &model.plan();
    if (run.history.empty() || run.history.back().second != demand) {
      cluster_.Note("  run ", name, " has minimum ", demand.minimum, " and first stage ", demand.first_stage);
      run.history.emplace_back(cluster_.now(), std::move(demand));
    }
  }
  for (auto& [name, run] : runs_) {
    if (run.job != &model.plan()) continue;

    run.is_short = std::ranges::any_of(run.pods, &PodRecord::waits) &&
                   std::ranges::count_if(run.pods, &PodRecord::running) < run.history.back().second.minimum;
    const bool was_releasable = std::exchange(run.is_releasable, run.is_short && !CanFinish(run));
    if (was_releasable) run.last_releasable = cluster_.now();
  }
  if (const PodRecord* pod = model.fatal_loss(); pod != nullptr && judged_losses_.insert(pod).second &&
                                                 !pod->disruption.empty() && !IsPreemption(pod->disruption) &&
                                                 !IsRecent(disturbed_at_[&model.plan()]))
    Fail(kDeletes, model.plan(), Cat("deleting ", pod->meta.name, " made its Job or its index fail"));
}

void Oracle::OnPodChange(const PodRecord& pod) {
  for (const std::string& name : pod.runs) {
    Run& run = runs_[name];
    if (std::ranges::find(run.pods, &pod) == run.pods.end()) run.pods.push_back(&pod);
    run.has_succeeded |= pod.succeeded;
    // Collecting a failed pod frees no node.
    if (pod.node && !(pod.gone && pod.ended())) run.last_bind_or_use = cluster_.now();
    if (pod.gone && !pod.node) run.last_loss = cluster_.now();
  }
}

void Oracle::OnBindSent(const PodRecord& pod, const std::string& commit) {
  for (const std::string& name : pod.runs) {
    Run& run = runs_[name];
    const bool has_started = run.has_succeeded || IsRecent(run.last_bind_or_use) ||
                             std::ranges::any_of(run.pods, &PodRecord::takes_room);
    run.last_bind_or_use = cluster_.now();
    if (++run.commits[commit] > 1 || has_started) continue;
    cluster_.After(kCommitTime, [this, name, commit, at = cluster_.now(), room = RoomSeenBy(run)] {
      CheckStart(name, commit, at, room);
    });
  }
}

// Leaves out the pods that the scheduler may not have seen, may wait for, or may preempt.
Room Oracle::RoomSeenBy(const Run& run) const {
  const int priority = std::ranges::max(run.job->roles, {}, &RolePlan::priority).priority;
  Room room(cluster_.plan().nodes);
  for (const PodRecord& pod : cluster_.pods()) {
    if (pod.running() && pod.priority >= priority && !IsRecent(pod.bound_at))
      room.Take(pod.need(), pod.node.value_or(0));
  }
  return room;
}

void Oracle::CheckStart(const std::string& name, const std::string& commit, Duration at, const Room& room) {
  const Run& run = runs_[name];
  // A crash, or a member that was deleted meanwhile, may cut a commit short.
  if (crashed_at_ >= at || run.last_loss >= at - blind_for_) return;
  ++starts_checked_;
  const int bound = run.commits.at(commit);
  std::string fault;
  for (const auto& [since, demand] : std::views::reverse(run.history)) {
    if (bound >= demand.minimum) return;
    if (bound < demand.first_stage) {
      fault = Cat("it needs ", demand.first_stage);
    } else if (std::ranges::all_of(demand.stages,
                                   [&](const Stage& stage) { return Room(room).Fits(stage); })) {
      return;
    } else {
      fault = Cat("the whole of ", demand.minimum, " has no room");
    }
    if (since < at - blind_for_) break;
  }
  Fail(kStartsInPart, *run.job,
       Cat("run ", name, " starts at ", SecondsText(at), " with ", bound, " pods, but ", fault));
}

void Oracle::OnDeleteSent(const PodRecord& pod, const Model& model) {
  if (!pod.active()) return;
  const auto object = cluster_.server().store().Get<k8s::Pod>(kPods, "default", pod.meta.name);
  if (std::ranges::any_of(object->status().conditions(), IsPreemption, &k8s::PodCondition::reason)) {
    OnDisturbed(model.plan());
    return;
  }
  const auto was_short = [&](const std::string& name) {
    return runs_[name].is_releasable || IsRecent(runs_[name].last_releasable);
  };
  if (!cluster_.plan().releases) {
    Fail(kDeletes, model.plan(), Cat(pod.meta.name, " is deleted without releaseTimeout"));
  } else if (model.IsOldInRollout(pod) && !IsRecent(disturbed_at_[&model.plan()])) {
    Fail(kDeletes, model.plan(), Cat(pod.meta.name, " is an old pod of a rollout"));
  } else if (std::ranges::none_of(pod.runs, was_short)) {
    Fail(kDeletes, model.plan(), Cat(pod.meta.name, " is deleted, though its run lacks no pod"));
  }
  // A release makes the job short, too.
  std::optional<Duration>& disturbed = disturbed_at_[&model.plan()];
  disturbed = disturbed.value_or(Duration());
}

bool Oracle::HasRoom(const Run& run) const {
  Room room(cluster_.plan().nodes);
  for (const PodRecord& pod : cluster_.pods()) {
    if (pod.takes_room()) room.Take(pod.need(), pod.node.value_or(0));
  }
  std::vector<Stage> stages = run.history.back().second.stages;
  if (stages.empty()) stages.emplace_back();
  Stage& current = stages.front();
  for (const PodRecord* pod : run.pods) {
    if (const auto same = std::ranges::find(current, pod->need()); pod->active() && same != current.end())
      current.erase(same);
  }
  for (const PodRecord* pod : run.pods) {
    if (pod->waits()) current.push_back(pod->need());
  }
  return std::ranges::all_of(stages, [&](const Stage& stage) { return room.Fits(stage); });
}

// The pods of a Job that began together need none of those that follow them in a later wave.
bool Oracle::CanFinish(const Run& run) {
  const auto does_its_part = [](const PodRecord* pod) { return pod->running() || pod->succeeded; };
  return (run.job->kind == JobKind::kJob || run.job->kind == JobKind::kCronJob) &&
         std::ranges::count_if(run.pods, does_its_part) >= run.job->stated;
}

bool Oracle::IsPartlyBound(const Run& run) {
  return run.is_short && std::ranges::any_of(run.pods, &PodRecord::running);
}

const JobPlan* Oracle::OnStall(const std::vector<const JobPlan*>& unfinished) {
  std::set<const JobPlan*> partly_bound;
  for (const auto& [name, run] : runs_) {
    if (!IsPartlyBound(run)) continue;
    partly_bound.insert(run.job);
    if (!crashed_at_ && !disturbed_at_[run.job] && !run.has_succeeded && !HasRoom(run) &&
        std::ranges::all_of(unfinished, [&](const JobPlan* job) {
          return job == run.job || std::ranges::max(job->roles, {}, &RolePlan::priority).priority == 0;
        }))
      Fail(kHangs, *run.job, Cat("run ", name, " has started, and the room for the rest of it is taken"));
  }
  const JobPlan* occupant = nullptr;
  for (const PodRecord& pod : cluster_.pods()) {
    if (pod.running()) occupant = pod.job;
    // The room that seems free may be held for another job that is short.
    if (!pod.waits() || partly_bound.size() > partly_bound.count(pod.job)) continue;
    if (std::ranges::all_of(pod.runs, [&](const std::string& name) { return HasRoom(runs_[name]); }))
      Fail(kHangs, *pod.job, Cat(pod.meta.name, " has room, but waits: ", pod.message));
  }
  for (const JobPlan* job : unfinished) {
    const auto waits = [&](const PodRecord& pod) { return pod.job == job && pod.waits(); };
    if (std::ranges::none_of(cluster_.pods(), waits))
      Fail(kHangs, *job, Cat(job->name, " is unfinished, and none of its pods waits"));
  }
  if (occupant == nullptr) Fail(kHangs, *unfinished.front(), "jobs wait on an empty cluster");
  return partly_bound.empty() ? occupant : *partly_bound.begin();
}

}  // namespace muster::test::jobs
