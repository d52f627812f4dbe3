#include "tests/simulation/jobs/simulation.h"

#include <algorithm>
#include <map>
#include <memory>

#include "proto/kinds/disruption.pb.h"
#include "tests/simulation/jobs/scheduler_process.h"
#include "tests/support/world.h"

namespace muster::test::jobs {
namespace {

// This outlasts every planned pause, but not the five minutes after which Muster retries any pod.
constexpr Duration kStall = std::chrono::seconds(200);
constexpr Duration kLastMoment = std::chrono::hours(2);
constexpr Duration kDowntime = std::chrono::seconds(2);
constexpr int kMaxStepsAtOnce = 100'000;

const SchedulerConfig& ConfigWith(const std::string& plugins, bool releases) {
  static std::map<std::string, SchedulerConfig> configs;
  // A reservation keeps a job from room that is free, which the oracle would take for a hang.
  const std::string profile =
      Cat("plugins: ", plugins, "\npluginConfig:\n- name: GangScheduling\n",
          "  args: {reserveAfter: 0s, releaseTimeout: ", releases ? "40s" : "0s", "}");
  if (!configs.contains(profile)) configs.emplace(profile, ProfileWith(profile).value());
  return configs.at(profile);
}

std::string CommitOf(const k8s::Binding& binding) {
  for (const k8s::StringEntry& entry : binding.metadata().annotations()) {
    if (entry.key() == "muster.sched/commit") return entry.value();
  }
  return Cat("none, for ", binding.metadata().uid());
}

class JobsSimulation {
 public:
  JobsSimulation(unsigned seed, std::ostream* trace, const Sabotage& sabotage)
      : sabotage_(sabotage), dice_(seed), plan_(DrawPlan(dice_)), cluster_(plan_, trace) {
    cluster_.on_change = [this](const PodRecord& pod) { OnPodChange(pod); };
    for (const JobPlan& job : plan_.jobs) {
      jobs_[&job].events_left = static_cast<int>(job.events.size());
      cluster_.After(job.arrives, [this, &job] { Arrive(job); });
      for (const LifeEvent& event : job.events)
        cluster_.After(event.at, [this, &job, &event] { Apply(job, event); });
    }
    for (const RestartPlan& restart : plan_.restarts) {
      cluster_.After(restart.at, [this, &restart] {
        if (process_) process_->Doom(restart);
      });
    }
    StartScheduler();
  }

  Outcome Run() {
    for (WorkUntilIdle(); !oracle_.finding() && !Unfinished().empty(); WorkUntilIdle()) {
      if (cluster_.now() > kLastMoment)
        oracle_.Fail(kHangs, *Unfinished().front(), "its pods come and go for ever");
      if (cluster_.now() >= last_change_ + kStall) {
        const JobPlan* job = oracle_.OnStall(Unfinished());
        if (oracle_.finding()) break;
        cluster_.Note("EVENT ", job->name, " has no room, and is given up");
        ++outcome_.given_up;
        End(*job, true);
        last_change_ = cluster_.now();
      }
      Duration next = std::min(last_change_ + kStall, cluster_.NextAction().value_or(Duration::max()));
      if (process_) next = std::min(next, process_->NextAction().value_or(next));
      cluster_.AdvanceTo(next);
    }
    outcome_.finding = oracle_.finding();
    outcome_.starts_checked = oracle_.starts_checked();
    return outcome_;
  }

 private:
  struct JobState {
    std::unique_ptr<Model> model;
    int events_left = 0;
    // Counts the passes of its controller, to tell whether a service has stayed as it was.
    int passes = 0;
    bool ended = false;
  };

  void StartScheduler() {
    process_ =
        std::make_unique<SchedulerProcess>(ConfigWith(sabotage_.plugins, plan_.releases), cluster_, dice_,
                                           [this](const ApiRequest& request) { OnSend(request); });
  }

  void WorkUntilIdle() {
    for (int steps = 0; !oracle_.finding() && (cluster_.Step() || (process_ && process_->Step())); ++steps) {
      if (steps == kMaxStepsAtOnce)
        oracle_.Fail(kHangs, plan_.jobs.front(), "the scheduler never comes to rest");
      if (!process_ || !process_->dead()) continue;
      cluster_.Note("EVENT Muster crashes");
      process_.reset();
      oracle_.OnCrash();
      if (!sabotage_.stays_down) cluster_.After(kDowntime, [this] { StartScheduler(); });
    }
  }

  void OnSend(const ApiRequest& request) {
    const PodRecord* pod = request.type == &kPods ? cluster_.Find(request.name) : nullptr;
    if (pod == nullptr || pod->job == nullptr) return;
    if (request.subresource == "binding") {
      const auto& binding = dynamic_cast<const k8s::Binding&>(*request.body);
      if (binding.metadata().uid() != pod->meta.uid) return;
      cluster_.Note("MUSTER binds ", request.name, " to ", binding.target().name(), " in commit ",
                    CommitOf(binding));
      oracle_.OnBindSent(*pod, CommitOf(binding));
    } else if (request.verb == Verb::kDelete) {
      const auto* options = dynamic_cast<const k8s::DeleteOptions*>(request.body.get());
      if (options == nullptr || options->preconditions().uid() == pod->meta.uid)
        oracle_.OnDeleteSent(*pod, *jobs_[pod->job].model);
    }
    if (sabotage_.deletes && request.subresource == "binding") {
      cluster_.After(std::chrono::seconds(10),
                     [this, pod] { oracle_.OnDeleteSent(*pod, *jobs_[pod->job].model); });
    }
  }

  void OnPodChange(const PodRecord& pod) {
    last_change_ = cluster_.now();
    if (pod.job == nullptr) return;
    oracle_.OnPodChange(pod);
    jobs_[pod.job].model->Wake();
  }

  void Arrive(const JobPlan& job) {
    cluster_.Note("EVENT ", job.name, " arrives");
    jobs_[&job].model = MakeModel(cluster_, job);
    jobs_[&job].model->Start([this, &job] { AfterPass(job); });
  }

  void Apply(const JobPlan& job, const LifeEvent& event) {
    JobState& state = jobs_[&job];
    --state.events_left;
    if (state.ended) return;
    cluster_.Note("EVENT ", job.name, ": ", NameOf(event.type),
                  event.type == LifeEvent::Type::kResize ? Cat(" to ", event.number) : "");
    last_change_ = cluster_.now();
    oracle_.OnDisturbed(job);
    state.model->Suffer(event);
    if (event.type != LifeEvent::Type::kCrowdOut) return;
    cluster_.FillFreeRoom(std::chrono::seconds(70));
    for (const JobPlan& other : plan_.jobs) oracle_.OnDisturbed(other);
  }

  void AfterPass(const JobPlan& job) {
    JobState& state = jobs_[&job];
    oracle_.Observe(*state.model);
    ++state.passes;
    if (!state.model->Done()) return;
    if (!job.is_service()) {
      ++outcome_.finished;
      End(job, false);
    } else if (state.events_left == 0) {
      // A service must keep its replicas for a while. Then it leaves its room to the others.
      cluster_.After(job.work, [this, &job, &state, passes = state.passes] {
        if (state.passes != passes || state.ended) return;
        ++outcome_.finished;
        End(job, true);
      });
    }
  }

  void End(const JobPlan& job, bool deleted) {
    cluster_.Note("EVENT ", job.name, deleted ? " is deleted" : " has finished");
    jobs_[&job].ended = true;
    jobs_[&job].model->Stop();
    if (!deleted) return;
    cluster_.DeleteJob(job);
    oracle_.Observe(*jobs_[&job].model);
  }

  std::vector<const JobPlan*> Unfinished() const {
    std::vector<const JobPlan*> unfinished;
    for (const auto& [job, state] : jobs_) {
      if (!state.ended) unfinished.push_back(job);
    }
    return unfinished;
  }

  const Sabotage& sabotage_;
  Dice dice_;
  Plan plan_;
  Cluster cluster_;
  Oracle oracle_{cluster_};
  std::map<const JobPlan*, JobState> jobs_;
  std::unique_ptr<SchedulerProcess> process_;
  Duration last_change_{};
  Outcome outcome_;
};

}  // namespace

Outcome SimulateJobs(unsigned seed, std::ostream* trace, const Sabotage& sabotage) {
  if (trace != nullptr) *trace << "seed " << seed << ": ";
  return JobsSimulation(seed, trace, sabotage).Run();
}

}  // namespace muster::test::jobs
