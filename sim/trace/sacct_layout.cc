#include "sim/trace/sacct_layout.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "base/text.h"
#include "sim/trace/cells.h"
#include "sim/trace/csv_jobs.h"
#include "sim/trace/sacct_columns.h"

namespace muster::sim {
namespace {

using Cells = CsvTable::Cells;

constexpr auto kSacctLandmarks =
    std::to_array<std::string_view>({"jobid", "jobidraw", "alloctres", "reqtres"});
constexpr auto kSacctTimes = std::to_array<std::string_view>({"submit", "eligible", "start", "end"});
// sacct quotes nothing, so these may hold the delimiter: "a100|h100" is a usual constraint.
constexpr auto kSacctFreeTexts =
    std::to_array<std::string_view>({"jobname", "constraints", "comment", "admincomment", "systemcomment",
                                     "extra", "submitline", "workdir", "nodelist", "flags", "licenses"});

bool IsAmong(std::string_view name, CsvTable::Names names) { return std::ranges::count(names, name) > 0; }
bool IsTresColumn(std::string_view name) { return name.find("tres") != std::string_view::npos; }
bool IsWordLetter(char letter) { return absl::ascii_isalnum(letter) || letter == '_'; }
bool IsRuler(std::string_view line) {
  return line.starts_with('-') && line.find_first_not_of("- ") == std::string_view::npos;
}

Cells Stripped(Cells cells) {
  for (std::string& cell : cells) absl::StripAsciiWhitespace(&cell);
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

bool IsSacctHeader(const Cells& header) {
  const auto has = [&](CsvTable::Names names) {
    return std::ranges::any_of(
        header, [&](const std::string& cell) { return IsAmong(CsvTable::AsColumnName(cell), names); });
  };
  const auto is_word = [](const std::string& cell) { return std::ranges::all_of(cell, IsWordLetter); };
  // sacct has about 120 columns in all.
  constexpr size_t kMaxSacctColumns = 256;
  return header.size() > 1 && header.size() <= kMaxSacctColumns && std::ranges::all_of(header, is_word) &&
         has(kSacctLandmarks) && !has(kGpuCountNames);
}

// Splits the lines of sacct -P or -p, with any --delimiter, also after a spreadsheet has saved them.
class DelimitedLines {
 public:
  DelimitedLines(std::string delimiter, const Cells& header) : delimiter_(std::move(delimiter)) {
    for (const std::string& cell : header) names_.push_back(CsvTable::AsColumnName(cell));
  }

  absl::StatusOr<Cells> operator()(std::string_view line) const {
    const bool has_quoted_cell =
        line.starts_with('"') || line.find(delimiter_ + '"') != std::string_view::npos;
    if (delimiter_.size() == 1 && has_quoted_cell && std::ranges::count(line, '"') % 2 == 0) {
      Cells cells = CsvTable::SplitQuoted(line, delimiter_[0]);
      if (cells.size() <= names_.size() && LooksRight(cells)) return cells;
    }
    const Cells pieces = absl::StrSplit(ToAbsl(line), absl::MaxSplits(delimiter_, CsvTable::kMaxColumns));
    if (Stripped(pieces).empty()) return Cells();
    if (pieces.size() < names_.size()) {
      return absl::InvalidArgumentError(Cat("found ", pieces.size(), " cells, and there are ", names_.size(),
                                            " columns; the line is cut short, or a cell has a line break"));
    }
    Cells cells = Join(pieces, 0, 0);
    if (cells.size() <= names_.size() && (pieces.size() == names_.size() || LooksRight(cells))) return cells;
    return JoinFreeText(pieces);
  }

  // Whether the times, all of one form, and the lists of resources are in their columns.
  bool LooksRight(const Cells& cells) const {
    std::optional<bool> has_dates;
    for (size_t column = 0; column < std::min(cells.size(), names_.size()); ++column) {
      const std::string& cell = cells[column];
      if (cell.empty() || CsvTable::AsColumnName(cell) == names_[column]) continue;
      if (IsTresColumn(names_[column]) && cell.find('=') == std::string::npos) return false;
      if (!IsAmong(names_[column], kSacctTimes) || IsUnknownTime(cell)) continue;
      const bool is_date = cell.size() < 9 || !std::ranges::all_of(cell, absl::ascii_isdigit);
      if ((is_date && !IsDate(cell)) || std::exchange(has_dates, is_date) == !is_date) return false;
    }
    return true;
  }

 private:
  // Makes cells of the pieces, and gives `surplus` further ones to the column `wide`.
  Cells Join(const Cells& pieces, size_t wide, size_t surplus) const {
    Cells cells;
    for (auto piece = pieces.begin(); piece != pieces.end();) {
      const size_t column = cells.size();
      auto end = piece + std::min<ptrdiff_t>(column == wide ? static_cast<ptrdiff_t>(surplus) + 1 : 1,
                                             pieces.end() - piece);
      if (delimiter_ == "," && column < names_.size() && IsTresColumn(names_[column]))
        end = EndOfTres(piece, pieces.end());
      if (delimiter_ == "," && IsOpenRange(*piece)) end = std::max(end, EndOfRange(piece, pieces.end()));
      cells.push_back(absl::StrJoin(piece, end, delimiter_));
      piece = end;
    }
    return Stripped(std::move(cells));
  }

  // Where commas also separate cells, a list of resources ends before one of its names comes again.
  static Cells::const_iterator EndOfTres(Cells::const_iterator first, Cells::const_iterator last) {
    std::set<std::string> names;
    const auto end = std::find_if(first, last, [&](const std::string& piece) {
      const size_t equals = piece.find('=');
      return equals == std::string::npos || !names.insert(piece.substr(0, equals)).second;
    });
    return std::max(end, first + 1);
  }

  // Arrays and lists of nodes have ranges such as 12_[1,3-5].
  static bool IsOpenRange(const std::string& piece) {
    const size_t bracket = piece.find_last_of("[]");
    return bracket != std::string::npos && piece[bracket] == '[';
  }
  static Cells::const_iterator EndOfRange(Cells::const_iterator first, Cells::const_iterator last) {
    const auto close = std::find_if(first + 1, last, [](const std::string& piece) {
      return piece.empty() || piece.find_first_not_of("0123456789-") != std::string::npos;
    });
    return close != last && close->find(']') != std::string::npos ? close + 1 : first + 1;
  }

  // Tries each column of free text as the one that holds the delimiter. All that fit must agree on what is
  // read.
  absl::StatusOr<Cells> JoinFreeText(const Cells& pieces) const {
    constexpr size_t kMaxSurplus = 64;
    std::set<Cells> readings;
    for (size_t wide = 0; wide < names_.size() && readings.size() < 2; ++wide) {
      // A job that waits may list several partitions.
      if (!IsAmong(names_[wide], kSacctFreeTexts) && (delimiter_ != "," || names_[wide] != "partition"))
        continue;
      for (size_t surplus = 1; surplus <= std::min(pieces.size() - names_.size(), kMaxSurplus); ++surplus) {
        Cells cells = Join(pieces, wide, surplus);
        if (cells.size() > names_.size() || !LooksRight(cells)) continue;
        for (size_t column = 0; column < cells.size(); ++column) {
          if (!sacct::IsRead(names_[column])) cells[column].clear();
        }
        readings.insert(Stripped(std::move(cells)));
        break;
      }
    }
    if (readings.size() == 1) return *readings.begin();
    // The cell that is wrong gets a better message when it is read.
    if (Cells cells = Join(pieces, 0, 0); readings.empty() && cells.size() <= names_.size()) return cells;
    return absl::InvalidArgumentError(Cat("found ", pieces.size(), " cells, and there are ", names_.size(),
                                          " columns; if a cell holds ", Quoted(delimiter_),
                                          ", export again without that column or with another --delimiter"));
  }

  std::string delimiter_;
  Cells names_;
};

// Splits lines at the gaps of the ruler of dashes that sacct prints below its header.
struct FixedWidthLines {
  absl::StatusOr<Cells> operator()(std::string_view line) const {
    Cells cells;
    if (IsRuler(line)) return cells;
    for (const size_t width : widths) {
      // sacct does not cut numbers and durations, so a long one pushes the rest of its line to the right.
      const size_t end = std::min(line.find(' ', width), line.size());
      if (end > width && line.substr(0, width).find(' ') != std::string_view::npos) break;
      cells.emplace_back(line.substr(0, end));
      line.remove_prefix(std::min(end + 1, line.size()));
    }
    if (line.find_first_not_of(' ') != std::string_view::npos)
      return absl::InvalidArgumentError("the cells are not below the header's dashes; export with sacct -P");
    return Stripped(std::move(cells));
  }

  std::vector<size_t> widths;
};

std::optional<CsvTable::Layout> FixedWidthLayout(std::string_view line, std::string_view ruler) {
  FixedWidthLines split;
  for (const absl::string_view dashes : absl::StrSplit(ToAbsl(ruler), ' ', absl::SkipEmpty()))
    split.widths.push_back(dashes.size());
  const absl::StatusOr<Cells> header = split(line);
  if (!header.ok() || !IsSacctHeader(*header)) return std::nullopt;
  return CsvTable::Layout{.header = *header, .separator = ' ', .split = split};
}

// The delimiter is whatever follows the first name.
std::optional<CsvTable::Layout> DelimitedLayout(std::string_view line) {
  std::string bare(line);
  std::erase(bare, '"');
  const auto begin = std::find_if_not(std::ranges::find_if(bare, IsWordLetter), bare.end(), IsWordLetter);
  const std::string gap(begin, std::find_if(begin, bare.end(), IsWordLetter));
  std::string delimiter = gap;
  std::erase(delimiter, ' ');
  if (delimiter.empty()) return std::nullopt;
  const Cells header = Stripped(absl::StrSplit(bare, absl::MaxSplits(delimiter, CsvTable::kMaxColumns)));
  if (!IsSacctHeader(header)) return std::nullopt;
  return CsvTable::Layout{
      .header = header, .separator = delimiter[0], .split = DelimitedLines(delimiter, header)};
}

std::optional<CsvTable::Layout> HeaderlessLayout(std::string_view line, std::string_view format) {
  Cells header;
  // A name may be followed by a width, as in JobID%20.
  for (const absl::string_view name : absl::StrSplit(ToAbsl(format), ',', absl::SkipWhitespace()))
    header.emplace_back(absl::StripAsciiWhitespace(name.substr(0, name.find('%'))));
  if (header.empty()) return std::nullopt;
  // After a job's ID comes the delimiter, whatever it is.
  const size_t begin = std::min(line.find_first_not_of("0123456789_+."), line.size());
  const std::string after_id(line.begin() + begin,
                             std::find_if(line.begin() + begin, line.end(), IsWordLetter));
  for (const std::string& delimiter : Cells{after_id, "|", ";", "\t", ","}) {
    if (delimiter.find_first_not_of(' ') == std::string::npos) continue;
    const DelimitedLines split(delimiter, header);
    if (const absl::StatusOr<Cells> cells = split(line);
        cells.ok() && !cells->empty() && split.LooksRight(*cells))
      return CsvTable::Layout{.header = header, .separator = delimiter[0], .split = split};
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<std::optional<CsvTable::Layout>> SacctLayoutOf(std::string_view text,
                                                              std::string_view format) {
  const std::vector<absl::string_view> lines =
      absl::StrSplit(ToAbsl(text), absl::MaxSplits('\n', CsvTable::kMaxLinesToHeader));
  for (size_t i = 0; i < std::min(lines.size(), CsvTable::kMaxLinesToHeader); ++i) {
    const std::string_view line = FromAbsl(lines[i]);
    const std::string_view next = i + 1 < lines.size() ? FromAbsl(lines[i + 1]) : "";
    if (line.starts_with('#')) continue;
    std::optional<CsvTable::Layout> layout =
        IsRuler(next) ? FixedWidthLayout(line, next) : DelimitedLayout(line);
    if (!layout) continue;
    layout->header_line = i + 1;
    return layout;
  }
  const auto first =
      std::ranges::find_if(lines, [](absl::string_view line) { return !line.empty() && line[0] != '#'; });
  if (first == lines.end()) return std::nullopt;
  // A header would pass for a row, since its cells are the names of their columns.
  if (format.empty() && !absl::ascii_isdigit(first->front())) return std::nullopt;
  std::optional<CsvTable::Layout> layout =
      HeaderlessLayout(FromAbsl(*first), format.empty() ? kUsualSacctFormat : format);
  if (layout || format.empty()) return layout;
  return absl::InvalidArgumentError(
      "its first line does not have the columns of --sacct-format; without a header, they need sacct -P");
}

}  // namespace muster::sim
