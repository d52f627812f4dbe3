#pragma once

#include <cstdint>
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
  static constexpr size_t kMaxRows = 1'000'000;

  // The header is the first line with a cell that is one of `landmark`. `source` names the text in errors.
  // `text` outlives the table.
  static absl::StatusOr<CsvTable> Parse(std::string_view text, std::string source, Names landmark);

  // In lower case, with "_" for spaces and dashes. A column may have no name.
  const std::vector<std::string>& header() const { return header_; }
  size_t row_count() const { return rows_.size(); }
  std::optional<size_t> Find(Names names);
  // Records an error, and yields column 0, if there is no such column.
  size_t Require(Names names);

  // Records an error if the cell is empty.
  std::string Text(size_t row, size_t column);
  std::string OptionalText(size_t row, size_t column);
  double Number(size_t row, size_t column, int64_t min, int64_t max);
  int64_t Whole(size_t row, size_t column, int64_t min, int64_t max);

  size_t LineOf(size_t row) const { return rows_[row].line; }
  void Fail(size_t row, size_t column, std::string_view problem);
  const absl::Status& status() const { return status_; }

 private:
  struct Row {
    size_t line = 0;
    std::string_view text;
  };

  bool TakeAsHeader(std::string_view line, Names landmark);
  void SkipComment(size_t number, std::string_view line);
  void AddRow(size_t number, std::string_view line);
  void FailAt(size_t line, std::string_view problem);

  std::string source_;
  char separator_ = ',';
  size_t header_line_ = 0;
  std::vector<std::string> header_;
  std::vector<Row> rows_;
  // Only the row that was read last is kept as cells.
  std::optional<size_t> split_row_;
  std::vector<std::string> cells_;
  absl::Status status_;
};

}  // namespace muster::sim
