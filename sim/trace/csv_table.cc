#include "sim/trace/csv_table.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <boost/tokenizer.hpp>

#include "base/text.h"

namespace muster::sim {
namespace {

// Stops at the first cell past the limit.
std::vector<std::string> CellsOf(std::string_view line, char separator) {
  using Rule = boost::escaped_list_separator<char>;
  // With no escape character it cannot throw.
  const boost::tokenizer<Rule, std::string_view::const_iterator> tokens(line, Rule("", {separator}, "\""));
  std::vector<std::string> cells;
  for (const std::string& token : tokens) {
    cells.push_back(absl::StrReplaceAll(token, {{"\u00A0", " "}}));
    absl::StripAsciiWhitespace(&cells.back());
    if (cells.size() > CsvTable::kMaxColumns) return cells;
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::vector<std::string> AsColumnNames(std::vector<std::string> cells) {
  for (std::string& cell : cells)
    cell = absl::StrReplaceAll(absl::AsciiStrToLower(cell), {{" ", "_"}, {"-", "_"}});
  return cells;
}

std::string ListOf(CsvTable::Names names) {
  std::string list;
  for (const std::string_view name : names) list += Cat(list.empty() ? "" : " or ", Quoted(name));
  return list;
}

}  // namespace

absl::StatusOr<CsvTable> CsvTable::Parse(std::string_view text, std::string source, Names landmark) {
  CsvTable table;
  table.source_ = std::move(source);
  size_t number = 0;
  for (const absl::string_view line : absl::StrSplit(ToAbsl(text), '\n')) {
    if (!table.status_.ok()) break;
    ++number;
    if (line.empty()) continue;
    if (FromAbsl(line).starts_with('#')) {
      table.SkipComment(number, FromAbsl(line));
    } else if (table.header_line_ != 0) {
      table.AddRow(number, FromAbsl(line));
    } else if (table.TakeAsHeader(FromAbsl(line), landmark)) {
      table.header_line_ = number;
      if (table.header_.size() > kMaxColumns)
        table.FailAt(number, Cat("more than ", kMaxColumns, " columns"));
    }
  }
  if (table.header_line_ == 0) {
    return absl::InvalidArgumentError(
        Cat(table.source_, ": expected a header line with a column ", ListOf(landmark)));
  }
  if (table.rows_.empty()) table.FailAt(table.header_line_, "no row follows the header");
  if (!table.status_.ok()) return table.status_;
  return table;
}

bool CsvTable::TakeAsHeader(std::string_view line, Names landmark) {
  for (const char separator : {',', ';', '\t', '|'}) {
    std::vector<std::string> names = AsColumnNames(CellsOf(line, separator));
    if (std::ranges::find_first_of(names, landmark) == names.end()) continue;
    separator_ = separator;
    header_ = std::move(names);
    return true;
  }
  return false;
}

// A first cell may begin with the sign too, such as a job's name or a spreadsheet's #N/A.
void CsvTable::SkipComment(size_t number, std::string_view line) {
  if (header_line_ == 0 || line.starts_with("# ") || line.find(separator_) == std::string_view::npos) return;
  FailAt(number, R"(this may be a row or a comment; quote its first cell, or begin it with "# ")");
}

void CsvTable::AddRow(size_t number, std::string_view line) {
  if (std::ranges::count(line, '"') % 2 != 0) FailAt(number, "a quote is not closed on this line");
  std::vector<std::string> cells = CellsOf(line, separator_);
  // Files that were joined end to end repeat the header.
  if (cells.empty() || AsColumnNames(cells) == header_) return;
  if (const std::string first = absl::AsciiStrToLower(cells[0]); first == "total" || first == "totals")
    FailAt(number, "this looks like a row of totals; remove it");
  if (cells.size() > header_.size())
    FailAt(number, Cat("found ", cells.size(), " cells, and the header has ", header_.size()));
  if (rows_.size() == kMaxRows) FailAt(number, Cat("more than ", kMaxRows, " rows"));
  rows_.push_back({number, line});
}

std::optional<size_t> CsvTable::Find(Names names) {
  std::optional<size_t> found;
  for (size_t column = 0; column < header_.size(); ++column) {
    if (std::ranges::count(names, header_[column]) == 0) continue;
    if (found) {
      FailAt(header_line_, Cat("columns ", Quoted(header_[*found]), " and ", Quoted(header_[column]),
                               " mean the same; keep one"));
    }
    found = column;
  }
  return found;
}

size_t CsvTable::Require(Names names) {
  const std::optional<size_t> column = Find(names);
  if (!column) FailAt(header_line_, Cat("expected a column ", ListOf(names)));
  return column.value_or(0);
}

std::string CsvTable::OptionalText(size_t row, size_t column) {
  if (std::exchange(split_row_, row) != row) cells_ = CellsOf(rows_[row].text, separator_);
  return column < cells_.size() ? cells_[column] : "";
}

std::string CsvTable::Text(size_t row, size_t column) {
  std::string cell = OptionalText(row, column);
  if (cell.empty()) Fail(row, column, "expected a value, found none");
  return cell;
}

double CsvTable::Number(size_t row, size_t column, int64_t min, int64_t max) {
  const std::string cell = Text(row, column);
  double value = 0;
  const bool parsed = absl::SimpleAtod(cell, &value) && std::isfinite(value);
  if (!parsed || value < static_cast<double>(min) || value > static_cast<double>(max)) {
    Fail(row, column, Cat("expected a plain number from ", min, " to ", max, ", found ", Quoted(cell)));
    return static_cast<double>(min);
  }
  // In locales that separate cells by semicolons, a point often separates thousands.
  if (separator_ == ';' && cell.size() > 4 && cell[cell.size() - 4] == '.')
    Fail(row, column, Cat(Quoted(cell), " may be thousands or a fraction; write it without the point"));
  return value;
}

int64_t CsvTable::Whole(size_t row, size_t column, int64_t min, int64_t max) {
  const double value = Number(row, column, min, max);
  if (value != std::floor(value))
    Fail(row, column, Cat("expected a whole number, found ", Quoted(Text(row, column))));
  return static_cast<int64_t>(value);
}

void CsvTable::Fail(size_t row, size_t column, std::string_view problem) {
  FailAt(LineOf(row), Cat(header_[column], ": ", problem));
}

void CsvTable::FailAt(size_t line, std::string_view problem) {
  if (status_.ok()) status_ = absl::InvalidArgumentError(Cat(source_, ":", line, ": ", problem));
}

}  // namespace muster::sim
