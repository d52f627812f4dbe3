#pragma once

#include <array>
#include <string>
#include <string_view>

#include "sim/trace/csv_table.h"
#include "sim/trace/trace.h"

// Reads a trace that someone has written or exported as a table, with one job in each row.
namespace muster::sim {

// A table with one of these columns is not the output of sacct, whatever its other columns are called.
inline constexpr auto kGpuCountNames = std::to_array<std::string_view>(
    {"num_gpu", "num_gpus", "gpus", "gpu_num", "gpu_count", "ngpus", "numgpus", "gpu"});

absl::StatusOr<CsvTable> ParseCsvOfJobs(std::string_view text, const std::string& source);

// Adds the jobs in the order of their rows, and stops at the first that is past the limit. Errors are
// recorded on `table`.
void ReadCsvJobs(CsvTable& table, Trace& trace);

}  // namespace muster::sim
