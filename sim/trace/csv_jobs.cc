#include "sim/trace/csv_jobs.h"

#include <initializer_list>

#include <absl/strings/match.h>

#include "base/text.h"
#include "sim/trace/cells.h"

namespace muster::sim {
namespace {

constexpr auto kSubmittedNames = std::to_array<std::string_view>(
    {"submission_time", "submit_time", "submit", "submitted", "arrival_time"});

class CsvJobReader {
 public:
  explicit CsvJobReader(CsvTable& table) : table_(table) {
    if (!duration_) {
      start_ = Column({"start_time", "start"});
      end_ = Column({"end_time", "end"});
    }
    if (!duration_ && !(start_ && end_))
      table.FailAtHeader(R"(expected a column "duration", or both "start_time" and "end_time")");
    if (!gpus_) table.FailAtHeader(R"(expected a column "num_gpu")");
    if (!submitted_) table.FailAtHeader(R"(expected a column "submission_time")");
  }

  TraceJob Read(size_t row) {
    const auto text = [&](std::optional<size_t> column) {
      return column ? table_.OptionalText(row, *column) : "";
    };
    TraceJob job{.id = id_ ? UniqueText(table_, row, *id_, rows_by_id_) : Cat(row + 1),
                 .submitted = times_.Read(table_, row, *submitted_),
                 .duration = DurationOf(row),
                 .gpus = table_.Whole(row, *gpus_, 0, kMaxJobGpus),
                 .queue = text(queue_),
                 .user = text(user_),
                 .account = text(account_),
                 .partition = text(partition_),
                 .gpu_model = text(model_),
                 .required_topology = text(required_),
                 .preferred_topology = text(preferred_)};
    if (absl::EqualsIgnoreCase(job.gpu_model, "any") || absl::EqualsIgnoreCase(job.gpu_model, "none"))
      job.gpu_model.clear();
    if (!text(priority_).empty())
      job.priority = static_cast<int32_t>(table_.Whole(row, *priority_, INT32_MIN, INT32_MAX));
    if (!IsNoLimit(text(limit_)))
      job.time_limit = ReadSpan(table_, row, *limit_, TwoParts::kAreRefused, kLatestSubmission);
    if (!text(nodes_).empty()) job.nodes = table_.Whole(row, *nodes_, 0, kMaxJobGpus);
    return job;
  }

 private:
  std::optional<size_t> Column(std::initializer_list<std::string_view> names) {
    return table_.FindBest(names);
  }

  // The first `equals` names mean the same, so two of them are an error. The others only stand in for them.
  std::optional<size_t> Column(CsvTable::Names names, size_t equals) {
    const std::optional<size_t> column = table_.Find(names.first(equals));
    return column ? column : table_.FindBest(names.subspan(equals));
  }

  Duration DurationOf(size_t row) {
    if (duration_) return ReadSpan(table_, row, *duration_, TwoParts::kAreRefused);
    const Duration start = times_.Read(table_, row, *start_);
    return SpanBetween(table_, row, *end_, start, times_.Read(table_, row, *end_));
  }

  CsvTable& table_;
  std::optional<size_t> id_ = Column(std::to_array<std::string_view>({"job_id", "job", "id", "jobid"}), 3);
  std::optional<size_t> submitted_ = Column(kSubmittedNames, 2);
  std::optional<size_t> duration_ = Column({"duration", "run_time", "runtime", "elapsed"});
  std::optional<size_t> start_;
  std::optional<size_t> end_;
  std::optional<size_t> gpus_ = Column(kGpuCountNames, 3);
  std::optional<size_t> nodes_ = Column({"num_nodes", "num_node", "node_num", "nnodes"});
  std::optional<size_t> priority_ = Column({"priority"});
  std::optional<size_t> limit_ = Column({"time_limit", "timelimit"});
  std::optional<size_t> queue_ = Column({"queue"});
  std::optional<size_t> account_ = queue_ ? std::nullopt : Column({"account"});
  std::optional<size_t> partition_ = queue_ ? std::nullopt : Column({"partition"});
  std::optional<size_t> user_ = Column({"user"});
  std::optional<size_t> model_ = Column({"gpu_model", "gpu_type", "gpu_product", "gpu_spec"});
  std::optional<size_t> required_ = Column({"required_topology", "topology"});
  std::optional<size_t> preferred_ = Column({"preferred_topology"});
  TimeReader times_;
  absl::flat_hash_map<std::string, size_t> rows_by_id_;
};

}  // namespace

absl::StatusOr<CsvTable> ParseCsvOfJobs(std::string_view text, const std::string& source) {
  absl::StatusOr<CsvTable> table = CsvTable::Parse(text, source, kSubmittedNames);
  if (!absl::IsNotFound(table.status())) return table;
  return absl::InvalidArgumentError(
      Cat(source, R"(: expected a header line with a column "submission_time", or the header of sacct. )",
          "For the output of sacct -n, name its columns with --sacct-format"));
}

void ReadCsvJobs(CsvTable& table, Trace& trace) {
  CsvJobReader reader(table);
  for (size_t row = 0; row < table.row_count() && row <= Trace::kMaxJobs && table.status().ok(); ++row)
    trace.jobs.push_back(reader.Read(row));
}

}  // namespace muster::sim
