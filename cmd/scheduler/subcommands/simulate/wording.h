#pragma once

#include <string>
#include <vector>

#include "base/event_loop.h"

// How the output of traces and comparisons writes times, numbers and lists.
namespace muster::wording {

// Returns [DAYS-]HH:MM:SS, as Slurm writes it.
std::string Clock(Duration span);
std::string Fixed(double number, int decimals);
// Returns a JSON number of seconds, to the millisecond.
std::string Seconds(Duration span);

// Returns a JSON list with one item on each line, as a member of the top object.
std::string JsonLines(const std::vector<std::string>& items);
std::string JsonStrings(const std::vector<std::string>& texts);

// Returns how many rows a table may have: all for a file or a pipe, and a screenful for a terminal.
size_t RowsToShow(size_t rows);
// Returns the line below a table that shows only some of its rows, or else an empty string.
std::string RowsLeftOff(size_t shown, size_t rows, const std::string& which);

}  // namespace muster::wording
