#include "cmd/scheduler/subcommands/simulate/placement_run.h"

#include <map>
#include <set>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "base/natural_order.h"
#include "base/text.h"
#include "explain/unit_copy.h"
#include "proto/kinds/disruption.pb.h"
#include "proto/pod.pb.h"
#include "sim/input/claims.h"
#include "sim/input/ownership.h"

namespace muster {
namespace {

constexpr Duration kRound = std::chrono::seconds(30);
constexpr int kRounds = 12;
// A run goes on for this many rounds after a controller has last created a pod.
constexpr int kRoundsAfterRelease = 2;

// Intercepts the scheduler's requests. A bind is recorded but never stored, so each pod keeps its devices and
// volumes through its hold, and no driver or provisioner has to be waited for.
class BindRecorder {
 public:
  explicit BindRecorder(Sandbox& sandbox) : server_(sandbox.server), start_order_(sandbox.start_order) {
    server_.SetFaults([this](const ApiRequest& request) { return See(request); });
  }
  BindRecorder(const BindRecorder&) = delete;
  BindRecorder& operator=(const BindRecorder&) = delete;
  ~BindRecorder() { server_.SetFaults(nullptr); }

  // Both are keyed by pod UID.
  std::map<std::string, std::string> nodes;
  std::map<std::string, PlacementRun::PodOutcome> evicted;

 private:
  sim::Fault See(const ApiRequest& request) {
    if (const auto* binding = dynamic_cast<const k8s::Binding*>(request.body.get())) {
      nodes[binding->metadata().uid()] = binding->target().name();
      start_order_.OnPlaced(binding->metadata().uid(), binding->target().name());
    } else if (request.type != &kEvents) {
      const auto* move = dynamic_cast<const k8s::Eviction*>(request.body.get());
      if (move != nullptr ? move->delete_options().dry_run().empty()
                          : request.verb == Verb::kDelete && request.type == &kPods)
        NoteEviction(request, move != nullptr ? "moved to make room for a waiting job" : "");
      return {};
    }
    return {.reply = ApiReply{.code = 201}};
  }

  void NoteEviction(const ApiRequest& request, std::string reason) {
    const auto pod = server_.store().Get<k8s::Pod>(kPods, request.ns, request.name);
    if (!pod) return;
    const auto placed = nodes.extract(pod->metadata().uid());
    PlacementRun::PodOutcome& outcome = evicted[pod->metadata().uid()] = {
        request.ns, request.name, placed ? placed.mapped() : pod->spec().node_name(), std::move(reason)};
    for (const k8s::PodCondition& condition : pod->status().conditions()) {
      if (condition.type() == "DisruptionTarget") outcome.reason = condition.message();
    }
  }

  sim::FakeApiServer& server_;
  sim::StartOrder& start_order_;
};

std::string WhyItWaits(const Pod& pod, const v1::Gang& unit) {
  if (pod.spec.gates.empty() && !pod.scheduled.message.empty()) return pod.scheduled.message.text();
  if (unit.state() == v1::Gang::GATED || pod.spec.gates.empty())
    return unit.message().empty() ? "it was not scheduled in time" : unit.message();
  return Cat("waiting for scheduling gates: ", pod.spec.gates[0].text());
}

// Collects the pods that wait for the scheduler, by job. A recorded bind leaves a pod among them.
struct WaitingJobs {
  void AddNewPods(const SchedulerView& view);

  std::map<std::string, std::vector<PodPtr>> jobs;
  absl::flat_hash_set<std::string> uids;
};

void WaitingJobs::AddNewPods(const SchedulerView& view) {
  view.units.ForEach([&](const QueuedUnit& queued) {
    for (const auto& [name, member] : queued.members) {
      const Pod& pod = *member.pod;
      if (member.profile == nullptr || pod.bound() || pod.stand_in || !uids.insert(pod.uid).second) continue;
      jobs[queued.is_gang || !pod.controller ? queued.unit.key
                                             : Cat("controller/", pod.controller->uid.text())]
          .push_back(member.pod);
    }
  });
}

PlacementRun::Job OutcomeOf(std::vector<PodPtr> pods, const SchedulerView& view, const BindRecorder& recorder,
                            const sim::StartOrder& start_order) {
  std::ranges::sort(pods, NaturalLess, &Pod::name);
  PlacementRun::Job job;
  const QueuedUnit* summarized = nullptr;
  v1::Gang unit;
  std::optional<v1::Gang> first_waiting;
  int32_t placed = 0;
  for (const PodPtr& before : pods) {
    PlacementRun::PodOutcome& outcome =
        job.pods.emplace_back(PlacementRun::PodOutcome{before->ns.text(), before->name});
    const PodPtr pod = view.pods.Find(before->Key());
    const QueuedUnit* queued = pod ? view.units.FindUnitOf(*pod) : nullptr;
    const auto node = recorder.nodes.find(before->uid);
    if (queued != nullptr && (queued->is_gang || node == recorder.nodes.end()) &&
        std::exchange(summarized, queued) != queued)
      unit = explain::CopyOf(*queued, view).summary;
    if (node != recorder.nodes.end()) {
      outcome.node = node->second;
      outcome.completed = start_order.HasCompleted(before->uid);
      ++placed;
      continue;
    }
    outcome.reason = pod ? WhyItWaits(*pod, unit) : "it was placed, and then evicted";
    if (!first_waiting) first_waiting = unit;
    if (first_waiting->message().empty()) first_waiting->set_message(outcome.reason);
  }
  job.summary = first_waiting.value_or(unit);
  if (summarized != nullptr && summarized->is_gang) {
    const int32_t completed =
        explain::Count32(std::ranges::count(job.pods, true, &PlacementRun::PodOutcome::completed));
    job.summary.set_members(job.summary.members() + completed);
    job.summary.set_placed(job.summary.placed() + completed);
    return job;
  }
  const Pod& sample = *pods[0];
  job.summary.set_namespace_(sample.ns.text());
  job.summary.set_name(sample.controller ? sample.controller->name.text() : sample.name);
  job.summary.set_lone_pod(true);
  job.summary.set_members(explain::Count32(pods.size()));
  job.summary.set_placed(placed);
  if (job.summary.state() == v1::Gang::STATE_UNSPECIFIED)
    job.summary.set_state(first_waiting ? v1::Gang::WAITING : v1::Gang::PLACED);
  return job;
}

PlacementRun::Job& AddRow(const std::string& ns, const std::string& name, v1::Gang::State state,
                          const std::string& message, std::vector<PlacementRun::Job>& jobs) {
  v1::Gang& summary = jobs.emplace_back().summary;
  summary.set_namespace_(ns);
  summary.set_name(name);
  summary.set_lone_pod(true);
  summary.set_state(state);
  summary.set_message(message);
  return jobs.back();
}

void AddUnplaced(PlacementRun::PodOutcome pod, PlacementRun::Job& job) {
  job.summary.set_members(job.summary.members() + 1);
  job.pods.push_back(std::move(pod));
}

// A pod that was never created goes in the row of the pod that it waits for.
void AddAbsentPods(const sim::StartOrder& start_order, std::vector<PlacementRun::Job>& jobs) {
  const std::vector<sim::StartOrder::AbsentPod> absent = start_order.AbsentPods();
  if (absent.empty()) return;
  absl::flat_hash_map<std::pair<std::string, std::string>, size_t> rows;
  for (size_t i = 0; i < jobs.size(); ++i) {
    for (const PlacementRun::PodOutcome& pod : jobs[i].pods) rows[{pod.ns, pod.name}] = i;
  }
  for (const auto& [pod, awaited] : absent) {
    const k8s::ObjectMeta& meta = pod->metadata();
    const std::string reason = Cat("not created yet, as its controller waits for pod ", awaited);
    const auto [row, is_new] = rows.try_emplace({meta.namespace_(), awaited}, jobs.size());
    const size_t index = row->second;
    if (is_new) AddRow(meta.namespace_(), sim::ControllerOf(meta)->name(), v1::Gang::WAITING, reason, jobs);
    AddUnplaced({meta.namespace_(), meta.name(), "", reason}, jobs[index]);
    rows.try_emplace({meta.namespace_(), meta.name()}, index);
  }
}

void AddForeignPods(const sim::Omissions& omissions, std::vector<PlacementRun::Job>& jobs) {
  const sim::Omissions::ForeignPod* last = nullptr;
  for (const sim::Omissions::ForeignPod& pod : omissions.foreign) {
    const std::string reason = Cat("it names the scheduler ", Quoted(pod.scheduler),
                                   ", for which there is no profile; --all-schedulers places it");
    if (last == nullptr || last->ns != pod.ns || last->workload != pod.workload)
      AddRow(pod.ns, pod.workload, v1::Gang::OTHER_SCHEDULER, reason, jobs);
    AddUnplaced({pod.ns, pod.name, "", reason}, jobs.back());
    last = &pod;
  }
}

void Schedule(Sandbox& sandbox, const BindRecorder& recorder, WaitingJobs& waiting) {
  sim::StartOrder& start_order = sandbox.start_order;
  waiting.AddNewPods(sandbox.View());
  sandbox.scheduler.StartScheduling();
  int64_t released = start_order.released();
  for (int left = kRounds; left > 0; --left) {
    sandbox.loop.Advance(kRound);
    std::set<std::string> gone;
    for (const auto& [uid, pod] : recorder.evicted) gone.insert(uid);
    if (!gone.empty()) sim::ReleaseDeviceClaims(gone, sandbox.server.store());
    // The pods of a stage leave the scheduler's view when they complete.
    if (start_order.released() != released) waiting.AddNewPods(sandbox.View());
    start_order.CompleteStages();
    if (std::exchange(released, start_order.released()) == start_order.released()) continue;
    waiting.AddNewPods(sandbox.View());
    left = std::max(left, kRoundsAfterRelease + 1);
  }
}

}  // namespace

PlacementRun PlaceWaitingPods(Sandbox& sandbox) {
  BindRecorder recorder(sandbox);
  WaitingJobs waiting;
  Schedule(sandbox, recorder, waiting);

  const SchedulerView view = sandbox.View();
  PlacementRun run{.omissions = sandbox.omissions, .overview = explain::TakeOverview(view)};
  std::vector<PlacementRun::Job> jobs;
  jobs.reserve(waiting.jobs.size());
  for (auto& [key, pods] : waiting.jobs)
    jobs.push_back(OutcomeOf(std::move(pods), view, recorder, sandbox.start_order));
  AddForeignPods(sandbox.omissions, jobs);
  AddAbsentPods(sandbox.start_order, jobs);
  std::multimap<std::pair<std::string, std::string>, PlacementRun::Job*> by_name;
  for (PlacementRun::Job& job : jobs)
    by_name.emplace(std::pair(job.summary.namespace_(), job.summary.name()), &job);
  for (const auto& [name, job] : by_name) run.jobs.push_back(std::move(*job));
  for (const auto& [uid, pod] : recorder.evicted) run.evicted.push_back(pod);
  std::ranges::sort(run.evicted, {},
                    [](const PlacementRun::PodOutcome& pod) { return std::tie(pod.ns, pod.name); });
  return run;
}

}  // namespace muster
