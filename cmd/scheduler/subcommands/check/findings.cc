#include "cmd/scheduler/subcommands/check/findings.h"

#include <algorithm>
#include <tuple>

#include <absl/container/flat_hash_set.h>
#include <re2/re2.h>

namespace muster::check {
namespace {

// Returns the message without quoted text, numbers, and the names that the scheduler's messages give to pods.
std::string ShapeOf(std::string message) {
  static const auto& particulars =
      *new RE2(R"re("(?:[^"\\]|\\.)*"|\b(?:pods?|member|but|and) \S*[-\d]\S*|\d+)re");
  RE2::GlobalReplace(&message, particulars, "");
  return message;
}

}  // namespace

size_t Finding::CountObjects() const {
  absl::flat_hash_set<std::string_view> all;
  for (const auto& [message, objects] : objects_by_message) all.insert(objects.begin(), objects.end());
  return all.size();
}

void Findings::Add(Severity severity, Topic topic, const std::string& object, const std::string& message,
                   const std::string& remedy, const std::string& family) {
  Finding& finding = by_shape_
                         .try_emplace({severity, family.empty() ? ShapeOf(message) : family},
                                      Finding{severity, topic, remedy})
                         .first->second;
  finding.objects_by_message[message].insert(object);
}

std::vector<const Finding*> Findings::Sorted() const {
  std::multimap<std::tuple<Severity, Topic, int64_t>, const Finding*> ranked;
  for (const auto& [shape, finding] : by_shape_)
    ranked.emplace(std::tuple(finding.severity, finding.topic, -static_cast<int64_t>(finding.CountObjects())),
                   &finding);
  std::vector<const Finding*> sorted;
  sorted.reserve(ranked.size());
  for (const auto& [rank, finding] : ranked) sorted.push_back(finding);
  return sorted;
}

int64_t Findings::Count(Severity severity) const {
  return std::ranges::count_if(by_shape_, [&](const auto& entry) { return entry.first.first == severity; });
}

bool Findings::is_complete() const { return std::ranges::none_of(gaps_, &Gap::is_denied); }

}  // namespace muster::check
