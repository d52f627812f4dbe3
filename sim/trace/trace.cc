#include "sim/trace/trace.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <list>
#include <map>
#include <tuple>

#include <absl/strings/str_join.h>

#include "base/text.h"
#include "base/text_file.h"
#include "sim/trace/cells.h"
#include "sim/trace/csv_jobs.h"
#include "sim/trace/sacct_jobs.h"
#include "sim/trace/sacct_layout.h"

namespace muster::sim {
namespace {

constexpr auto kHostNames = std::to_array<std::string_view>({"host", "hostname", "node", "ip"});
constexpr size_t kMaxTraceBytes = size_t{512} << 20U;

// A spreadsheet may save 2026-03-01 10:00 as 46082.416667, the days since 1900. As seconds, years of such
// jobs would all arrive within an hour.
bool AreSpreadsheetDays(const std::vector<TraceJob>& jobs) {
  constexpr std::chrono::seconds kYear2010(40'179);
  constexpr std::chrono::seconds kYear2050(54'789);
  const auto [first, last] = std::ranges::minmax_element(jobs, {}, &TraceJob::submitted);
  const auto is_fine = [](const TraceJob& job) {
    return job.submitted % std::chrono::milliseconds(1) != Duration::zero();
  };
  return first->submitted >= kYear2010 && last->submitted <= kYear2050 &&
         last->submitted - first->submitted < std::chrono::hours(1) && std::ranges::any_of(jobs, is_fine);
}

}  // namespace

void Trace::LeaveOut(std::string_view reason, size_t line, size_t rows) {
  auto found = std::ranges::find(left_out, reason, &LeftOut::reason);
  if (found == left_out.end()) found = left_out.insert(found, {std::string(reason), 0, line});
  found->rows += rows;
}

std::string Trace::LeftOutInWords() const {
  return absl::StrJoin(left_out, "; ", [](std::string* out, const LeftOut& each) {
    *out += Cat(each.reason, ": ", Counted(static_cast<int64_t>(each.rows), "row"),
                each.rows > 1 ? " from line " : " on line ", each.first_line);
  });
}

absl::StatusOr<Trace> ParseTrace(std::string_view text, const std::string& source,
                                 std::string_view sacct_format) {
  Trace trace;
  absl::StatusOr<std::optional<CsvTable::Layout>> sacct = SacctLayoutOf(text, sacct_format);
  if (!sacct.ok()) return absl::InvalidArgumentError(Cat(source, ": ", sacct.status().message()));
  const bool is_sacct = sacct->has_value();
  if (is_sacct && (*sacct)->header_line == 0 && sacct_format.empty())
    trace.assumptions.push_back(Cat("it has no header, and is read as sacct -o ", kUsualSacctFormat));
  absl::StatusOr<CsvTable> table =
      is_sacct ? CsvTable::Parse(text, source, **std::move(sacct)) : ParseCsvOfJobs(text, source);
  if (!table.ok()) return table.status();
  if (const size_t lines = table->lines_above_header(); lines > 0)
    trace.LeaveOut("above the header", 1, lines);
  (is_sacct ? ReadSacctJobs : ReadCsvJobs)(*table, trace);
  if (trace.jobs.size() > Trace::kMaxJobs)
    return absl::InvalidArgumentError(
        Cat(source, ": more than ", Trace::kMaxJobs, " jobs; replay a part of it"));
  if (!table->status().ok()) return table->status();
  if (trace.jobs.empty())
    return absl::InvalidArgumentError(Cat(source, ": no job is left to replay; ", trace.LeftOutInWords()));
  if (AreSpreadsheetDays(trace.jobs)) {
    return absl::InvalidArgumentError(Cat(source,
                                          ": the times of submission may be a spreadsheet's counts of days; "
                                          "write them as dates, or as seconds from the first"));
  }
  trace.unread_columns = table->UnreadColumns();

  std::list jobs(std::make_move_iterator(trace.jobs.begin()), std::make_move_iterator(trace.jobs.end()));
  jobs.sort([](const TraceJob& a, const TraceJob& b) { return a.submitted < b.submitted; });
  const Duration first = jobs.front().submitted;
  for (TraceJob& job : jobs) job.submitted -= first;
  std::ranges::move(jobs, trace.jobs.begin());
  return trace;
}

absl::StatusOr<Trace> ReadTrace(const std::string& path, std::string_view sacct_format) {
  const absl::StatusOr<std::string> text =
      path == "-" ? ReadStandardInput(kMaxTraceBytes) : ReadTextFile(path, kMaxTraceBytes);
  return text.ok() ? ParseTrace(*text, path == "-" ? "stdin" : path, sacct_format) : text.status();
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
