#include "sim/trace/sacct_jobs.h"

#include <algorithm>
#include <map>

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "base/text.h"
#include "sim/trace/cells.h"
#include "sim/trace/sacct_columns.h"
#include "sim/trace/sacct_layout.h"

namespace muster::sim {
namespace {

// What a list such as "cpu=64,gres/gpu=16,gres/gpu:a100=16,node=2" says of a whole job.
struct Tres {
  int64_t gpus = 0;
  std::string model;  // Empty unless all its GPUs are of one type.
  int64_t nodes = 0;
};

class SacctJobReader {
 public:
  SacctJobReader(CsvTable& table, Trace& trace) : table_(table), trace_(trace) {}

  void Run() {
    RequireColumns();
    for (row_ = 0; row_ < table_.row_count() && trace_.jobs.size() <= Trace::kMaxJobs && table_.status().ok();
         ++row_) {
      if (const std::string_view why_not = AddJob(); !why_not.empty())
        trace_.LeaveOut(why_not, table_.LineOf(row_));
    }
    if (trace_.jobs.empty() && without_gpus_ > 0) {
      table_.FailAtHeader(
          "no job that ran has gres/gpu among its resources; Slurm records GPUs only if "
          "AccountingStorageTRES lists them");
    }
    RankPriorities();
    trace_.models_are_allocated = !requested_;
    const auto assume = [&](size_t count, std::string_view what) {
      if (count > 0) trace_.assumptions.push_back(Cat(what, ": ", count));
    };
    assume(std::ranges::count(is_running_, true),
           "jobs that had not ended, and run for as long as they had so far");
    assume(components_, "components of heterogeneous jobs, which are replayed as separate jobs");
    assume(reruns_, "further runs of requeued jobs, which are replayed as separate jobs");
    assume(cut_names_, R"(names that sacct has cut off with "+", and would not with -P)");
  }

 private:
  using Column = std::optional<size_t>;

  std::string Cell(Column column) { return column ? table_.OptionalText(row_, *column) : ""; }

  void RequireColumns() {
    std::string missing;
    const auto need = [&](bool has, std::string_view what) {
      if (!has) missing += Cat(missing.empty() ? "" : "; ", what);
    };
    need(id_.has_value(), "JobID");
    need(submit_ || eligible_, "Submit");
    need(elapsed_ || (start_ && end_), "Elapsed, or Start and End");
    need(allocated_ || requested_, "AllocTRES");
    if (!missing.empty())
      table_.FailAtHeader(Cat("this output of sacct lacks ", missing, ". Export it with sacct -a -X -P -o ",
                              kUsualSacctFormat));
  }

  // Returns why the row is no job, or an empty string.
  std::string_view AddJob() {
    const std::string id = table_.Text(row_, *id_);
    if (id.find('.') != std::string::npos) return "job steps";
    if (NeverRan(id)) return "jobs that never ran";
    // What is cut off may be the point that marks a step.
    if (id.ends_with('+')) FailAsCutOff(*id_);
    const Tres allocated = ReadTres(allocated_);
    const Tres requested = ReadTres(requested_, /*may_be_cut=*/allocated.gpus > 0);
    const Tres& used = allocated.gpus > 0 ? allocated : requested;
    if (used.gpus == 0) {
      ++without_gpus_;
      return "jobs without GPUs";
    }
    const bool is_running = Cell(state_).starts_with("RUNNING") || (end_ && IsUnknownTime(Cell(end_)));
    if (is_running && Cell(elapsed_).empty()) return "jobs that had not ended, and have no Elapsed";

    TraceJob job{.id = id,
                 .submitted = ArrivalOf(),
                 .duration = DurationOf(is_running),
                 .gpus = used.gpus,
                 .user = Name(user_),
                 .account = Name(account_),
                 .partition = Name(partition_),
                 .nodes = used.nodes,
                 .gpu_model = requested_ ? requested.model : allocated.model};
    if (job.nodes == 0 && !Cell(nodes_).empty()) job.nodes = table_.Whole(row_, *nodes_, 0, kMaxJobGpus);
    const Duration limit = LimitOf();
    // Slurm's database counts on for ever for a job whose end it has missed.
    if (is_running && limit > Duration::zero()) job.duration = std::min(job.duration, limit);
    // Slurm has ended the job at its limit, give or take some grace, so it must not overstay here.
    if (limit > Duration::zero()) job.time_limit = std::max(limit, job.duration);
    return Keep(std::move(job), is_running);
  }

  bool NeverRan(const std::string& id) {
    const std::string state = Cell(state_);
    if (id.find('[') != std::string::npos || state.starts_with("PENDING")) return true;
    if (start_ && IsUnknownTime(Cell(start_))) return true;
    // Older releases give a job that was cancelled in the queue its end as its start.
    const bool took_no_time =
        elapsed_ ? Cell(elapsed_).find_first_not_of("0:") == std::string::npos : Cell(start_) == Cell(end_);
    return took_no_time && (allocated_ ? Cell(allocated_).empty() : state.starts_with("CANCELLED"));
  }

  // Exports of consecutive periods both have the jobs that ran across their boundary.
  std::string_view Keep(TraceJob job, bool is_running) {
    const auto [run, is_new] =
        runs_.try_emplace({job.id, Cell(start_ ? start_ : submit_)}, trace_.jobs.size());
    if (!is_new) {
      Duration& known = trace_.jobs[run->second].duration;
      known = std::max(known, job.duration);
      is_running_[run->second] = is_running_[run->second] && is_running;
      return "repeats of an earlier row";
    }
    components_ += job.id.find('+') != std::string::npos ? 1 : 0;
    if (const int count = ++runs_by_id_[job.id]; count > 1) {
      job.id += Cat("#", count);
      ++reruns_;
    }
    is_running_.push_back(is_running);
    priorities_.push_back(Cell(priority_).empty() ? 0 : table_.Whole(row_, *priority_, 0, UINT32_MAX));
    trace_.jobs.push_back(std::move(job));
    return "";
  }

  // A job could not have started before it was eligible, as while it was held or waited for another.
  Duration ArrivalOf() {
    const bool was_eligible = eligible_ && (!submit_ || !IsUnknownTime(Cell(eligible_)));
    return TimeIn(was_eligible ? *eligible_ : *submit_);
  }

  Duration TimeIn(size_t column) {
    if (Cell(column).ends_with('+')) FailAsCutOff(column);
    return times_.Read(table_, row_, column);
  }

  // Times are local, so the difference of two is an hour off when the clocks change. Elapsed is not.
  Duration DurationOf(bool is_running) {
    const std::string elapsed = Cell(elapsed_);
    if (start_ && end_ && !is_running && (elapsed.empty() || elapsed.ends_with('+'))) {
      const Duration start = TimeIn(*start_);
      return SpanBetween(table_, row_, *end_, start, TimeIn(*end_));
    }
    if (elapsed.ends_with('+')) FailAsCutOff(*elapsed_);
    return ReadSpan(table_, row_, *elapsed_, TwoParts::kAreMinutesAndSeconds);
  }

  // A plain number is minutes here, as it is for sbatch.
  Duration LimitOf() {
    const std::string cell = Cell(limit_);
    if (IsNoLimit(cell) || cell == "INVALID") return {};
    if (cell.ends_with('+')) FailAsCutOff(*limit_);
    if (cell.find(':') == std::string::npos)
      return std::chrono::minutes(table_.Whole(row_, *limit_, 0, kLatestSubmission / 60));
    return ReadSpan(table_, row_, *limit_, TwoParts::kAreMinutesAndSeconds, kLatestSubmission);
  }

  std::string Name(Column column) {
    std::string name = Cell(column);
    cut_names_ += name.ends_with('+') ? 1 : 0;
    return name;
  }

  Tres ReadTres(Column column, bool may_be_cut = false) {
    const std::string cell = Cell(column);
    std::vector<std::string> entries = absl::StrSplit(cell, ',', absl::SkipEmpty());
    const bool is_cut = cell.ends_with('+');
    if (is_cut) entries.pop_back();
    Tres tres;
    int64_t typed = 0;
    for (const std::string& entry : entries) {
      const std::pair<std::string, std::string> parts = absl::StrSplit(entry, absl::MaxSplits('=', 1));
      const auto& [name, amount] = parts;
      if (amount.empty())
        table_.Fail(row_, *column, Cat("expected such as cpu=8,gres/gpu=1, found ", Quoted(cell)));
      if (name == "node") tres.nodes = CountOf(*column, amount);
      if (name == "gres/gpu") tres.gpus = CountOf(*column, amount);
      if (!name.starts_with("gres/gpu:")) continue;
      tres.model = typed == 0 ? name.substr(name.find(':') + 1) : "";
      typed += CountOf(*column, amount);
    }
    if (is_cut && tres.gpus == 0 && !may_be_cut) FailAsCutOff(*column);
    // The typed entries repeat the untyped one, which a site need not track.
    if (tres.gpus == 0) tres.gpus = typed;
    if (typed < tres.gpus) tres.model.clear();
    return tres;
  }

  int64_t CountOf(size_t column, const std::string& amount) {
    int64_t count = 0;
    if (absl::SimpleAtoi(amount, &count) && count >= 0 && count <= kMaxJobGpus) return count;
    table_.Fail(row_, column, Cat("expected a count from 0 to ", kMaxJobGpus, ", found ", Quoted(amount)));
    return 0;
  }

  void FailAsCutOff(size_t column) {
    table_.Fail(row_, column, Cat("sacct has cut off ", Quoted(Cell(column)), "; export with sacct -P"));
  }

  // Slurm's numbers go up to 2^32, past the ones that Kubernetes keeps for its own pods.
  void RankPriorities() {
    std::map<int64_t, int32_t> ranks;
    for (const int64_t priority : priorities_) ranks[priority];
    int32_t next = 0;
    for (auto& [priority, rank] : ranks) rank = next++;
    for (size_t job = 0; job < priorities_.size(); ++job)
      trace_.jobs[job].priority = ranks.at(priorities_[job]);
    trace_.priorities_only_order = ranks.size() > 1;
  }

  CsvTable& table_;
  Trace& trace_;
  Column id_ = table_.FindBest(sacct::kId);
  Column submit_ = table_.FindBest(sacct::kSubmit);
  Column eligible_ = table_.FindBest(sacct::kEligible);
  Column start_ = table_.FindBest(sacct::kStart);
  Column end_ = table_.FindBest(sacct::kEnd);
  Column elapsed_ = table_.FindBest(sacct::kElapsed);
  Column limit_ = table_.FindBest(sacct::kLimit);
  Column nodes_ = table_.FindBest(sacct::kNodes);
  Column allocated_ = table_.FindBest(sacct::kAllocated);
  Column requested_ = table_.FindBest(sacct::kRequested);
  Column state_ = table_.FindBest(sacct::kState);
  Column priority_ = table_.FindBest(sacct::kPriority);
  Column user_ = table_.FindBest(sacct::kUser);
  Column account_ = table_.FindBest(sacct::kAccount);
  Column partition_ = table_.FindBest(sacct::kPartition);

  size_t row_ = 0;
  TimeReader times_;
  // The index of each job by its ID and start. The two vectors have an entry for each job.
  absl::flat_hash_map<std::pair<std::string, std::string>, size_t> runs_;
  std::vector<bool> is_running_;
  std::vector<int64_t> priorities_;
  absl::flat_hash_map<std::string, int> runs_by_id_;
  size_t without_gpus_ = 0;
  size_t components_ = 0;
  size_t reruns_ = 0;
  size_t cut_names_ = 0;
};

}  // namespace

void ReadSacctJobs(CsvTable& table, Trace& trace) { SacctJobReader(table, trace).Run(); }

}  // namespace muster::sim
