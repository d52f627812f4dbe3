#pragma once

#include <cstdint>
#include <functional>
#include <random>
#include <span>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

// Alibaba's 2023 GPU trace, and the lists of pods that FGD's experiment makes of it.
namespace muster::packing {

inline constexpr int64_t kWholeGpu = 1000;

struct Machine {
  std::string name;
  std::string model;
  int64_t millicores = 0;
  int64_t mebibytes = 0;
  int64_t gpus = 0;
};

struct Task {
  int64_t milli() const { return gpus * share; }
  bool MayRunOn(const Machine& machine) const;

  int64_t millicores = 0;
  int64_t mebibytes = 0;
  int64_t gpus = 0;
  int64_t share = 0;                // The thousandths of each GPU.
  std::vector<std::string> models;  // Empty for any.
};
using Tasks = std::vector<Task>;

absl::StatusOr<std::vector<Machine>> ReadMachines(const std::string& path);
absl::StatusOr<Tasks> ReadTasks(const std::string& path);

struct Mix {
  std::string name;
  std::function<Tasks(const Tasks&, std::span<const Machine>, std::mt19937&)> resample;
};
// The first is the list as it is.
std::vector<Mix> Mixes();

// Returns the tasks in random order, cut or topped up until they ask for 130% of the GPUs.
Tasks Arrivals(const Tasks& list, std::span<const Machine> machines, std::mt19937& random);
int64_t CapacityOf(std::span<const Machine> machines);

}  // namespace muster::packing
