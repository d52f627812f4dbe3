#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "sim/trace/trace.h"
#include "tests/support/catch.h"
#include "tests/support/world.h"

namespace muster::test {
namespace {

constexpr std::string_view kSacctHeader =
    "JobID|User|Account|Partition|QOS|Submit|Eligible|Start|End|ElapsedRaw|Timelimit|NNodes|AllocTRES|"
    "ReqTRES|State\n";
constexpr std::string_view kSacctRows =
    "7|ann|vision|gpu|normal|2026-03-01T10:00:00|2026-03-01T10:00:00|2026-03-01T10:05:00|2026-03-01T11:05:00|"
    "3600|"
    "1-02:00:00|2|cpu=64,gres/gpu:a100=12,gres/gpu=12,mem=500G,node=2|cpu=64,gres/"
    "gpu:a100=12,node=2|COMPLETED\n"
    "7.batch||vision|||2026-03-01T10:05:00|2026-03-01T10:05:00|2026-03-01T10:05:00|2026-03-01T11:05:00|3600||"
    "1|"
    "cpu=32,gres/gpu=6,node=1||COMPLETED\n"
    "8_3|bob|speech|gpu|normal|2026-03-01T09:00:00|2026-03-01T10:01:00|2026-03-01T10:01:00|2026-03-01T10:06:"
    "20|320|"
    "05:00|1|cpu=1,gres/gpu:v100=1,gres/gpu=1,gres/gpumem=16,node=1|cpu=1,gres/gpu=1,node=1|TIMEOUT\n"
    "9|bob|speech|gpu|normal|2026-03-01T10:02:00|Unknown|None|2026-03-01T10:03:00|0|Partition_Limit|1||"
    "cpu=1,gres/gpu=1,node=1|CANCELLED by 1000\n"
    "10|bob|speech|cpu|normal|2026-03-01T10:02:00|2026-03-01T10:02:00|2026-03-01T10:02:00|2026-03-01T10:03:"
    "00|60|"
    "UNLIMITED|1|cpu=1,node=1|cpu=1,node=1|FAILED\n"
    "11+0|ann|vision|gpu|normal|2026-03-01T10:03:00|2026-03-01T10:03:00|2026-03-01T10:03:00|Unknown|90|"
    "UNLIMITED|1|"
    "cpu=1,gres/gpu=2,node=1|cpu=1,gres/gpu=2,node=1|RUNNING\n";

// Returns the lines with each cell rewritten.
std::string WithCells(const std::string& text, const std::string& delimiter,
                      std::string (*rewrite)(const std::string&)) {
  std::string result;
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    std::vector<std::string> cells = absl::StrSplit(line, '|');
    std::ranges::transform(cells, cells.begin(), rewrite);
    result += absl::StrJoin(cells, delimiter) + "\n";
  }
  return result;
}

template <size_t Width>
std::string InColumnsOf(const std::string& text) {
  const auto pad = [](const std::string& cell) {
    return cell.size() > Width ? cell.substr(0, Width - 1) + "+ "
                               : std::string(Width - cell.size(), ' ') + cell + " ";
  };
  const std::string header = text.substr(0, text.find('\n') + 1);
  return WithCells(header, "", pad) +
         WithCells(header, "", [](const std::string&) { return std::string(Width, '-') + " "; }) +
         WithCells(text.substr(header.size()), "", pad);
}

std::string SacctError(const std::string& text, std::string_view format = "") {
  return std::string(sim::ParseTrace(text, "f", format).status().message());
}

TEST_CASE("sacct's output reads the same in every layout") {
  const std::string plain = Cat(kSacctHeader, kSacctRows);
  const auto unix_time = [](const std::string& cell) {
    absl::Time time;
    return absl::ParseTime("%Y-%m-%dT%H:%M:%S", cell, &time, nullptr) ? Cat(absl::ToUnixSeconds(time)) : cell;
  };
  const auto quoted = [](const std::string& cell) {
    return cell.find(',') == std::string::npos ? cell : '"' + cell + '"';
  };
  const std::string text = GENERATE_COPY(
      as<std::string>{}, plain, absl::StrReplaceAll(plain, {{"\n", "|\n"}}), std::string(kSacctRows),
      absl::StrReplaceAll(plain, {{"|", ","}}), absl::StrReplaceAll(plain, {{"|", "^|^"}}),
      absl::StrReplaceAll(plain, {{"|", "\t"}}), WithCells(plain, "|", unix_time),
      WithCells(plain, ",", quoted), InColumnsOf<60>(plain), Cat("# March\n", plain, kSacctHeader));
  CAPTURE(text);
  const absl::StatusOr<sim::Trace> trace = sim::ParseTrace(text, "f");
  REQUIRE(trace.status() == absl::OkStatus());
  std::vector<std::string> jobs;
  for (const sim::TraceJob& job : trace->jobs) {
    jobs.push_back(Cat(job.id, " ", job.user, " ", job.account, " at ", job.submitted / 1s, " for ",
                       job.duration / 1s, " of ", job.time_limit / 1s, ": ", job.gpus, " on ", job.nodes, " ",
                       job.gpu_model));
  }
  CHECK(jobs == std::vector<std::string>{"7 ann vision at 0 for 3600 of 93600: 12 on 2 a100",
                                         "8_3 bob speech at 60 for 320 of 320: 1 on 1 ",
                                         "11+0 ann vision at 180 for 90 of 0: 2 on 1 "});
  CHECK(trace->unread_columns == std::vector<std::string>{"QOS"});
  std::vector<std::string> left_out;
  for (const sim::Trace::LeftOut& each : trace->left_out)
    left_out.push_back(Cat(each.rows, " ", each.reason));
  CHECK(left_out == std::vector<std::string>{"1 job steps", "1 jobs that never ran", "1 jobs without GPUs"});
}

TEST_CASE("sacct's raw limits are minutes, and its priorities become ranks") {
  const sim::Trace trace = sim::ParseTrace(
                               "1|1767225600|01:30|90|4294901759|gres/"
                               "gpu=1\n2|1767225600|2-00:00:01|UNLIMITED|7|gres/gpu:h100=1\n",
                               "f", "JobID%20,Submit,Elapsed,TimelimitRaw,Priority,AllocTRES")
                               .value();
  CHECK(trace.jobs.at(0).duration == 90s);
  CHECK(trace.jobs.at(0).time_limit == 90min);
  CHECK(trace.jobs.at(0).priority == 1);
  CHECK(trace.jobs.at(1).duration == 48h + 1s);
  CHECK(trace.jobs.at(1).priority == 0);
  CHECK(trace.jobs.at(1).gpu_model == "h100");
  CHECK(trace.priorities_only_order);
}

TEST_CASE("A requeued job of sacct is replayed for each run, and a repeated row once") {
  const sim::Trace trace =
      sim::ParseTrace(
          "JobID|Submit|Start|End|Elapsed|AllocTRES\n1|10|10|20|00:10|gres/gpu=1\n"
          "1|20|30|Unknown|00:05|gres/gpu=1\n1|20|30|70|00:40|gres/gpu=1\n2|20|25|25|00:00:00|\n",
          "f")
          .value();
  REQUIRE(trace.jobs.size() == 2);
  CHECK(trace.jobs[1].id == "1#2");
  CHECK(trace.jobs[1].duration == 40s);
  CHECK(trace.LeftOutInWords() ==
        "repeats of an earlier row: 1 row on line 4; jobs that never ran: 1 row on line 5");
}

TEST_CASE("A cell of sacct may hold its delimiter, as long as the others are certain") {
  const std::string header = "JobID|JobName|Submit|User|Elapsed|AllocTRES|Constraints\n";
  for (const char* row : {"1|a|b\"|2026-03-01T10:00:00|ann|01:00|gres/gpu=4|",
                          "1|a|2026-03-01T10:00:00|ann|01:00|gres/gpu=4|a100|h100"}) {
    CAPTURE(row);
    const absl::StatusOr<sim::Trace> trace = sim::ParseTrace(header + row, "f");
    REQUIRE(trace.status() == absl::OkStatus());
    CHECK(trace->jobs.at(0).user == "ann");
    CHECK(trace->jobs.at(0).gpus == 4);
  }
  CHECK_THAT(SacctError("JobID|JobName|User|Comment|Submit|Elapsed|AllocTRES\n1|a|b|c|d|2026-03-01T10:00:00|"
                        "01:00|gres/gpu=4\n"),
             HasSubstring("f:2: found 8 cells, and there are 7 columns"));
}

TEST_CASE("sacct's lists may hold commas, and its durations may be wider than their column") {
  const sim::Trace commas = sim::ParseTrace(
                                "JobID,Partition,Submit,Elapsed,AllocTRES,NodeList\n"
                                "6_[1,3,5],gpu,long,2026-03-01T10:00:00,00:00:00,,None assigned\n"
                                "7,gpu,2026-03-01T10:00:00,01:00,cpu=2,gres/gpu=2,n[1,3]\n",
                                "f")
                                .value();
  CHECK(commas.LeftOutInWords() == "jobs that never ran: 1 row on line 2");
  CHECK(commas.jobs.at(0).gpus == 2);
  const sim::Trace wide = sim::ParseTrace(
                              "JobID Submit    Elapsed  AllocTRES \n"
                              "----- ------ ---------- ---------- \n"
                              "1        100 11-13:45:00 gres/gpu=4 \n",
                              "f")
                              .value();
  CHECK(wide.jobs.at(0).duration == (11 * 24h) + 13h + 45min);
  CHECK(wide.jobs.at(0).gpus == 4);
}

TEST_CASE("Output of sacct that cannot be replayed says how to export it") {
  const std::string header = "JobID|Submit|Elapsed|AllocTRES\n";
  CHECK_THAT(
      SacctError(InColumnsOf<10>(
          "JobID|JobName|Partition|Account|AllocCPUS|State|ExitCode\n1|a|b|c|1|FAILED|0:0\n")),
      HasSubstring(
          "lacks Submit; Elapsed, or Start and End; AllocTRES. Export it with sacct -a -X -P -o JobID,"));
  CHECK(SacctError(InColumnsOf<18>(header + "1|5|01:00|cpu=64,gres/gpu=16,node=2\n")) ==
        R"(f:3: AllocTRES: sacct has cut off "cpu=64,gres/gpu=1+"; export with sacct -P)");
  CHECK_THAT(SacctError(header + "1|5|01:00|cpu=1\n"), HasSubstring("AccountingStorageTRES"));
  CHECK(SacctError(header + "1.0|5|01:00|gres/gpu=1\n") ==
        "f: no job is left to replay; job steps: 1 row on line 2");
  CHECK_THAT(SacctError(header + "1|5|01:00|gres/gpu=1\n2|6|01"), HasSubstring("f:3: found 3 cells"));
  CHECK_THAT(SacctError(header + "1|5|01:00|gres/gpu=-1\n"),
             HasSubstring("f:2: AllocTRES: expected a count"));
  CHECK_THAT(SacctError("1|5|01:00|gres/gpu=1\n"), HasSubstring("--sacct-format"));
  CHECK_THAT(SacctError("1|5|01:00|gres/gpu=1\n", "JobID,AllocTRES,Submit,Elapsed"),
             HasSubstring("does not have the columns"));
}

}  // namespace
}  // namespace muster::test
