#include "cmd/scheduler/shadow/differences.h"

#include "base/log.h"
#include "base/text.h"

namespace muster {
namespace {

constexpr size_t kMaxExamples = 5;
constexpr size_t kMaxDetailBytes = 500;

std::string_view HeadingOf(Differences::Kind kind) {
  switch (kind) {
    using enum Differences::Kind;
    case kSameNode:
      return "";
    case kOtherNode:
      return "The other scheduler chose another node";
    case kBoundWhileWaiting:
      return "The other scheduler bound what Muster would have kept waiting";
    case kUndecided:
      return "The other scheduler bound what Muster had not yet decided";
    case kBoundLater:
      return "The other scheduler bound later than Muster would have";
    case kLeftWaiting:
      return "The other scheduler left waiting what Muster would have bound";
    case kWouldDelete:
      return "Muster would have deleted";
    case kStartedInPart:
      return "The other scheduler started a gang in part";
  }
  return "";
}

}  // namespace

void Differences::Add(Kind kind, const std::string& object, const std::string& detail,
                      const std::string& reason) {
  Tally& tally = tallies_[{kind, reason}];
  ++tally.count;
  if (kind != Kind::kSameNode && tally.examples.size() < kMaxExamples)
    tally.examples.emplace_back(object, Truncated(detail, kMaxDetailBytes));
}

int64_t Differences::CountOf(Kind kind) const {
  int64_t count = 0;
  for (const auto& [key, tally] : tallies_) count += key.first == kind ? tally.count : 0;
  return count;
}

void Differences::Log() const {
  using enum Kind;
  log::Info("Shadow summary", {{"sameNode", CountOf(kSameNode)},
                               {"otherNode", CountOf(kOtherNode)},
                               {"boundWhileWaiting", CountOf(kBoundWhileWaiting)},
                               {"undecided", CountOf(kUndecided)},
                               {"boundLater", CountOf(kBoundLater)},
                               {"leftWaiting", CountOf(kLeftWaiting)},
                               {"wouldDelete", CountOf(kWouldDelete)},
                               {"gangsStartedInPart", CountOf(kStartedInPart)}});
  for (const auto& [key, tally] : tallies_) {
    const auto& [kind, reason] = key;
    for (size_t i = 0; i < tally.examples.size(); ++i) {
      log::Info(Cat(HeadingOf(kind), reason.empty() ? "" : Cat(" (", reason, ")")),
                {{"example", Cat(i + 1, "/", tally.count)},
                 {kind == kStartedInPart ? "gang" : "pod", tally.examples[i].first},
                 {"detail", tally.examples[i].second}});
    }
  }
}

}  // namespace muster
