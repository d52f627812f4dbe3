#include "bench/race/results.h"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <sstream>
#include <tuple>

#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>

#include "base/text.h"
#include "base/text_file.h"
#include "bench/race/workload.h"

namespace muster::race {
namespace {

constexpr std::array kFigures = {&Result::pods_per_second, &Result::cpu_ms_per_pod,
                                 &Result::peak_mib,        &Result::seconds_to_first,
                                 &Result::events,          &Result::referee_ms_per_pod};

using RunsByContestant = std::map<std::string, std::vector<Result>, std::less<>>;

Result Median(std::vector<Result> runs) {
  Result median = runs.front();
  for (const auto figure : kFigures) {
    std::ranges::sort(runs, {}, figure);
    median.*figure = (runs[(runs.size() - 1) / 2].*figure + runs[runs.size() / 2].*figure) / 2;
  }
  return median;
}

// NOLINTBEGIN(modernize-use-std-format): g++ 12 has no std::format.
std::string Row(const std::vector<Result>& runs) {
  const Result median = Median(runs);
  const auto [slowest, fastest] = std::ranges::minmax(runs, {}, &Result::pods_per_second);
  return absl::StrFormat("%-15s %4d %7.0f %11s %11.3f %9.1f %13.2f %7.0f %15.3f\n", median.contestant,
                         runs.size(), median.pods_per_second,
                         absl::StrFormat("%.0f-%.0f", slowest.pods_per_second, fastest.pods_per_second),
                         median.cpu_ms_per_pod, median.peak_mib, median.seconds_to_first, median.events,
                         median.referee_ms_per_pod);
}

std::string Verdict(const std::string& target, bool met) {
  return Cat("; target ", target, met ? ": met" : ": MISSED");
}

std::string Saving(std::string_view what, double times_less, double target) {
  return Cat("  ", what, absl::StrFormat("1/%.1f of kube-scheduler", times_less),
             target > 0 ? Verdict(Cat("1/", target), times_less >= target) : "", "\n");
}

std::optional<Result> MedianOf(const RunsByContestant& runs, std::string_view contestant) {
  const auto found = runs.find(contestant);
  return found != runs.end() ? std::optional(Median(found->second)) : std::nullopt;
}

Targets TargetsOf(const Result& result) {
  const Workload* workload = FindWorkload(result.workload);
  const bool own_size =
      workload != nullptr && workload->targets.nodes == result.nodes && workload->targets.pods == result.pods;
  return own_size ? workload->targets : Targets{};
}

std::string AgainstPlainPods(const RunsByContestant& runs, const RunsByContestant& plain_runs) {
  const std::optional<Result> muster = MedianOf(runs, kMuster);
  const std::optional<Result> plain = MedianOf(plain_runs, kMuster);
  if (!muster || !plain) return "";
  const double share = muster->pods_per_second / plain->pods_per_second;
  const double target = TargetsOf(*muster).share_of_plain;
  return Cat(absl::StrFormat("  pods/s       %.1f%% of its rate for plain pods", 100 * share),
             target > 0 ? Verdict(Cat(100 * target, "%"), share >= target) : "", "\n");
}

std::string Ratios(const RunsByContestant& runs) {
  const std::optional<Result> muster = MedianOf(runs, kMuster);
  const std::optional<Result> peer = MedianOf(runs, kKubeScheduler);
  const std::optional<Result> ceiling = MedianOf(runs, kCeiling);
  if (!muster || (!peer && !ceiling)) return "";
  const Targets targets = TargetsOf(*muster);

  std::string speed;
  std::string target;
  bool met = false;
  if (peer) {
    const double times = muster->pods_per_second / peer->pods_per_second;
    speed = absl::StrFormat("%.2fx kube-scheduler", times);
    if (targets.times_faster > 0) {
      target = Cat(targets.times_faster, "x");
      met = times >= targets.times_faster;
    }
  }
  if (ceiling) {
    const double share = muster->pods_per_second / ceiling->pods_per_second;
    speed += absl::StrFormat("%s%.1f%% of the ceiling", speed.empty() ? "" : ", ", 100 * share);
    target += Cat(target.empty() ? "" : " or ", 100 * kShareOfCeiling, "%");
    met = met || share >= kShareOfCeiling;
  }
  std::string text = Cat("  pods/s       ", speed, target.empty() ? "" : Verdict(target, met), "\n");
  if (peer) {
    text += Saving("CPU per pod  ", peer->cpu_ms_per_pod / muster->cpu_ms_per_pod, targets.times_less_cpu);
    text += Saving("peak memory  ", peer->peak_mib / muster->peak_mib, targets.times_less_memory);
  }
  return text;
}
// NOLINTEND(modernize-use-std-format)

}  // namespace

std::string ToLine(const Result& result) {
  std::string line = Cat(result.workload, "\t", result.nodes, "\t", result.pods, "\t", result.contestant);
  for (const auto figure : kFigures) absl::StrAppend(&line, "\t", result.*figure);
  return line;
}

absl::StatusOr<std::vector<Result>> ReadResults(const std::string& path) {
  const absl::StatusOr<std::string> text = ReadTextFile(path);
  if (!text.ok()) return text.status();
  std::vector<Result> results;
  for (const auto line : absl::StrSplit(*text, '\n', absl::SkipWhitespace())) {
    std::istringstream fields{std::string(line)};
    Result& result = results.emplace_back();
    fields >> result.workload >> result.nodes >> result.pods >> result.contestant;
    for (const auto figure : kFigures) fields >> result.*figure;
    if (!fields)
      return absl::InvalidArgumentError(Cat(path, ": ", Quoted(FromAbsl(line)), " is not a result"));
  }
  return results;
}

std::string Report(const std::vector<Result>& results) {
  std::map<std::tuple<std::string, int, int>, RunsByContestant> races;
  for (const Result& result : results) {
    races[{result.workload, result.nodes, result.pods}][result.contestant].push_back(result);
  }
  std::string text;
  for (const auto& [race, runs] : races) {
    const auto& [workload, nodes, pods] = race;
    absl::StrAppend(&text, "\n", workload, ": ", nodes, " nodes, ", pods, " pods (medians)\n",
                    "contestant      runs  pods/s       range  CPU ms/pod  peak MiB  first bind s  events  "
                    "referee ms/pod\n");
    for (const auto& [contestant, its_runs] : runs) text += Row(its_runs);
    std::string ratios = Ratios(runs);
    const auto plain = races.find({std::string(kPlainWorkload), nodes, pods});
    if (workload != kPlainWorkload && plain != races.end()) ratios += AgainstPlainPods(runs, plain->second);
    if (!ratios.empty()) absl::StrAppend(&text, "Muster:\n", ratios);
  }
  return text;
}

}  // namespace muster::race
