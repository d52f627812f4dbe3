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

CsvTable::Cells AsColumnNames(CsvTable::Cells cells) {
  for (std::string& cell : cells) cell = CsvTable::AsColumnName(cell);
  return cells;
}

std::optional<CsvTable::Layout> LayoutWithHeader(std::string_view line, CsvTable::Names landmark) {
  for (const char separator : {',', ';', '\t', '|'}) {
    CsvTable::Cells header = CsvTable::SplitQuoted(line, separator);
    const CsvTable::Cells names = AsColumnNames(header);
    if (std::ranges::find_first_of(names, landmark) == names.end()) continue;
    const auto split = [separator](std::string_view row) -> absl::StatusOr<CsvTable::Cells> {
      if (std::ranges::count(row, '"') % 2 != 0)
        return absl::InvalidArgumentError("a quote is not closed on this line");
      return CsvTable::SplitQuoted(row, separator);
    };
    return CsvTable::Layout{.header = std::move(header), .separator = separator, .split = split};
  }
  return std::nullopt;
}

std::string ListOf(CsvTable::Names names) {
  std::string list;
  for (const std::string_view name : names) list += Cat(list.empty() ? "" : " or ", Quoted(name));
  return list;
}

}  // namespace

CsvTable::Cells CsvTable::SplitQuoted(std::string_view line, char separator) {
  using Rule = boost::escaped_list_separator<char>;
  // With no escape character it cannot throw.
  const boost::tokenizer<Rule, std::string_view::const_iterator> tokens(line, Rule("", {separator}, "\""));
  Cells cells;
  for (const std::string& token : tokens) {
    cells.push_back(absl::StrReplaceAll(token, {{"\u00A0", " "}}));
    absl::StripAsciiWhitespace(&cells.back());
    if (cells.size() > kMaxColumns) return cells;
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::string CsvTable::AsColumnName(std::string_view cell) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(ToAbsl(cell)), {{" ", "_"}, {"-", "_"}});
}

absl::StatusOr<CsvTable> CsvTable::Parse(std::string_view text, std::string source, Names landmark) {
  size_t number = 0;
  for (const absl::string_view line : absl::StrSplit(ToAbsl(text), '\n')) {
    if (++number > kMaxLinesToHeader) break;
    if (FromAbsl(line).starts_with('#')) continue;
    if (std::optional<Layout> layout = LayoutWithHeader(FromAbsl(line), landmark)) {
      layout->header_line = number;
      return Parse(text, std::move(source), *std::move(layout));
    }
  }
  return absl::NotFoundError(Cat(source, ": expected a header line with a column ", ListOf(landmark)));
}

absl::StatusOr<CsvTable> CsvTable::Parse(std::string_view text, std::string source, Layout layout) {
  CsvTable table;
  table.source_ = std::move(source);
  table.header_ = AsColumnNames(layout.header);
  table.is_read_.resize(table.header_.size());
  table.layout_ = std::move(layout);
  if (table.header_.size() > kMaxColumns) table.FailAtHeader(Cat("more than ", kMaxColumns, " columns"));
  size_t number = 0;
  for (const absl::string_view each : absl::StrSplit(ToAbsl(text), '\n')) {
    if (!table.status_.ok()) break;
    const std::string_view line = FromAbsl(each);
    if (++number == table.layout_.header_line || line.empty()) continue;
    if (number < table.layout_.header_line) {
      if (!line.starts_with('#') && std::ranges::any_of(line, absl::ascii_isalnum))
        ++table.lines_above_header_;
    } else if (line.starts_with('#')) {
      table.SkipComment(number, line);
    } else {
      table.AddRow(number, line);
    }
  }
  if (table.rows_.empty()) table.FailAtHeader("no row follows the header");
  if (!table.status_.ok()) return table.status_;
  return table;
}

// A first cell may begin with the sign too, such as a job's name or a spreadsheet's #N/A.
void CsvTable::SkipComment(size_t number, std::string_view line) {
  if (line.starts_with("# ") || line.find(layout_.separator) == std::string_view::npos) return;
  FailAt(number, R"(this may be a row or a comment; quote its first cell, or begin it with "# ")");
}

void CsvTable::AddRow(size_t number, std::string_view line) {
  const absl::StatusOr<Cells> cells = layout_.split(line);
  if (!cells.ok()) FailAt(number, FromAbsl(cells.status().message()));
  if (!cells.ok() || cells->empty()) return;
  const std::string first = AsColumnName(cells->front());
  // Files that were joined end to end repeat the header.
  if (first == header_[0] && AsColumnNames(*cells) == header_) return;
  if (first == "total" || first == "totals") FailAt(number, "this looks like a row of totals; remove it");
  if (cells->size() > header_.size())
    FailAt(number, Cat("found ", cells->size(), " cells, and the header has ", header_.size()));
  if (rows_.size() == kMaxRows) FailAt(number, Cat("more than ", kMaxRows, " rows"));
  rows_.push_back({number, line});
}

std::optional<size_t> CsvTable::Find(Names names) {
  std::optional<size_t> found;
  for (size_t column = 0; column < header_.size(); ++column) {
    if (std::ranges::count(names, header_[column]) == 0) continue;
    if (found) {
      FailAtHeader(Cat("columns ", Quoted(header_[*found]), " and ", Quoted(header_[column]),
                       " mean the same; keep one"));
    }
    found = column;
    is_read_[column] = true;
  }
  return found;
}

std::optional<size_t> CsvTable::FindBest(Names names) {
  for (const std::string_view& name : names) {
    if (const std::optional<size_t> column = Find({&name, 1})) return column;
  }
  return std::nullopt;
}

size_t CsvTable::Require(Names names) {
  const std::optional<size_t> column = Find(names);
  if (!column) FailAtHeader(Cat("expected a column ", ListOf(names)));
  return column.value_or(0);
}

std::vector<std::string> CsvTable::UnreadColumns() const {
  std::vector<std::string> names;
  for (size_t column = 0; column < header_.size(); ++column) {
    if (!is_read_[column])
      names.push_back(header_[column].empty() ? Cat("column ", column + 1) : layout_.header[column]);
  }
  return names;
}

std::string CsvTable::OptionalText(size_t row, size_t column) {
  // Each row was split once before, so this cannot fail.
  if (std::exchange(split_row_, row) != row) cells_ = *layout_.split(rows_[row].text);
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
  if (layout_.separator == ';' && cell.size() > 4 && cell[cell.size() - 4] == '.')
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
  FailAt(LineOf(row), Cat(layout_.header[column], ": ", problem));
}

void CsvTable::FailAt(size_t line, std::string_view problem) {
  if (status_.ok())
    status_ = absl::InvalidArgumentError(Cat(source_, line > 0 ? Cat(":", line) : "", ": ", problem));
}

}  // namespace muster::sim
