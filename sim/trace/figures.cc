#include "sim/trace/figures.h"

#include <algorithm>
#include <set>

namespace muster::sim {
namespace {

double ShareOf(double part, double whole) { return whole > 0 ? part / whole : 0; }

void CountRacks(const TraceCluster& cluster, std::span<const JobOutcome> outcomes, Figures& figures) {
  std::map<std::vector<std::string>, size_t> hosts_by_rack;
  for (const TraceHost& host : cluster.hosts) ++hosts_by_rack[host.path];
  std::multiset<size_t, std::greater<>> sizes;
  for (const auto& [path, hosts] : hosts_by_rack) sizes.insert(hosts);

  double gangs = 0;
  double spanned = 0;
  double least = 0;
  for (const JobOutcome& outcome : outcomes) {
    for (const JobRun& run : outcome.runs) {
      if (run.hosts.size() < 2) continue;
      std::set<std::vector<std::string>> racks;
      for (const size_t host : run.hosts) racks.insert(cluster.hosts[host].path);
      ++gangs;
      spanned += static_cast<double>(racks.size());
      size_t held = 0;
      for (auto size = sizes.begin(); held < run.hosts.size() && size != sizes.end(); held += *size++)
        ++least;
    }
  }
  figures.racks_per_gang = ShareOf(spanned, gangs);
  figures.least_racks_per_gang = ShareOf(least, gangs);
}

void CountAllocation(std::span<const TraceJob> jobs, const TraceCluster& cluster,
                     std::span<const JobOutcome> outcomes, Figures& figures) {
  struct Level {
    int64_t gpus = 0;
    int64_t waiting = 0;
  };
  const Duration end = jobs.back().submitted;
  std::map<Duration, Level> changes{{end, {}}};
  for (size_t job = 0; job < jobs.size(); ++job) {
    // One that never ran is too large, or would have a queue last for ever.
    if (outcomes[job].runs.empty()) continue;
    Duration since = jobs[job].submitted;
    for (const JobRun& run : outcomes[job].runs) {
      ++changes[since].waiting;
      --changes[run.start].waiting;
      changes[run.start].gpus += jobs[job].gpus;
      changes[run.end].gpus -= jobs[job].gpus;
      since = run.end;
    }
  }
  Level level;
  Duration last{};
  double busy = 0;
  double busy_with_queue = 0;
  double with_queue = 0;
  for (const auto& [time, change] : changes) {
    if (time > end) break;
    const auto span = static_cast<double>((time - std::exchange(last, time)).count());
    const double used = span * static_cast<double>(level.gpus) /
                        static_cast<double>(cluster.gpus_per_host * std::ssize(cluster.hosts));
    busy += used;
    busy_with_queue += level.waiting > 0 ? used : 0;
    with_queue += level.waiting > 0 ? span : 0;
    level = {level.gpus + change.gpus, level.waiting + change.waiting};
  }
  figures.allocation = ShareOf(busy, static_cast<double>(end.count()));
  figures.allocation_while_jobs_wait = ShareOf(busy_with_queue, with_queue);
  figures.time_with_jobs_waiting = ShareOf(with_queue, static_cast<double>(end.count()));
}

Waits WaitsOf(std::vector<Duration>& waits) {
  std::ranges::sort(waits);
  const auto percentile = [&](size_t percent) { return waits[((waits.size() * percent) + 99) / 100 - 1]; };
  Duration mean{};
  for (const Duration wait : waits) mean += wait / std::ssize(waits);
  return {waits.size(), mean, percentile(50), percentile(99)};
}

}  // namespace

Figures FiguresOf(std::span<const TraceJob> jobs, const TraceCluster& cluster,
                  std::span<const JobOutcome> outcomes) {
  Figures figures;
  if (jobs.empty()) return figures;
  CountRacks(cluster, outcomes, figures);
  CountAllocation(jobs, cluster, outcomes, figures);
  std::map<int64_t, std::vector<Duration>> waits;
  for (size_t job = 0; job < jobs.size(); ++job) {
    const JobOutcome& outcome = outcomes[job];
    if (!outcome.runs.empty()) waits[jobs[job].gpus].push_back(outcome.runs[0].start - jobs[job].submitted);
    figures.evictions += outcome.runs.size() - (outcome.finished ? 1 : 0);
    figures.unfinished += outcome.finished ? 0 : 1;
  }
  for (auto& [gpus, of_size] : waits) figures.waits_by_gpus[gpus] = WaitsOf(of_size);
  return figures;
}

}  // namespace muster::sim
