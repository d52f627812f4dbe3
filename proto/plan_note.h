#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace muster {

inline constexpr std::string_view kPlanAnnotation = "muster.sched/plan";

// What a planned job's pods show of the plan, in kPlanAnnotation. Times are in Unix seconds.
struct PlanNote {
  // Returns nothing for text of another form or version. Unknown fields are skipped.
  static std::optional<PlanNote> Parse(std::string_view text);

  bool operator==(const PlanNote&) const = default;
  std::string Text() const;
  std::string_view kind() const { return is_bound ? "bound" : "guess"; }

  int64_t position = 0;  // The first job of a queue has 1.
  std::optional<int64_t> expected_start;
  bool is_bound = false;
  std::string queue;
  // With queues, a job keeps its turn from the time when it first reserved. This is in microseconds.
  std::optional<int64_t> turn;
};

}  // namespace muster
