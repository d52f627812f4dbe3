#include "plugins/consolidation/args.h"

#include "framework/model/selector_reader.h"

namespace muster::consolidation {
namespace {

// Keeps sums of times from overflowing.
constexpr Duration kMaxTime = std::chrono::hours(24 * 365);
constexpr int64_t kMaxPodsPerHour = 10'000;

Duration ReadTime(const Field& field, Duration fallback) {
  const Duration time = field.GoDuration(fallback);
  if (time < std::chrono::seconds(1) || time > kMaxTime)
    field.Fail(R"(expected a time from a second to a year, such as "5m")");
  return time;
}

MovableRule ReadRule(const Field& field) {
  field.AllowOnly({"selector", "maxPriority", "queues"});
  MovableRule rule;
  if (const Field selector = field["selector"]; selector.present())
    rule.selector = ReadLabelSelector(selector);
  if (const Field priority = field["maxPriority"]; priority.present())
    rule.max_priority = static_cast<int32_t>(priority.Int(0, INT32_MIN, INT32_MAX));
  for (const Field& queue : field["queues"].Items()) {
    if (rule.queues.emplace_back(queue.String()).empty()) queue.Fail("expected the name of a queue");
  }
  if (field["queues"].present() && rule.queues.empty()) field["queues"].Fail("expected at least one queue");
  if (!rule.selector && !rule.max_priority && rule.queues.empty())
    field.Fail("expected a selector, maxPriority or queues; `selector: {}` is every pod");
  return rule;
}

}  // namespace

Args ReadConsolidationArgs(const Field& field) {
  field.AllowOnly({"after", "movable", "rest", "maxPodsPerHour"});
  const Args defaults;
  Args args{.after = ReadTime(field["after"], defaults.after),
            .rest = ReadTime(field["rest"], defaults.rest),
            .max_pods_per_hour = field["maxPodsPerHour"].Int(defaults.max_pods_per_hour, 0, kMaxPodsPerHour)};
  for (const Field& rule : field["movable"].Items()) args.movable.push_back(ReadRule(rule));
  return args;
}

}  // namespace muster::consolidation
