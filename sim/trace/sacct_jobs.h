#pragma once

#include "sim/trace/csv_table.h"
#include "sim/trace/trace.h"

namespace muster::sim {

// Adds the jobs of sacct's output that ran on GPUs, and counts every other row as left out. It stops at the
// first job that is past the limit. Errors are recorded on `table`.
void ReadSacctJobs(CsvTable& table, Trace& trace);

}  // namespace muster::sim
