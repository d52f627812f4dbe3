#include "sim/trace/trace.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <list>
#include <map>
#include <tuple>

#include <absl/container/flat_hash_map.h>

#include "base/go_duration.h"
#include "base/text.h"
#include "base/text_file.h"
#include "sim/trace/csv_table.h"

namespace muster::sim {
namespace {

constexpr auto kIdNames = std::to_array<std::string_view>({"job_id", "job", "id"});
constexpr auto kSubmittedNames = std::to_array<std::string_view>({"submission_time", "submit_time"});
constexpr auto kDurationNames = std::to_array<std::string_view>({"duration"});
constexpr auto kGpuNames = std::to_array<std::string_view>({"num_gpu", "num_gpus", "gpus"});
constexpr auto kPriorityNames = std::to_array<std::string_view>({"priority"});
constexpr auto kLimitNames = std::to_array<std::string_view>({"time_limit"});
constexpr auto kQueueNames = std::to_array<std::string_view>({"queue"});
constexpr auto kUserNames = std::to_array<std::string_view>({"user"});
constexpr auto kHostNames = std::to_array<std::string_view>({"host", "hostname", "node", "ip"});

// These keep every sum of times far inside a Duration. The first allows Unix times.
constexpr int64_t kLatestSubmission = 3'000'000'000;
constexpr int64_t kMaxJobDuration = 100'000'000;
constexpr int64_t kMaxGpus = 1'000'000;

Duration FromSeconds(double seconds) {
  return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}

// A limit is in seconds, or has units as the annotation does.
Duration ReadLimit(CsvTable& table, size_t row, size_t column) {
  const std::string cell = table.OptionalText(row, column);
  if (cell.empty()) return {};
  const std::optional<Duration> with_units = ParseGoDuration(cell);
  if (with_units && *with_units >= Duration::zero()) return *with_units;
  return FromSeconds(table.Number(row, column, 0, kLatestSubmission));
}

// Returns the cell, and records an error if an earlier row had the same in that column.
std::string UniqueText(CsvTable& table, size_t row, size_t column,
                       absl::flat_hash_map<std::string, size_t>& rows) {
  std::string text = table.Text(row, column);
  if (const auto [first, is_new] = rows.emplace(text, row); !is_new)
    table.Fail(row, column, Cat(Quoted(text), " is on line ", table.LineOf(first->second), " too"));
  return text;
}

}  // namespace

absl::StatusOr<std::vector<TraceJob>> ParseJobs(std::string_view text, const std::string& source) {
  absl::StatusOr<CsvTable> table = CsvTable::Parse(text, source, kSubmittedNames);
  if (!table.ok()) return table.status();
  const size_t submitted = table->Require(kSubmittedNames);
  const size_t duration = table->Require(kDurationNames);
  const size_t gpus = table->Require(kGpuNames);
  const std::optional<size_t> id = table->Find(kIdNames);
  const std::optional<size_t> priority = table->Find(kPriorityNames);
  const std::optional<size_t> limit = table->Find(kLimitNames);
  const std::optional<size_t> queue = table->Find(kQueueNames);
  const std::optional<size_t> user = table->Find(kUserNames);

  std::list<TraceJob> jobs;
  absl::flat_hash_map<std::string, size_t> ids;
  for (size_t row = 0; row < table->row_count() && table->status().ok(); ++row) {
    TraceJob job{.id = id ? UniqueText(*table, row, *id, ids) : Cat(row + 1),
                 .submitted = FromSeconds(table->Number(row, submitted, 0, kLatestSubmission)),
                 .duration = FromSeconds(table->Number(row, duration, 0, kMaxJobDuration)),
                 .gpus = table->Whole(row, gpus, 0, kMaxGpus)};
    if (priority) job.priority = static_cast<int32_t>(table->Whole(row, *priority, INT32_MIN, INT32_MAX));
    if (limit) job.time_limit = ReadLimit(*table, row, *limit);
    if (queue) job.queue = table->OptionalText(row, *queue);
    if (user) job.user = table->OptionalText(row, *user);
    jobs.push_back(std::move(job));
  }
  if (!table->status().ok()) return table->status();
  jobs.sort([](const TraceJob& a, const TraceJob& b) { return a.submitted < b.submitted; });
  // A table has at least one row.
  const Duration first = jobs.front().submitted;
  for (TraceJob& job : jobs) job.submitted -= first;
  return std::vector(std::make_move_iterator(jobs.begin()), std::make_move_iterator(jobs.end()));
}

absl::StatusOr<std::vector<TraceJob>> ReadJobs(const std::string& path) {
  const absl::StatusOr<std::string> text = ReadTextFile(path);
  return text.ok() ? ParseJobs(*text, path) : text.status();
}

absl::StatusOr<TraceCluster> ParseCluster(std::string_view text, const std::string& source) {
  absl::StatusOr<CsvTable> table = CsvTable::Parse(text, source, kHostNames);
  if (!table.ok()) return table.status();
  const size_t name = table->Require(kHostNames);
  TraceCluster cluster;
  std::vector<size_t> level_columns;
  for (size_t column = 0; column < table->header().size(); ++column) {
    const std::string_view level = table->header()[column];
    if (column == name || level.empty()) continue;
    level_columns.push_back(table->Require({&level, 1}));
    cluster.levels.push_back(level.find('/') == std::string_view::npos ? Cat("example.com/", level)
                                                                       : Cat(level));
  }
  absl::flat_hash_map<std::string, size_t> names;
  for (size_t row = 0; row < table->row_count() && table->status().ok(); ++row) {
    TraceHost& host = cluster.hosts.emplace_back();
    host.name = UniqueText(*table, row, name, names);
    for (const size_t column : level_columns) host.path.push_back(table->Text(row, column));
  }
  if (!table->status().ok()) return table->status();
  std::ranges::sort(cluster.hosts, {}, [](const TraceHost& host) { return std::tie(host.path, host.name); });
  return cluster;
}

absl::StatusOr<TraceCluster> ReadCluster(const std::string& path) {
  const absl::StatusOr<std::string> text = ReadTextFile(path);
  return text.ok() ? ParseCluster(*text, path) : text.status();
}

void CompressArrivals(std::vector<TraceJob>& jobs, double factor) {
  for (TraceJob& job : jobs) job.submitted = std::chrono::round<Duration>(job.submitted / factor);
}

void KeepRacks(TraceCluster& cluster, size_t racks) {
  std::map<std::vector<std::string>, bool> kept;
  for (const TraceHost& host : cluster.hosts) kept[host.path];
  size_t position = 0;
  for (auto& [path, keep] : kept) keep = (position++ * racks) % kept.size() < racks;
  std::erase_if(cluster.hosts, [&](const TraceHost& host) { return !kept.at(host.path); });
}

}  // namespace muster::sim
