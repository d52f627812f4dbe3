#include "bench/packing/fgd.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

namespace muster::packing {
namespace {

// FGD's measure counts the commonest shapes that make up this part of the pods.
constexpr double kPartOfPods = 0.95;

struct Host {
  const Machine* machine = nullptr;
  int64_t millicores = 0;
  int64_t mebibytes = 0;
  std::vector<int64_t> free;
};

// FGD ignores memory.
auto ShapeOf(const Task& task) { return std::tuple(task.millicores, task.gpus, task.share, task.models); }

using Shapes = std::vector<std::pair<double, const Task*>>;

Shapes CommonShapes(const Tasks& tasks) {
  std::map<decltype(ShapeOf(Task())), std::pair<double, const Task*>> counts;
  for (const Task& task : tasks) ++counts.try_emplace(ShapeOf(task), 0, &task).first->second.first;
  Shapes shapes;
  shapes.reserve(counts.size());
  for (const auto& [shape, counted] : counts) shapes.push_back(counted);
  std::ranges::sort(shapes, std::greater());
  double sum = 0;
  size_t kept = 0;
  while (sum < kPartOfPods * static_cast<double>(tasks.size())) sum += shapes[kept++].first;
  shapes.resize(kept);
  for (auto& [weight, task] : shapes) weight /= sum;
  return shapes;
}

bool HasGpusFor(const Host& host, const Task& task) {
  return std::ranges::count_if(host.free, [&](int64_t free) { return free >= task.share; }) >= task.gpus;
}

// In GPUs.
double Fragmentation(const Host& host, const Shapes& shapes) {
  double sum = 0;
  for (const auto& [weight, task] : shapes) {
    const bool fits = task->gpus > 0 && host.millicores >= task->millicores && HasGpusFor(host, *task) &&
                      task->MayRunOn(*host.machine);
    for (const int64_t free : host.free)
      sum += fits && free >= task->share ? 0 : weight * static_cast<double>(free);
  }
  return sum / kWholeGpu;
}

// The host with the task on it, and FGD's score for that; a negative score if the task does not fit.
struct Outcome {
  int score = -1;
  Host host;
};

Outcome BestOn(const Host& host, const Task& task, const Shapes& shapes) {
  Outcome best;
  if (host.millicores < task.millicores || host.mebibytes < task.mebibytes || !HasGpusFor(host, task) ||
      !task.MayRunOn(*host.machine))
    return best;
  const double before = Fragmentation(host, shapes);
  const bool has_choice = task.gpus == 1 && task.share < kWholeGpu;
  for (size_t first = 0; first < (has_choice ? host.free.size() : 1); ++first) {
    if (has_choice && host.free[first] < task.share) continue;
    Host after{host.machine, host.millicores - task.millicores, host.mebibytes - task.mebibytes, host.free};
    int64_t wanted = task.gpus;
    for (int64_t& free : std::span(after.free).subspan(first)) {
      if (free >= task.share && wanted-- > 0) free -= task.share;
    }
    const auto score = static_cast<int>(100 / (1 + std::exp(Fragmentation(after, shapes) - before)));
    if (score > best.score) best = {score, std::move(after)};
  }
  return best;
}

}  // namespace

int64_t AllocatedByFgd(std::span<const Machine> machines, const Tasks& arrivals, std::mt19937& random) {
  const Shapes shapes = CommonShapes(arrivals);
  std::vector<Host> hosts;
  std::vector<uint32_t> tie_breaks;
  for (const Machine& machine : machines) {
    hosts.push_back({&machine, machine.millicores, machine.mebibytes, std::vector(machine.gpus, kWholeGpu)});
    tie_breaks.push_back(static_cast<uint32_t>(random()));
  }
  // Each host remembers its scores until it changes.
  std::map<std::pair<decltype(ShapeOf(Task())), int64_t>, size_t> kinds;
  std::vector<std::vector<std::optional<int>>> scores(hosts.size());
  int64_t allocated = 0;
  for (const Task& task : arrivals) {
    const size_t kind = kinds.try_emplace({ShapeOf(task), task.mebibytes}, kinds.size()).first->second;
    std::tuple<int, uint32_t, size_t> best(-1, 0, 0);
    for (size_t i = 0; i < hosts.size(); ++i) {
      scores[i].resize(kinds.size());
      if (!scores[i][kind]) scores[i][kind] = BestOn(hosts[i], task, shapes).score;
      best = std::max(best, {*scores[i][kind], tie_breaks[i], i});
    }
    const auto [score, tie_break, chosen] = best;
    if (score < 0) continue;
    hosts[chosen] = BestOn(hosts[chosen], task, shapes).host;
    scores[chosen].clear();
    allocated += task.milli();
  }
  return allocated;
}

}  // namespace muster::packing
