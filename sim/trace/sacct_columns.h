#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "sim/trace/csv_table.h"

// The columns of sacct that are read. Each has its names in lower case, the best first.
namespace muster::sim::sacct {

inline constexpr auto kId = std::to_array<std::string_view>({"jobid", "jobidraw"});
inline constexpr auto kSubmit = std::to_array<std::string_view>({"submit"});
inline constexpr auto kEligible = std::to_array<std::string_view>({"eligible"});
inline constexpr auto kStart = std::to_array<std::string_view>({"start"});
inline constexpr auto kEnd = std::to_array<std::string_view>({"end"});
inline constexpr auto kElapsed = std::to_array<std::string_view>({"elapsedraw", "elapsed"});
// With fixed widths, sacct cuts the header off too.
inline constexpr auto kLimit = std::to_array<std::string_view>({"timelimitraw", "timelimitr", "timelimit"});
inline constexpr auto kNodes = std::to_array<std::string_view>({"nnodes", "allocnodes"});
inline constexpr auto kAllocated = std::to_array<std::string_view>({"alloctres"});
inline constexpr auto kRequested = std::to_array<std::string_view>({"reqtres"});
inline constexpr auto kState = std::to_array<std::string_view>({"state"});
inline constexpr auto kPriority = std::to_array<std::string_view>({"priority"});
inline constexpr auto kUser = std::to_array<std::string_view>({"user", "uid"});
inline constexpr auto kAccount = std::to_array<std::string_view>({"account"});
inline constexpr auto kPartition = std::to_array<std::string_view>({"partition"});

inline bool IsRead(std::string_view name) {
  constexpr auto kAll = std::to_array<CsvTable::Names>({kId, kSubmit, kEligible, kStart, kEnd, kElapsed,
                                                        kLimit, kNodes, kAllocated, kRequested, kState,
                                                        kPriority, kUser, kAccount, kPartition});
  return std::ranges::any_of(kAll,
                             [&](CsvTable::Names names) { return std::ranges::count(names, name) > 0; });
}

}  // namespace muster::sim::sacct
