#include "sim/trace/figures.h"
#include "tests/support/catch.h"
#include "tests/support/world.h"

namespace muster::test {
namespace {

constexpr const char* kTwoRacks = "host,block,rack\nc,b1,r2\na,b1,r1\nb,b1,r1\n";

TEST_CASE("A job trace reads the same however a spreadsheet saved it") {
  const std::string text = GENERATE(
      "job_id,submission_time,duration,num_gpu\na,100,60,16\nb,90,1.5,1\n",
      "Our jobs;;\n\nJob ID;Submission Time;Duration;GPUs;\n\"a\"; 100 ;60;16.0;\n;;;\nb;90;1.5;1",
      "job,submit_time,duration,gpus\na,2026-02-01 00:00:05,00:01:00,16\nb,2026/01/31 23:59:55,0:00:01.5,1\n",
      "job,submit_time,duration,gpus\na,2026-02-01T01:00:05+01:00,1m,16\nb,2026-01-31 23:59:55 UTC,1.5s,1\n",
      "job;submit;start;end;gpus\na;01.02.2026 00:00:05;01.02.2026 01:00;01.02.2026 01:01;16\n"
      "b;31.01.2026 23:59:55;01.02.2026;01.02.2026 00:00:01.5;1\n",
      "JobID,Submit,Elapsed,gpus\na,00:01:40,0 days 00:01:00,16\nb,00:01:30,0-00:00:01.5,1\n",
      "num_gpu\tnote\tduration\tsubmit_time\tid\n16\t\"x\ty\"\t60\t1e2\ta\n# later\n1\t\t1.5\t90\tb\n");
  CAPTURE(text);
  const auto trace = sim::ParseTrace(text, "jobs.csv");
  REQUIRE(trace.status() == absl::OkStatus());
  const std::vector<sim::TraceJob>* jobs = &trace->jobs;
  REQUIRE(jobs->size() == 2);
  CHECK((*jobs)[0].id == "b");
  CHECK((*jobs)[0].submitted == 0s);
  CHECK((*jobs)[0].duration == 1500ms);
  CHECK((*jobs)[1].submitted == 10s);
  CHECK((*jobs)[1].duration == 60s);
  CHECK((*jobs)[1].gpus == 16);
}

TEST_CASE("A bad job trace is refused with its line") {
  const std::string header = "job_id,submission_time,duration,num_gpu\n";
  const auto error = [](const std::string& text) {
    return std::string(sim::ParseTrace(text, "f").status().message());
  };
  CHECK_THAT(error("a,1,2,3\n"),
             HasSubstring(R"(f: expected a header line with a column "submission_time")"));
  CHECK(error(header) == "f:1: no row follows the header");
  CHECK_THAT(error("submission_time,num_gpu\n1,2\n"), HasSubstring(R"(f:1: expected a column "duration")"));
  CHECK_THAT(error(header + "a,01/02/2026 10:00,2,3\n"),
             HasSubstring("f:2: submission_time: expected seconds, or a date"));
  CHECK_THAT(error(header + "a,46082.416667,2,3\n"), HasSubstring("a spreadsheet's counts of days"));
  CHECK_THAT(error(header + "a,2026-02-30,2,3\n"), HasSubstring("or a date with the year first"));
  CHECK_THAT(error(header + "a,2026-02-01,2,3\nb,60,2,3\n"),
             HasSubstring("but line 2 has a date without a zone"));
  CHECK(error(header + "a,1,1:30,3\n") ==
        R"(f:2: duration: "1:30" may be hours or minutes; write it as HH:MM:SS)");
  CHECK_THAT(error(header + "a,1,1:75:00,3\n"), HasSubstring("f:2: duration: expected seconds"));
  CHECK(error("submit,start,end,gpus\n1,9,5,1\n") == R"(f:2: end: "5" is before the start)");
  CHECK(error(header + "\na,1,-2,3\n") ==
        R"(f:3: duration: expected a plain number from 0 to 100000000, found "-2")");
  CHECK(error(header + "a,1,2,0.5\n") == R"(f:2: num_gpu: expected a whole number, found "0.5")");
  CHECK(error(header + "a,1,2,3\nTotal,1,2,3\n") == "f:3: this looks like a row of totals; remove it");
  CHECK_THAT(error(header + "a,1,2,3\n#12,1,2,3\n"), HasSubstring("f:3: this may be a row or a comment"));
  CHECK(error(header + "\"#12\",1,2,3\n# b,1,2\n#later\n").empty());
  CHECK(error(header + "a,1,2\n") == "f:2: num_gpu: expected a value, found none");
  CHECK(error(header + "a,1,200,2,3\n") == "f:2: found 5 cells, and the header has 4");
  CHECK(error(header + "\"a,1,2,3\n") == "f:2: a quote is not closed on this line");
  CHECK(error(header + "a,1,2,3\na,1,2,3\n") == R"(f:3: job_id: "a" is on line 2 too)");
  CHECK_THAT(error(header + "a,nan,2,3\n"), HasSubstring("f:2: submission_time: expected a plain number"));
  CHECK_THAT(error("submission_time;duration;gpus\n5.810;1;1\n"),
             HasSubstring("may be thousands or a fraction"));
}

TEST_CASE("A job trace names what it does not read") {
  const sim::Trace trace =
      sim::ParseTrace("x,5,1,1\n,submit_time,duration,runtime,gpus,GPU Model,Cost\n0,1,2,3,4,h100,5\n", "f")
          .value();
  CHECK(trace.unread_columns == std::vector<std::string>{"column 1", "runtime", "Cost"});
  CHECK(trace.LeftOutInWords() == "above the header: 1 row on line 1");
  CHECK(trace.jobs.at(0).duration == 2s);
  CHECK(trace.jobs.at(0).gpu_model == "h100");
}

TEST_CASE("A table may be wide, up to a limit") {
  std::string header = "submission_time,duration,gpus";
  for (int column = 3; column < 16384; ++column) header += ",x";
  CHECK(sim::ParseTrace(header + "\n1,2,3\n", "f").ok());
  CHECK(sim::ParseTrace(header + ",x\n1,2,3\n", "f").status().message() == "f:1: more than 16384 columns");
}

TEST_CASE("A cluster file gives each host its path, and is cut by whole racks") {
  auto cluster = sim::ParseCluster(kTwoRacks, "f");
  REQUIRE(cluster.ok());
  CHECK(cluster->levels == std::vector<std::string>{"example.com/block", "example.com/rack"});
  CHECK(cluster->hosts[2].path == std::vector<std::string>{"b1", "r2"});
  sim::KeepRacks(*cluster, 5);
  CHECK(cluster->hosts.size() == 3);
  sim::KeepRacks(*cluster, 1);
  CHECK(cluster->hosts.size() == 2);
  CHECK(sim::ParseCluster("host,rack\na,r\na,s\n", "f").status().message() ==
        R"(f:3: host: "a" is on line 2 too)");
}

sim::Figures ReplayOnTwoRacks(const std::string& rows) {
  const auto jobs = sim::ParseTrace("submission_time,duration,gpus,priority\n" + rows, "f").value().jobs;
  const auto cluster = sim::ParseCluster(kTwoRacks, "f").value();
  World world;
  auto& loop = dynamic_cast<sim::VirtualLoop&>(world.loop());
  return sim::FiguresOf(jobs, cluster, sim::Replay(jobs, cluster, loop, world.server()));
}

TEST_CASE("A replay measures waits, racks and allocation") {
  // One host is busy for 100 s, the gang then has all three for 100 s, and one job can never run.
  const sim::Figures figures = ReplayOnTwoRacks("0,100,8,0\n50,100,24,0\n60,1,32,0\n400,10,1,0\n");
  CHECK(figures.waits_by_gpus.at(8).p99 == 0s);
  CHECK(figures.waits_by_gpus.at(24).p99 == 50s);
  CHECK(figures.racks_per_gang == 2);
  CHECK(figures.least_racks_per_gang == 2);
  CHECK(std::abs(figures.allocation - (1.0 / 3)) < 1e-9);
  CHECK(std::abs(figures.allocation_while_jobs_wait - (1.0 / 3)) < 1e-9);
  CHECK(figures.time_with_jobs_waiting == 0.125);
  CHECK(figures.unfinished == 1);
  CHECK(figures.never_started == 1);
}

TEST_CASE("A job that is evicted in a replay runs again") {
  const sim::Figures figures = ReplayOnTwoRacks("0,100,8,0\n0,100,8,0\n0,100,8,0\n10,10,4,5\n");
  CHECK(figures.evictions == 1);
  CHECK(figures.unfinished == 0);
  CHECK(figures.waits_by_gpus.at(4).p99 < 5s);
}

}  // namespace
}  // namespace muster::test
