#include "plugins/reservation/ends/run_history.h"

#include <algorithm>
#include <ranges>

#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>

#include "base/document.h"
#include "base/text.h"
#include "framework/plugin/lease_store.h"

namespace muster::reservation {
namespace {

constexpr int64_t kRunHistoryVersion = 1;
constexpr size_t kMaxStoredBytes = 100'000;

}  // namespace

void RunHistory::Runs::Add(uint32_t seconds) {
  if (by_age.size() == kMaxRuns) {
    sorted.erase(std::ranges::lower_bound(sorted, by_age.front()));
    by_age.erase(by_age.begin());
  }
  by_age.push_back(seconds);
  sorted.insert(std::ranges::upper_bound(sorted, seconds), seconds);
}

void RunHistory::Add(uint64_t kind, int64_t seconds) {
  kinds_[kind].Add(static_cast<uint32_t>(std::clamp<int64_t>(seconds, 0, INT32_MAX)));
}

std::span<const uint32_t> RunHistory::Of(uint64_t kind) const {
  const Runs* runs = kinds_.Find(kind);
  return runs == nullptr ? std::span<const uint32_t>() : runs->sorted;
}

std::string RunHistory::Write() const {
  std::string text = Cat(R"({"version":)", kRunHistoryVersion, R"(,"kinds":[)");
  for (const auto& [kind, runs] : kinds_) {
    if (text.size() > kMaxStoredBytes) break;
    absl::StrAppend(&text, text.ends_with('[') ? "" : ",", R"({"kind":")", kind, R"(","seconds":[)",
                    absl::StrJoin(runs.by_age, ","), "]}");
  }
  return text + "]}";
}

absl::Status RunHistory::Read(const std::string& text) {
  const absl::StatusOr<Field> root = ParseStored(text, "the stored run times", kRunHistoryVersion);
  if (!root.ok()) return root.status();
  const std::vector<Field> rows = (*root)["kinds"].Items();
  for (const Field& row : std::views::reverse(rows)) {
    uint64_t kind = 0;
    if (!absl::SimpleAtoi(row["kind"].Required().String(), &kind)) row["kind"].Fail("expected a number");
    Runs stored;
    for (const Field& each : row["seconds"].Items())
      stored.Add(static_cast<uint32_t>(each.Int(0, 0, INT32_MAX)));
    if (!root->status().ok()) break;
    if (stored.by_age.size() > Of(kind).size()) kinds_[kind] = std::move(stored);
  }
  return root->status();
}

}  // namespace muster::reservation
