#include "cmd/scheduler/subcommands/simulate/placement_run.h"

#include <map>
#include <set>

#include "base/natural_order.h"
#include "base/text.h"
#include "explain/unit_copy.h"
#include "proto/kinds/disruption.pb.h"
#include "proto/pod.pb.h"
#include "sim/input/claims.h"

namespace muster {
namespace {

constexpr Duration kRound = std::chrono::seconds(30);
constexpr int kRounds = 12;

// Intercepts the scheduler's requests. A bind is recorded but never stored, so each pod keeps its devices and
// volumes through its hold, and no driver or provisioner has to be waited for.
class BindRecorder {
 public:
  explicit BindRecorder(sim::FakeApiServer& server) : server_(server) {
    server.SetFaults([this](const ApiRequest& request) { return See(request); });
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
};

std::string WhyItWaits(const Pod& pod, const v1::Gang& unit) {
  if (pod.spec.gates.empty() && !pod.scheduled.message.empty()) return pod.scheduled.message.text();
  if (unit.state() == v1::Gang::GATED || pod.spec.gates.empty())
    return unit.message().empty() ? "it was not scheduled in time" : unit.message();
  return Cat("waiting for scheduling gates: ", pod.spec.gates[0].text());
}

// Returns the pods that wait before anything is decided, grouped by their job's key.
std::map<std::string, std::vector<PodPtr>> WaitingJobs(const SchedulerView& view) {
  std::map<std::string, std::vector<PodPtr>> jobs;
  view.units.ForEach([&](const QueuedUnit& queued) {
    for (const auto& [name, member] : queued.members) {
      const Pod& pod = *member.pod;
      if (member.profile == nullptr || pod.bound() || pod.stand_in) continue;
      jobs[queued.is_gang || !pod.controller ? queued.unit.key
                                             : Cat("controller/", pod.controller->uid.text())]
          .push_back(member.pod);
    }
  });
  return jobs;
}

PlacementRun::Job OutcomeOf(std::vector<PodPtr> pods, const SchedulerView& view,
                            const BindRecorder& recorder) {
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
      ++placed;
      continue;
    }
    outcome.reason = pod ? WhyItWaits(*pod, unit) : "it was placed, and then evicted";
    if (!first_waiting) first_waiting = unit;
    if (first_waiting->message().empty()) first_waiting->set_message(outcome.reason);
  }
  job.summary = first_waiting.value_or(unit);
  if (summarized != nullptr && summarized->is_gang) return job;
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

}  // namespace

PlacementRun PlaceWaitingPods(Sandbox& sandbox) {
  std::map<std::string, std::vector<PodPtr>> waiting = WaitingJobs(sandbox.View());
  BindRecorder recorder(sandbox.server);
  sandbox.scheduler.StartScheduling();
  for (int round = 0; round < kRounds; ++round) {
    sandbox.loop.Advance(kRound);
    std::set<std::string> gone;
    for (const auto& [uid, pod] : recorder.evicted) gone.insert(uid);
    if (!gone.empty()) sim::ReleaseDeviceClaims(gone, sandbox.server.store());
  }

  const SchedulerView view = sandbox.View();
  PlacementRun run{.overview = explain::TakeOverview(view)};
  std::multimap<std::pair<std::string, std::string>, PlacementRun::Job> by_name;
  for (auto& [key, pods] : waiting) {
    PlacementRun::Job job = OutcomeOf(std::move(pods), view, recorder);
    std::pair name(job.summary.namespace_(), job.summary.name());
    by_name.emplace(std::move(name), std::move(job));
  }
  for (auto& [name, job] : by_name) run.jobs.push_back(std::move(job));
  for (const auto& [uid, pod] : recorder.evicted) run.evicted.push_back(pod);
  std::ranges::sort(run.evicted, {},
                    [](const PlacementRun::PodOutcome& pod) { return std::tie(pod.ns, pod.name); });
  return run;
}

}  // namespace muster
