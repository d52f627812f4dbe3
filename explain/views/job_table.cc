#include "explain/views/job_table.h"

#include <cmath>

#include <absl/strings/str_join.h>

#include "base/text.h"
#include "base/text_table.h"
#include "base/unix_time.h"
#include "explain/views/words.h"

namespace muster::explain {
namespace {

// The whole of a reason is in the JSON form, and in what explain says.
constexpr size_t kMaxReasonInTable = 200;

std::string DevicesOf(const v1::Overview::Job& job) {
  return Cat(std::round(job.accelerators() * 1000) / 1000);
}

int64_t CreationOf(const v1::Overview::Job& job) { return std::llround(job.created()); }

std::string StartCell(const v1::Gang& gang, int64_t now) {
  const std::optional<int64_t> start = ParseRfc3339(gang.expected_start());
  if (!start) return gang.position() > 0 ? "unknown" : "-";
  return Cat(gang.expected_start(), " (", gang.start_is_bound() ? "bound, " : "guess, ",
             *start > now ? Cat("in ", RoughSpan(*start - now)) : "due", ")");
}

std::string TextOrNull(const std::string& text) { return text.empty() ? "null" : JsonString(text); }

}  // namespace

std::string JobsAsText(const v1::Overview& overview) {
  const int64_t now = std::llround(overview.time());
  std::vector<std::vector<std::string>> rows{
      {"NAMESPACE", "NAME", "QUEUE", "PODS", "GPUS", "AGE", "STATE", "POSITION", "EXPECTED START", "REASON"}};
  for (const v1::Overview::Job& job : overview.jobs()) {
    const v1::Gang& gang = job.gang();
    rows.push_back({gang.namespace_(), gang.name(), gang.queue().empty() ? "-" : gang.queue(),
                    Cat(gang.members()), DevicesOf(job), RoughSpan(now - CreationOf(job)),
                    Cat(WordsFor(gang.state())), gang.position() > 0 ? Cat(gang.position()) : "-",
                    StartCell(gang, now),
                    gang.message().empty() ? "-" : Truncated(gang.message(), kMaxReasonInTable)});
  }
  for (std::vector<std::string>& row : rows) {
    if (!overview.namespace_().empty()) row.erase(row.begin());
  }
  return AlignColumns(rows);
}

std::string JobsAsJson(const v1::Overview& overview) {
  std::vector<std::string> rows;
  rows.reserve(overview.jobs_size());
  for (const v1::Overview::Job& job : overview.jobs()) {
    const v1::Gang& gang = job.gang();
    const std::string kind = gang.expected_start().empty() ? "" : gang.start_is_bound() ? "bound" : "guess";
    rows.push_back(Cat("\n  {\"namespace\": ", JsonString(gang.namespace_()), R"(, "name": )",
                       JsonString(gang.name()), R"(, "queue": )", TextOrNull(gang.queue()), R"(, "pods": )",
                       gang.members(), R"(, "gpus": )", DevicesOf(job), R"(, "created": )",
                       JsonString(FormatRfc3339(CreationOf(job))), R"(, "state": )",
                       JsonString(v1::Gang::State_Name(gang.state())), R"(, "position": )",
                       gang.position() > 0 ? Cat(gang.position()) : "null", R"(, "expectedStart": )",
                       TextOrNull(gang.expected_start()), R"(, "expectedStartKind": )", TextOrNull(kind),
                       R"(, "reason": )", JsonString(gang.message()), "}"));
  }
  return Cat("{\"jobs\": [", absl::StrJoin(rows, ","), rows.empty() ? "" : "\n", "]}\n");
}

}  // namespace muster::explain
