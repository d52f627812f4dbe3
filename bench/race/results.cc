#include "bench/race/results.h"

#include <algorithm>
#include <array>
#include <map>
#include <sstream>
#include <tuple>

#include <absl/strings/str_split.h>

#include "base/text.h"
#include "base/text_file.h"

namespace muster::race {
namespace {

constexpr std::array kFigures = {
    &Result::pods_per_second,   &Result::cpu_ms_per_pod, &Result::peak_mib,
    &Result::seconds_to_first,  &Result::decision_us,    &Result::events,
    &Result::median_latency_ms, &Result::p99_latency_ms, &Result::writes_per_pod};

std::optional<Result> MedianOf(std::vector<Result> runs, std::string_view contestant, size_t& most_runs) {
  std::erase_if(runs, [&](const Result& run) { return run.contestant != contestant; });
  if (runs.empty()) return std::nullopt;
  most_runs = std::max(most_runs, runs.size());
  Result median = runs.front();
  for (const auto figure : kFigures) {
    std::ranges::sort(runs, {}, figure);
    median.*figure = (runs[(runs.size() - 1) / 2].*figure + runs[runs.size() / 2].*figure) / 2;
  }
  return median;
}

}  // namespace

std::string ToLine(const Result& result) {
  std::string line =
      Cat(result.workload, "\t", result.size.nodes, "\t", result.size.pods, "\t", result.contestant);
  for (const auto figure : kFigures) absl::StrAppend(&line, "\t", result.*figure);
  return line;
}

absl::StatusOr<std::vector<Race>> ReadRaces(const std::string& path) {
  const absl::StatusOr<std::string> text = ReadTextFile(path);
  if (!text.ok()) return text.status();
  std::map<std::tuple<const Workload*, int, int>, std::vector<Result>> results;
  for (const auto line : absl::StrSplit(*text, '\n', absl::SkipWhitespace())) {
    std::istringstream fields{std::string(line)};
    Result result;
    fields >> result.workload >> result.size.nodes >> result.size.pods >> result.contestant;
    for (const auto figure : kFigures) fields >> result.*figure;
    const Workload* workload = FindWorkload(result.workload);
    if (!fields || workload == nullptr)
      return absl::InvalidArgumentError(Cat(path, ": ", Quoted(FromAbsl(line)), " is not a result"));
    results[{workload, result.size.nodes, result.size.pods}].push_back(result);
  }
  std::vector<Race> races;
  for (const auto& [key, runs] : results) {
    Race& race = races.emplace_back(Race{std::get<0>(key), runs.front().size});
    race.muster = MedianOf(runs, kMuster, race.runs);
    race.peer = MedianOf(runs, kKubeScheduler, race.runs);
    race.ceiling = MedianOf(runs, kCeiling, race.runs);
  }
  return races;
}

}  // namespace muster::race
