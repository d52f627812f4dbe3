#include "bench/replay/teams.h"

#include <array>
#include <iostream>

#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

#include "base/text.h"
#include "bench/replay/contestants.h"
#include "bench/replay/helios.h"

namespace muster::replay {
namespace {

struct Team {
  std::string_view name;
  int nodes = 0;
};

// The trace's header gives these sizes.
constexpr std::array kTeams{Team{"vcvGl", 20}, Team{"vcvlY", 2}};

// `terms` is a queue's further fields, with $0 for its GPUs.
Contestant WithQueues(const std::string& name, const std::string& args, const std::string& terms) {
  std::string queues;
  for (const Team& team : kTeams)
    queues += Cat("{name: ", team.name, absl::StrReplaceAll(terms, {{"$0", Cat(8 * team.nodes)}}), "}, ");
  return {name, Cat("pluginConfig: [{name: Queues, args: {", args, "queues: [", queues, "]}}]")};
}

absl::StatusOr<std::vector<sim::JobOutcome>> RunApart(const Contestant& contestant,
                                                      std::span<const sim::TraceJob> jobs) {
  std::vector<sim::JobOutcome> outcomes(jobs.size());
  for (const Team& team : kTeams) {
    std::vector<sim::TraceJob> own;
    std::ranges::copy_if(jobs, std::back_inserter(own),
                         [&](const sim::TraceJob& job) { return job.queue == team.name; });
    const absl::StatusOr<std::vector<sim::JobOutcome>> ran = Run(contestant, own, ClusterOf(team.nodes));
    if (!ran.ok()) return ran.status();
    for (size_t job = 0, next = 0; job < jobs.size(); ++job) {
      if (jobs[job].queue == team.name) outcomes[job] = (*ran)[next++];
    }
  }
  return outcomes;
}

// NOLINTBEGIN(modernize-use-std-format): g++ 12 has no std::format.
void PrintTeams(const std::string& name, const sim::Figures& figures, const sim::Figures* apart) {
  const auto judged = [&](bool meets) { return meets ? "; meets the target" : "; MISSES the target"; };
  std::cout << absl::StrFormat("\n%s\n  GPUs allocated %.1f%%%s\n", name, 100 * figures.allocation,
                               apart != nullptr ? judged(figures.allocation > apart->allocation) : "");
  for (const auto& [team, each] : figures.by_queue) {
    std::cout << absl::StrFormat(
        "  %s: %d unfinished, %d evictions lose %.0f of %.0f GPU hours, mean hours to the last start %.3f, "
        "to the first %.3f%s\n",
        team, each.unfinished, each.evictions, each.gpu_hours_lost, each.gpu_hours + each.gpu_hours_lost,
        sim::HoursIn(each.mean_delay), sim::HoursIn(each.waits.mean),
        apart != nullptr ? judged(each.waits.mean <= apart->by_queue.at(team).waits.mean) : "");
  }
}
// NOLINTEND(modernize-use-std-format)

absl::Status CompareSharing(std::span<const sim::TraceJob> jobs) {
  const sim::TraceCluster all = ClusterOf(kTeams[0].nodes + kTeams[1].nodes);
  const Contestant alone = WithQueues("own pools", "", "");
  absl::StatusOr<std::vector<sim::JobOutcome>> outcomes = RunApart(alone, jobs);
  if (!outcomes.ok()) return outcomes.status();
  const sim::Figures apart = sim::FiguresOf(jobs, all, *outcomes);
  PrintTeams(alone.name, apart, nullptr);
  const std::string guarantee = ", guarantee: {gpu: $0}";
  for (const bool reclaims : {true, false}) {
    const Contestant contestant =
        reclaims ? WithQueues("shared", "", guarantee)
                 : WithQueues("shared, with no reclaim", "reclaim: {muster: Never}, ", guarantee);
    outcomes = Run(contestant, jobs, all);
    if (!outcomes.ok()) return outcomes.status();
    PrintTeams(contestant.name, sim::FiguresOf(jobs, all, *outcomes), reclaims ? &apart : nullptr);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReplayTeams(const std::string& path) {
  const absl::StatusOr<std::vector<sim::TraceJob>> jobs = ReadHelios(path);
  if (!jobs.ok()) return jobs.status();
  std::vector<sim::TraceJob> without_users = *jobs;
  for (sim::TraceJob& job : without_users) job.user.clear();
  std::cout << "\nEach team's jobs in the order of their arrival\n";
  if (absl::Status compared = CompareSharing(without_users); !compared.ok()) return compared;
  std::cout << "\nEach team's users take turns\n";
  return CompareSharing(*jobs);
}

}  // namespace muster::replay
