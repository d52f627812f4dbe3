#include "framework/loop/report_pacer.h"

#include <algorithm>

#include "base/log.h"

namespace muster {
namespace {

using namespace std::chrono_literals;

constexpr Duration kSettleTime = 1s;
constexpr Duration kMaxSettle = 10s;
// A unit causes at most about 100 status writes a second, over time.
constexpr Duration kPausePerReportedPod = 10ms;
constexpr Duration kMaxPauseForNumbers = 1min;
// The shared rate is 20 writes a second, and 600 may be saved up.
constexpr Duration kPausePerSharedWrite = 50ms;
constexpr Duration kMaxSavedUp = 30s;

}  // namespace

void ReportPacer::ReportSoon(QueuedUnit& unit, std::vector<Rejection> rejections) {
  Schedule(unit, std::move(rejections), Duration::zero());
}

void ReportPacer::ReportWhenSettled(QueuedUnit& unit, std::vector<Rejection> rejections) {
  Schedule(unit, std::move(rejections), kSettleTime);
}

void ReportPacer::Discard(const QueuedUnit& unit) {
  const auto found = reports_.find(&unit);
  if (found == reports_.end()) return;
  found->second.pending = {};
  found->second.booked.reset();
  found->second.timer.Cancel();
}

void ReportPacer::Schedule(QueuedUnit& unit, std::vector<Rejection> rejections, Duration settle) {
  if (rejections.empty()) {
    Discard(unit);
    return;
  }
  const TimePoint now = loop_.Now();
  Report& report = reports_[&unit];
  if (report.pending.empty()) report.pending_since = now;
  using enum PodReporter::Change;
  const PodReporter::Change change = reporter_.ChangeOf(rejections);
  // A new reason is what autoscalers act on, so it does not wait.
  if (rejections.back().code != report.shown_code) report.next = now;
  TimePoint due = std::max(std::min(now + settle, report.pending_since + kMaxSettle), report.next);
  if (change == kNumbers && !report.booked && booked_until_ > now) {
    reporter_.KeepMessages(rejections);
  } else if (change == kNumbers || (change == kWords && unit.is_routine())) {
    if (!report.booked) report.booked = Book(rejections.size());
    due = std::max({due, *report.booked, change == kNumbers ? report.next_for_numbers : now});
  }
  report.pending = std::move(rejections);
  if (due <= now) {
    Flush(unit);
  } else {
    report.timer = loop_.After(due - now, [this, &unit] { Flush(unit); });
  }
}

TimePoint ReportPacer::Book(size_t writes) {
  const TimePoint begins = std::max(booked_until_, loop_.Now() - kMaxSavedUp);
  booked_until_ = begins + (kPausePerSharedWrite * static_cast<int64_t>(writes));
  return begins;
}

void ReportPacer::Flush(QueuedUnit& unit) {
  Report& report = reports_.at(&unit);
  const std::vector<Rejection> rejections = std::move(report.pending);
  Discard(unit);
  report.next = loop_.Now() + (kPausePerReportedPod * std::ssize(rejections));
  // The larger the gang, the less one more member that fits matters.
  report.next_for_numbers =
      loop_.Now() +
      std::min(kPausePerReportedPod * std::ssize(rejections) * std::ssize(rejections), kMaxPauseForNumbers);
  report.shown_code = rejections.back().code;
  bool is_news = false;
  for (const Rejection& rejection : rejections) is_news |= reporter_.Reject(rejection);
  if (!unit.unit.gang) return;

  const Rejection& last = rejections.back();
  if (is_news) log::Info("Gang waits", {{"message", last.message.text()}});
  unit.profile->gangs->Report(unit.unit, {last.code, last.message.text()});
}

}  // namespace muster
