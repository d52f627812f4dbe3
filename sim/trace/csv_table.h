#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <absl/status/statusor.h>

namespace muster::sim {

// A table with a header, whose cells are separated by commas, semicolons, tabs or bars. Lines above the
// header, empty rows and lines that start with "#" are skipped.
//
// Reading a bad cell records an error and yields a fallback, so a reader takes all its cells and checks
// status() once. The first error wins, and reads `FILE:LINE: duration: expected ...`.
class CsvTable {
 public:
  // The names that a column may go by, in lower case. Messages use the first.
  using Names = std::span<const std::string_view>;

  // A spreadsheet has no more columns than this.
  static constexpr size_t kMaxColumns = 16384;
  static constexpr size_t kMaxRows = 10'000'000;
  static constexpr size_t kMaxLinesToHeader = 1000;

  using Cells = std::vector<std::string>;

  // How the lines of a text become rows.
  struct Layout {
    size_t header_line = 0;  // Rows begin after it. It is 0 if the text itself has no header.
    Cells header;
    char separator = ',';
    // Returns no cell for a line that is no row.
    std::function<absl::StatusOr<Cells>(std::string_view line)> split;
  };

  // Splits a line whose cells may be in double quotes, up to the first cell past the limit.
  static Cells SplitQuoted(std::string_view line, char separator);
  // Returns the name in lower case, with "_" for spaces and dashes.
  static std::string AsColumnName(std::string_view cell);

  // The header is the first line with a cell that is one of `landmark`. `source` names the text in errors.
  // `text` outlives the table. The error is NotFound exactly when there is no such line.
  static absl::StatusOr<CsvTable> Parse(std::string_view text, std::string source, Names landmark);
  static absl::StatusOr<CsvTable> Parse(std::string_view text, std::string source, Layout layout);

  // As AsColumnName gives them. A column may have no name.
  const std::vector<std::string>& header() const { return header_; }
  size_t row_count() const { return rows_.size(); }
  // How many lines above the header were neither empty nor comments.
  size_t lines_above_header() const { return lines_above_header_; }

  // Records an error if several columns have one of the names.
  std::optional<size_t> Find(Names names);
  // Takes the earliest of the names that a column has.
  std::optional<size_t> FindBest(Names names);
  // Records an error, and yields column 0, if there is no such column.
  size_t Require(Names names);
  // Returns the columns that none of these three has yielded, as the header spells them.
  std::vector<std::string> UnreadColumns() const;

  // Records an error if the cell is empty.
  std::string Text(size_t row, size_t column);
  std::string OptionalText(size_t row, size_t column);
  double Number(size_t row, size_t column, int64_t min, int64_t max);
  int64_t Whole(size_t row, size_t column, int64_t min, int64_t max);

  size_t LineOf(size_t row) const { return rows_[row].line; }
  void Fail(size_t row, size_t column, std::string_view problem);
  void FailAtHeader(std::string_view problem) { FailAt(layout_.header_line, problem); }
  const absl::Status& status() const { return status_; }

 private:
  struct Row {
    size_t line = 0;
    std::string_view text;
  };

  void SkipComment(size_t number, std::string_view line);
  void AddRow(size_t number, std::string_view line);
  void FailAt(size_t line, std::string_view problem);

  std::string source_;
  Layout layout_;
  std::vector<std::string> header_;
  std::vector<bool> is_read_;
  size_t lines_above_header_ = 0;
  std::vector<Row> rows_;
  // Only the row that was read last is kept as cells.
  std::optional<size_t> split_row_;
  std::vector<std::string> cells_;
  absl::Status status_;
};

}  // namespace muster::sim
