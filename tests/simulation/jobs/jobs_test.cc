#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <map>
#include <string>
#include <vector>

#include <absl/strings/str_join.h>

#include "base/log.h"
#include "tests/simulation/jobs/simulation.h"
#include "tests/support/catch.h"

namespace muster::test::jobs {

TEST_CASE("jobs of real controllers start whole, finish, and lose no pod needlessly") {
  constexpr size_t kSeedsShown = 8;
  const auto [first, last] = Seeds("MUSTER_JOB_SEEDS", "1-300");
  const char* trace = std::getenv("MUSTER_JOB_TRACE");
  log::Configure(log::Format::kText, trace != nullptr && std::string(trace) == "log" ? 2 : -1);
  std::map<std::string, std::vector<unsigned>> failing;
  Outcome total;
  int failed = 0;
  for (unsigned seed = first; seed <= last; ++seed) {
    const Outcome outcome = SimulateJobs(seed, trace == nullptr ? nullptr : &std::cout);
    total.starts_checked += outcome.starts_checked;
    total.finished += outcome.finished;
    total.given_up += outcome.given_up;
    if (!outcome.finding) continue;
    ++failed;
    const std::string kind = Cat(outcome.finding->invariant, ", ", outcome.finding->job_kind);
    failing[kind].push_back(seed);
    if (failing[kind].size() <= kSeedsShown)
      std::cout << "seed " << seed << ": " << kind << ": " << outcome.finding->text << '\n';
  }
  std::cout << failed << " of " << last - first + 1 << " seeds fail; " << total.starts_checked
            << " starts checked, " << total.finished << " jobs finished, " << total.given_up
            << " given up for lack of room\n";
  for (const auto& [kind, seeds] : failing) {
    const std::vector shown(seeds.begin(),
                            seeds.begin() + static_cast<int>(std::min(seeds.size(), kSeedsShown)));
    std::cout << "  " << seeds.size() << " " << kind << ": " << absl::StrJoin(shown, " ") << '\n';
  }
  INFO("To trace one: MUSTER_JOB_SEEDS=SEED MUSTER_JOB_TRACE=1 build/bin/simulation_test 'jobs*'");
  CHECK(failed == 0);
}

TEST_CASE("the oracle of the jobs finds faults that are planted") {
  log::Configure(log::Format::kText, -1);
  const Sabotage no_gangs{.plugins = "{multiPoint: {disabled: [{name: GangScheduling}]}}"};
  const auto [sabotage, text] = GENERATE_COPY(table<Sabotage, std::string>({
      {no_gangs, "but it needs"},
      {no_gangs, "has no room"},
      {{.stays_down = true}, "has room, but waits"},
      {{.deletes = true}, "its run lacks no pod"},
  }));
  CAPTURE(text);
  std::string found;
  for (unsigned seed = 1; seed <= 200 && found.find(text) == std::string::npos; ++seed)
    found = SimulateJobs(seed, nullptr, sabotage).finding.value_or(Finding()).text;
  CHECK_THAT(found, HasSubstring(text));
}

TEST_CASE("the oracle's room takes shapes and exclusive racks into account") {
  const Need gpu{{.gpus = 3, .cpu = 1}};
  Room room({{{.gpus = 4, .cpu = 8}, 0}, {{.gpus = 4, .cpu = 8}, 0}, {{.gpus = 4, .cpu = 8}, 1}});
  CHECK(room.Fits({gpu, gpu, gpu, {{.cpu = 7}}}));
  CHECK_FALSE(room.Fits({gpu, gpu, gpu, gpu}));
  const Need a{gpu.shape, "set/a"};
  const Need b{gpu.shape, "set/b"};
  CHECK(room.Fits({a, b, b}));
  CHECK_FALSE(room.Fits({a, a, a}));
  room.Take(a, 0);
  CHECK(room.Fits({a, b, {{.cpu = 1}}}));
  CHECK_FALSE(room.Fits({{{.cpu = 1}, "set/b"}, {{.cpu = 1}, "set/c"}}));
  room.Take({{.gpus = 40, .cpu = 80}}, 0);
  CHECK(room.Fits({gpu, gpu}));
}

}  // namespace muster::test::jobs
