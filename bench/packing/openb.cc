#include "bench/packing/openb.h"

#include <algorithm>
#include <array>

#include <absl/strings/str_split.h>

#include "base/text_file.h"
#include "sim/trace/csv_table.h"

namespace muster::packing {
namespace {

constexpr int64_t kMaxGpus = 32;

template <typename Row>
absl::StatusOr<std::vector<Row>> ReadRows(const std::string& path, Row (*read)(sim::CsvTable&, size_t)) {
  const absl::StatusOr<std::string> text = ReadTextFile(path);
  if (!text.ok()) return text.status();
  absl::StatusOr<sim::CsvTable> table =
      sim::CsvTable::Parse(*text, path, std::array{std::string_view("cpu_milli")});
  if (!table.ok()) return table.status();
  std::vector<Row> rows;
  rows.reserve(table->row_count());
  for (size_t row = 0; row < table->row_count(); ++row) rows.push_back(read(*table, row));
  if (!table->status().ok()) return table->status();
  return rows;
}

int64_t Number(sim::CsvTable& table, size_t row, std::string_view column, int64_t most = INT32_MAX) {
  return table.Whole(row, table.Require({&column, 1}), 0, most);
}

std::string Text(sim::CsvTable& table, size_t row, std::string_view column) {
  const std::optional<size_t> found = table.Find({&column, 1});
  return found ? table.OptionalText(row, *found) : "";
}

// The standard's distributions differ between libraries.
template <typename T>
const T& AnyOf(const std::vector<T>& items, std::mt19937& random) {
  return items[random() % items.size()];
}

// Draws tasks that are `chosen` until they make up `part` of the list by `measure`. The others stay.
Mix Boosted(std::string name, double part, bool (*chosen)(const Task&), int64_t (*measure)(const Task&)) {
  return {std::move(name),
          [=](const Tasks& list, std::span<const Machine> /*machines*/, std::mt19937& random) {
            Tasks pool;
            Tasks mixed;
            int64_t others = 0;
            int64_t all = 0;
            for (const Task& task : list) {
              all += measure(task);
              if (chosen(task)) {
                pool.push_back(task);
              } else if (part < 1 || measure(task) == 0) {
                mixed.push_back(task);
                others += measure(task);
              }
            }
            const double wanted =
                part < 1 ? static_cast<double>(others) * part / (1 - part) : static_cast<double>(all);
            for (int64_t sum = 0; !pool.empty() && static_cast<double>(sum) < wanted;
                 sum += measure(mixed.back()))
              mixed.push_back(AnyOf(pool, random));
            return mixed;
          }};
}

// Ties that part of the tasks with GPUs to the model of a machine that could hold them.
Mix Tied(std::string name, uint32_t percent) {
  return {std::move(name), [=](Tasks list, std::span<const Machine> machines, std::mt19937& random) {
            for (Task& task : list) {
              if (task.gpus == 0 || random() % 100 >= percent) continue;
              std::vector<const Machine*> holding;
              for (const Machine& each : machines) {
                if (each.gpus >= task.gpus && each.millicores >= task.millicores &&
                    each.mebibytes >= task.mebibytes)
                  holding.push_back(&each);
              }
              if (!holding.empty()) task.models = {AnyOf(holding, random)->model};
            }
            return list;
          }};
}

}  // namespace

bool Task::MayRunOn(const Machine& machine) const {
  return models.empty() || std::ranges::count(models, machine.model) > 0;
}

absl::StatusOr<std::vector<Machine>> ReadMachines(const std::string& path) {
  return ReadRows<Machine>(path, [](sim::CsvTable& table, size_t row) {
    return Machine{Text(table, row, "sn"), Text(table, row, "model"), Number(table, row, "cpu_milli"),
                   Number(table, row, "memory_mib"), Number(table, row, "gpu", kMaxGpus)};
  });
}

absl::StatusOr<Tasks> ReadTasks(const std::string& path) {
  absl::StatusOr<Tasks> tasks = ReadRows<Task>(path, [](sim::CsvTable& table, size_t row) {
    return Task{Number(table, row, "cpu_milli"), Number(table, row, "memory_mib"),
                Number(table, row, "num_gpu", kMaxGpus), Number(table, row, "gpu_milli", kWholeGpu),
                absl::StrSplit(Text(table, row, "gpu_spec"), '|', absl::SkipEmpty())};
  });
  if (tasks.ok() && std::ranges::none_of(*tasks, &Task::milli))
    return absl::InvalidArgumentError(path + ": no pod asks for a GPU");
  return tasks;
}

std::vector<Mix> Mixes() {
  const auto milli = [](const Task& task) { return task.milli(); };
  const auto one = [](const Task& /*task*/) { return int64_t{1}; };
  const auto is_multi = [](const Task& task) { return task.gpus > 1; };
  const auto is_share = [](const Task& task) { return task.milli() > 0 && task.share < kWholeGpu; };
  return {{"default", [](const Tasks& list, std::span<const Machine> /*machines*/,
                         std::mt19937& /*random*/) { return list; }},
          Boosted("multi-gpu-20", 0.2, is_multi, milli),
          Boosted("multi-gpu-50", 0.5, is_multi, milli),
          Boosted("shares-60", 0.6, is_share, milli),
          Boosted("shares-100", 1, is_share, milli),
          Tied("models-10", 10),
          Tied("models-33", 33),
          Boosted("no-gpu-25", 0.25, [](const Task& task) { return task.milli() == 0; }, one)};
}

int64_t CapacityOf(std::span<const Machine> machines) {
  int64_t milli = 0;
  for (const Machine& machine : machines) milli += machine.gpus * kWholeGpu;
  return milli;
}

Tasks Arrivals(const Tasks& list, std::span<const Machine> machines, std::mt19937& random) {
  const int64_t wanted = CapacityOf(machines) * 13 / 10;
  Tasks left = list;
  Tasks arrivals;
  for (int64_t asked = 0; asked < wanted; asked += arrivals.back().milli()) {
    if (left.empty()) {
      arrivals.push_back(AnyOf(list, random));
      continue;
    }
    std::swap(left[random() % left.size()], left.back());
    arrivals.push_back(left.back());
    left.pop_back();
  }
  return arrivals;
}

}  // namespace muster::packing
