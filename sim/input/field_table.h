#pragma once

#include <string_view>

namespace muster::sim {

// Returns the table's words for a shape; see field_table.cc. They are empty if it has no entry.
std::string_view WordsOfShape(std::string_view shape);

// For a field that people often put at the wrong level, says where it belongs. Otherwise it is empty.
std::string_view HomeOfField(std::string_view field);

}  // namespace muster::sim
