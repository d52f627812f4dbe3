#include "sim/trace/cells.h"

#include <algorithm>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/time/time.h>

#include "base/go_duration.h"
#include "base/text.h"

namespace muster::sim {
namespace {

Duration FromSeconds(double seconds) {
  return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}

bool IsNumber(std::string_view text) {
  double value = 0;
  return absl::SimpleAtod(ToAbsl(text), &value);
}

struct Date {
  Duration since_epoch;
  bool has_zone = false;
};

// A date without a zone is read as UTC. Forms such as 01/02/2026 are left out, as they have two meanings.
std::optional<Date> ParseDate(std::string_view text) {
  const std::string plain = absl::StrReplaceAll(ToAbsl(text), {{"UTC", "Z"}, {"T", " "}, {"/", "-"}});
  for (const char* day : {"%Y-%m-%d", "%d.%m.%Y"}) {
    for (const char* clock : {" %H:%M:%E*S", " %H:%M", ""}) {
      for (const bool has_zone : {false, true}) {
        absl::Time time;
        if (absl::ParseTime(Cat(day, clock, has_zone ? " %Ez" : ""), plain, &time, nullptr) &&
            time >= absl::UnixEpoch() && time <= absl::FromUnixSeconds(kLatestSubmission))
          return Date{absl::ToChronoNanoseconds(time - absl::UnixEpoch()), has_zone};
      }
    }
  }
  return std::nullopt;
}

// Returns the seconds of [DAYS-][HH:]MM:SS. Python and pandas write the days as "2 days, ".
std::optional<double> ParseClock(std::string_view text) {
  const std::string plain =
      absl::StrReplaceAll(ToAbsl(text), {{" days, ", "-"}, {" day, ", "-"}, {" days ", "-"}, {" day ", "-"}});
  if (plain.find_first_not_of("0123456789:.-") != std::string::npos) return std::nullopt;
  const size_t dash = plain.find('-');
  uint32_t days = 0;
  if (dash != std::string::npos && !absl::SimpleAtoi(plain.substr(0, dash), &days)) return std::nullopt;
  const std::vector<std::string> parts = absl::StrSplit(plain.substr(dash + 1), ':');
  if (parts.size() < 2 || parts.size() > 3) return std::nullopt;
  double seconds = 0;
  for (const std::string& part : parts) {
    double value = 0;
    if (!absl::SimpleAtod(part, &value) || value < 0 || (&part != parts.data() && value >= 60))
      return std::nullopt;
    seconds = (seconds * 60) + value;
  }
  return seconds + (86400.0 * days);
}

}  // namespace

bool IsDate(std::string_view text) { return ParseDate(text).has_value(); }

Duration TimeReader::Read(CsvTable& table, size_t row, size_t column) {
  const std::string cell = table.Text(row, column);
  std::string_view form = "a count of time";
  Duration time{};
  if (IsNumber(cell) || ParseClock(cell)) {
    time = ReadSpan(table, row, column, TwoParts::kAreRefused, kLatestSubmission);
  } else if (const std::optional<Date> date = ParseDate(cell)) {
    time = date->since_epoch;
    form = date->has_zone ? "a date with a zone" : "a date without a zone";
  } else {
    table.Fail(row, column,
               Cat("expected seconds, or a date with the year first such as 2026-01-31 18:00:00, found ",
                   Quoted(cell)));
  }
  if (form_.empty()) {
    form_ = form;
    first_line_ = table.LineOf(row);
  }
  if (form != form_)
    table.Fail(row, column, Cat(Quoted(cell), " is ", form, ", but line ", first_line_, " has ", form_));
  return time;
}

Duration ReadSpan(CsvTable& table, size_t row, size_t column, TwoParts two_parts, int64_t max_seconds) {
  const std::string cell = table.Text(row, column);
  if (IsNumber(cell)) return FromSeconds(table.Number(row, column, 0, max_seconds));
  std::optional<double> seconds = ParseClock(cell);
  if (seconds && two_parts == TwoParts::kAreRefused && std::ranges::count(cell, ':') == 1)
    table.Fail(row, column, Cat(Quoted(cell), " may be hours or minutes; write it as HH:MM:SS"));
  const std::optional<Duration> with_units = ParseGoDuration(cell);
  if (with_units) seconds = std::chrono::duration<double>(*with_units).count();
  if (!seconds || *seconds < 0 || *seconds > static_cast<double>(max_seconds)) {
    table.Fail(row, column,
               Cat("expected seconds, [DAYS-]HH:MM:SS or such as 1h30m, from 0 to ", max_seconds / 86400,
                   " days, found ", Quoted(cell)));
    return {};
  }
  return with_units.value_or(FromSeconds(*seconds));
}

bool IsNoLimit(std::string_view cell) {
  const std::string word = absl::AsciiStrToLower(ToAbsl(cell));
  return word.empty() || word == "unlimited" || word == "infinite" || word == "none" ||
         word.starts_with("partition");
}

Duration SpanBetween(CsvTable& table, size_t row, size_t end_column, Duration start, Duration end) {
  if (end >= start && end - start <= std::chrono::seconds(kMaxJobDuration)) return end - start;
  table.Fail(
      row, end_column,
      Cat(Quoted(table.OptionalText(row, end_column)), " is ",
          end < start ? "before" : Cat("more than ", kMaxJobDuration / 86400, " days after"), " the start"));
  return {};
}

std::string UniqueText(CsvTable& table, size_t row, size_t column,
                       absl::flat_hash_map<std::string, size_t>& rows) {
  std::string text = table.Text(row, column);
  if (const auto [first, is_new] = rows.emplace(text, row); !is_new)
    table.Fail(row, column, Cat(Quoted(text), " is on line ", table.LineOf(first->second), " too"));
  return text;
}

}  // namespace muster::sim
