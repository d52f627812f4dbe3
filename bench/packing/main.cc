// FGD's experiment: pods arrive one at a time until they ask for 130% of the GPUs, and none leaves. GPUs are
// DRA devices of consumable capacity. The figure is the share of them that is allocated.
#include <cstdlib>
#include <iostream>

#include <CLI/CLI.hpp>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "base/text.h"
#include "bench/packing/fgd.h"
#include "proto/kinds/kinds.h"
#include "tests/support/world.h"

namespace muster::packing {
namespace {

using sim::Builder;

// What FGD's authors report for the list as it is.
constexpr double kPublishedByFgd = 95.4;

struct Settings {
  std::string machines;
  std::string tasks;
  unsigned seeds = 0;
  std::string profile;
  std::vector<std::string> only;
};

void PutMachine(test::World& world, const Machine& machine) {
  world.Put(sim::MakeNode(machine.name, {{"cpu", Cat(machine.millicores, "m")},
                                         {"memory", Cat(machine.mebibytes, "Mi")},
                                         {"pods", "1001"}})
                .Labels({{"model", machine.model}}));
  const std::string name = JsonString(machine.name);
  Builder slice(kResourceSlices, "", machine.name);
  slice.Spec(Cat(R"({"driver":"gpu.example.com","nodeName":)", name, R"(,"pool":{"name":)", name,
                 R"(,"generation":1,"resourceSliceCount":1}})"));
  for (int64_t i = 0; i < machine.gpus; ++i)
    slice.Spec(Cat(R"({"devices":[{"name":"gpu-)", i,
                   R"(","allowMultipleAllocations":true,"capacity":{"compute":{"value":"1000"}}}]})"));
  world.Put(slice);
}

void PutTask(test::World& world, const std::string& name, const Task& task) {
  Builder pod =
      sim::MakePod(name, {{"cpu", Cat(task.millicores, "m")}, {"memory", Cat(task.mebibytes, "Mi")}});
  if (task.milli() > 0) {
    world.Put(Builder(kResourceClaims, "default", name)
                  .Spec(Cat(R"({"devices":{"requests":[{"name":"gpu","exactly":{"deviceClassName":"gpu",)",
                            R"("allocationMode":"ExactCount","count":)", task.gpus,
                            R"(,"capacity":{"requests":{"compute":")", task.share, R"("}}}}]}})")));
    pod.Spec(Cat(R"({"resourceClaims":[{"name":"gpu","resourceClaimName":")", name, R"("}]})"));
  }
  if (!task.models.empty()) {
    const auto quote = [](std::string* out, const std::string& model) { *out += JsonString(model); };
    pod.Spec(Cat(R"({"affinity":{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":)",
                 R"({"nodeSelectorTerms":[{"matchExpressions":[{"key":"model","operator":"In","values":[)",
                 absl::StrJoin(task.models, ",", quote), "]}]}]}}}}"));
  }
  world.Put(pod);
}

int64_t AllocatedByMuster(std::span<const Machine> machines, const Tasks& arrivals,
                          const std::string& profile) {
  test::World world(profile);
  world.Put(Builder(kDeviceClasses, "", "gpu"));
  for (const Machine& machine : machines) PutMachine(world, machine);
  int64_t allocated = 0;
  for (size_t i = 0; i < arrivals.size(); ++i) {
    const std::string name = Cat("pod-", i);
    PutTask(world, name, arrivals[i]);
    world.Run(std::chrono::milliseconds(1));
    if (!world.Pod(name).node.empty()) allocated += arrivals[i].milli();
  }
  return allocated;
}

// NOLINTBEGIN(modernize-use-std-format): g++ 12 has no std::format.
absl::Status RunAll(const Settings& settings) {
  const absl::StatusOr<std::vector<Machine>> machines = ReadMachines(settings.machines);
  if (!machines.ok()) return machines.status();
  const absl::StatusOr<Tasks> list = ReadTasks(settings.tasks);
  if (!list.ok()) return list.status();
  if (const auto config = test::ProfileWith(settings.profile); !config.ok()) return config.status();
  const auto percent = [&](int64_t milli) {
    return 100 * static_cast<double>(milli) / static_cast<double>(CapacityOf(*machines) * settings.seeds);
  };
  std::cout << absl::StrFormat("GPUs allocated, mean of %d seeds\n%-14s %8s %8s\n", settings.seeds, "mix",
                               "Muster", "FGD");
  for (const Mix& mix : Mixes()) {
    if (!settings.only.empty() && std::ranges::count(settings.only, mix.name) == 0) continue;
    int64_t ours = 0;
    int64_t theirs = 0;
    for (unsigned seed = 1; seed <= settings.seeds; ++seed) {
      std::mt19937 random(seed);
      const Tasks arrivals = Arrivals(mix.resample(*list, *machines, random), *machines, random);
      ours += AllocatedByMuster(*machines, arrivals, settings.profile);
      theirs += AllocatedByFgd(*machines, arrivals, random);
    }
    const bool is_published = mix.name == Mixes()[0].name && settings.tasks.ends_with("/openb-pods.csv");
    const bool met = ours >= theirs && (!is_published || percent(ours) > kPublishedByFgd);
    std::cout << absl::StrFormat("%-14s %7.2f%% %7.2f%%  %s: level with FGD or better%s\n", mix.name,
                                 percent(ours), percent(theirs), met ? "met" : "MISSED",
                                 is_published ? Cat(", and above its published ", kPublishedByFgd, "%") : "")
              << std::flush;
  }
  return absl::OkStatus();
}
// NOLINTEND(modernize-use-std-format)

int Main(int argc, char** argv) {
  Settings settings;
  CLI::App app("Fills a cluster with a GPU trace's pods, under Muster and under a model of FGD.");
  app.add_option("--nodes", settings.machines, "CSV; by default traces/openb-nodes.csv in $MUSTER_DATA_DIR");
  app.add_option("--pods", settings.tasks, "CSV; by default traces/openb-pods.csv there");
  app.add_option("--seeds", settings.seeds, "How many orders of arrival to average")
      ->default_val(3)
      ->check(CLI::Range(1, 1000));
  app.add_option("--profile", settings.profile, "A profile of your own, given as YAML");
  std::vector<std::string> names;
  std::ranges::transform(Mixes(), std::back_inserter(names), &Mix::name);
  app.add_option("--only", settings.only, "Run only these mixes")->check(CLI::IsMember(names));
  CLI11_PARSE(app, argc, argv);

  const char* data = std::getenv("MUSTER_DATA_DIR");
  if ((settings.machines.empty() || settings.tasks.empty()) && (data == nullptr || *data == '\0')) {
    std::cout << "Skipping FGD's experiment: set MUSTER_DATA_DIR, or give --nodes and --pods.\n";
    return 0;
  }
  if (settings.machines.empty()) settings.machines = Cat(data, "/traces/openb-nodes.csv");
  if (settings.tasks.empty()) settings.tasks = Cat(data, "/traces/openb-pods.csv");
  const absl::Status status = RunAll(settings);
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}

}  // namespace
}  // namespace muster::packing

int main(int argc, char** argv) { return muster::packing::Main(argc, argv); }
