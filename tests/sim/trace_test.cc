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
      "num_gpu\tnote\tduration\tsubmit_time\tid\n16\t\"x\ty\"\t60\t1e2\ta\n# later\n1\t\t1.5\t90\tb\n");
  CAPTURE(text);
  const auto jobs = sim::ParseJobs(text, "jobs.csv");
  REQUIRE(jobs.status() == absl::OkStatus());
  REQUIRE(jobs->size() == 2);
  CHECK((*jobs)[0].id == "b");
  CHECK((*jobs)[0].submitted == 0s);
  CHECK((*jobs)[0].duration == 1500ms);
  CHECK((*jobs)[1].submitted == 10s);
  CHECK((*jobs)[1].gpus == 16);
}

TEST_CASE("A bad job trace is refused with its line") {
  const std::string header = "job_id,submission_time,duration,num_gpu\n";
  const auto error = [](const std::string& text) {
    return std::string(sim::ParseJobs(text, "f").status().message());
  };
  CHECK(error("a,1,2,3\n") ==
        R"(f: expected a header line with a column "submission_time" or "submit_time")");
  CHECK(error(header) == "f:1: no row follows the header");
  CHECK(error("submission_time,num_gpu\n1,2\n") == R"(f:1: expected a column "duration")");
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

TEST_CASE("A table may be wide, up to a limit") {
  std::string header = "submission_time,duration,gpus";
  for (int column = 3; column < 16384; ++column) header += ",x";
  CHECK(sim::ParseJobs(header + "\n1,2,3\n", "f").ok());
  CHECK(sim::ParseJobs(header + ",x\n1,2,3\n", "f").status().message() == "f:1: more than 16384 columns");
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
  const auto jobs = sim::ParseJobs("submission_time,duration,gpus,priority\n" + rows, "f").value();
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
}

TEST_CASE("A job that is evicted in a replay runs again") {
  const sim::Figures figures = ReplayOnTwoRacks("0,100,8,0\n0,100,8,0\n0,100,8,0\n10,10,4,5\n");
  CHECK(figures.evictions == 1);
  CHECK(figures.unfinished == 0);
  CHECK(figures.waits_by_gpus.at(4).p99 < 5s);
}

}  // namespace
}  // namespace muster::test
