#include "bench/replay/easy.h"

#include <algorithm>
#include <array>
#include <list>
#include <map>
#include <optional>
#include <random>

namespace muster::replay {
namespace {

constexpr int64_t kGpusOfNode = 8;

using Gpus = std::vector<int64_t>;  // One amount for each node.

void AddGpus(Gpus& sum, const Gpus& more, int sign) {
  for (size_t node = 0; node < sum.size(); ++node) sum[node] += sign * more[node];
}

std::optional<Gpus> SeatsFor(int64_t gpus, const Gpus& free) {
  const int64_t each = std::min(gpus, kGpusOfNode);
  Gpus seats(free.size());
  for (int64_t placed = 0; placed < gpus; placed += each) {
    std::optional<size_t> best;
    for (size_t node = 0; node < free.size(); ++node) {
      if (seats[node] == 0 && free[node] >= each && (!best || free[node] < free[*best])) best = node;
    }
    if (!best) return std::nullopt;
    seats[*best] = each;
  }
  return seats;
}

class Easy {
 public:
  Easy(std::span<const sim::TraceJob> jobs, size_t nodes)
      : jobs_(jobs), free_(nodes, kGpusOfNode), waits_(jobs.size()) {}

  std::vector<Duration> Run() {
    for (size_t next = 0; next < jobs_.size() || !running_.empty();) {
      now_ = std::min(next < jobs_.size() ? jobs_[next].submitted : Duration::max(),
                      running_.empty() ? Duration::max() : running_.begin()->first);
      for (; !running_.empty() && running_.begin()->first <= now_; running_.erase(running_.begin()))
        AddGpus(free_, running_.begin()->second.seats, 1);
      for (; next < jobs_.size() && jobs_[next].submitted <= now_; ++next) queue_.push_back(next);
      StartWhatMay();
    }
    return waits_;
  }

 private:
  struct Running {
    Duration limit_end{};
    Gpus seats;
  };
  // When the first job will start, and what is free then besides its room.
  struct Shadow {
    Duration start{};
    Gpus spare;
  };

  Shadow ShadowOf(const sim::TraceJob& job) const {
    std::multimap<Duration, const Gpus*> ends;
    for (const auto& [end, each] : running_) ends.emplace(each.limit_end, &each.seats);
    Shadow shadow{.spare = free_};
    for (const auto& [end, seats] : ends) {
      shadow.start = end;
      AddGpus(shadow.spare, *seats, 1);
      if (const std::optional<Gpus> own = SeatsFor(job.gpus, shadow.spare)) {
        AddGpus(shadow.spare, *own, -1);
        break;
      }
    }
    return shadow;
  }

  void StartWhatMay() {
    std::optional<Shadow> shadow;
    for (auto index = queue_.begin(); index != queue_.end() && std::ranges::max(free_) > 0;) {
      const sim::TraceJob& job = jobs_[*index];
      const bool is_long = shadow && now_ + job.time_limit > shadow->start;
      Gpus open = free_;
      if (is_long) std::ranges::transform(free_, shadow->spare, open.begin(), std::ranges::min);
      std::optional<Gpus> seats = SeatsFor(job.gpus, open);
      if (!seats) {
        if (!shadow) shadow = ShadowOf(job);
        ++index;
        continue;
      }
      AddGpus(free_, *seats, -1);
      if (is_long) AddGpus(shadow->spare, *seats, -1);
      running_.emplace(now_ + job.duration, Running{now_ + job.time_limit, *std::move(seats)});
      waits_[*index] = now_ - job.submitted;
      index = queue_.erase(index);
    }
  }

  std::span<const sim::TraceJob> jobs_;
  Gpus free_;
  Duration now_{};
  std::list<size_t> queue_;
  std::multimap<Duration, Running> running_;  // By their real ends.
  std::vector<Duration> waits_;
};

}  // namespace

void ModelLimits(std::span<sim::TraceJob> jobs, unsigned seed) {
  constexpr std::array kRoundHours{0.25, 0.5,  1.0,  2.0,   4.0,   8.0,   12.0,
                                   24.0, 48.0, 96.0, 168.0, 336.0, 720.0, 2880.0};
  std::mt19937 random(seed);
  for (sim::TraceJob& job : jobs) {
    const double factor = 1 + (2 * static_cast<double>(random()) / std::mt19937::max());
    const double hours = factor * std::chrono::duration<double, std::ratio<3600>>(job.duration).count();
    const auto* const round = std::ranges::lower_bound(kRoundHours, hours);
    job.time_limit = std::chrono::ceil<std::chrono::seconds>(
        std::chrono::duration<double, std::ratio<3600>>(round != kRoundHours.end() ? *round : hours));
  }
}

std::vector<Duration> WaitsUnderEasy(std::span<const sim::TraceJob> jobs, size_t nodes) {
  return Easy(jobs, nodes).Run();
}

}  // namespace muster::replay
