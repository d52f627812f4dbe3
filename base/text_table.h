#pragma once

#include <string>
#include <string_view>
#include <vector>

// Text for a terminal.
namespace muster {

// With "?" for each control character, so that a name cannot move the cursor or start a line.
std::string Printable(std::string_view text);

// One line for each row, with the cells printable and in columns.
std::string AlignColumns(const std::vector<std::vector<std::string>>& rows, std::string_view indent = "");

}  // namespace muster
