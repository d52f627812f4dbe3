#pragma once

#include <span>
#include <string>

#include "bench/race/results.h"

namespace muster::race {

// Markdown tables of the figures and of Muster's ratios, with each missed target in bold.
std::string Report(std::span<const Race> races);

// An SVG picture of the rates.
std::string Chart(std::span<const Race> races);

}  // namespace muster::race
