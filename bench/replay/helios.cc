#include "bench/replay/helios.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/text_file.h"
#include "sim/trace/csv_table.h"

namespace muster::replay {

absl::StatusOr<std::vector<sim::TraceJob>> ReadHelios(const std::string& path) {
  const absl::StatusOr<std::string> text = ReadTextFile(path);
  if (!text.ok()) return text.status();
  absl::StatusOr<sim::CsvTable> table =
      sim::CsvTable::Parse(*text, path, std::array{std::string_view("tenant")});
  if (!table.ok()) return table.status();
  const auto column = [&](std::string_view name) { return table->Require({&name, 1}); };
  std::vector<sim::TraceJob> jobs;
  jobs.reserve(table->row_count());
  for (size_t row = 0; row < table->row_count(); ++row) {
    jobs.push_back({.id = table->Text(row, column("job_id")),
                    .submitted = std::chrono::microseconds(
                        table->Whole(row, column("submit_time"), 0, int64_t{1} << 50U)),
                    .duration = std::chrono::seconds(table->Whole(row, column("duration_s"), 0, INT32_MAX)),
                    .gpus = table->Whole(row, column("num_chips"), 0, INT32_MAX),
                    .queue = table->Text(row, column("tenant")),
                    .user = table->Text(row, column("user"))});
  }
  if (!table->status().ok()) return table->status();
  std::ranges::sort(jobs, {}, [](const sim::TraceJob& job) { return std::tie(job.submitted, job.id); });
  return jobs;
}

sim::TraceCluster ClusterOf(int nodes) {
  sim::TraceCluster cluster;
  for (int node = 0; node < nodes; ++node) cluster.hosts.push_back({Cat("n-", node)});
  return cluster;
}

}  // namespace muster::replay
