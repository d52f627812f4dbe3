#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace muster {

// Counts how a shadow's decisions compare with the other scheduler's, and keeps a few examples of each kind.
class Differences {
 public:
  enum class Kind : uint8_t {
    kSameNode,
    kOtherNode,
    kBoundWhileWaiting,  // The other scheduler bound a pod that Muster would have kept waiting.
    kUndecided,          // It bound a pod before Muster had an answer.
    kBoundLater,         // It bound a pod long after Muster would have.
    kLeftWaiting,        // It never bound a pod that Muster would have.
    kWouldDelete,
    kStartedInPart,  // It left a gang bound below its minimum.
  };

  // `reason` is one of the few reasons of a pod's condition, or empty.
  void Add(Kind kind, const std::string& object, const std::string& detail, const std::string& reason = "");
  void Log() const;

 private:
  struct Tally {
    int64_t count = 0;
    std::vector<std::pair<std::string, std::string>> examples;
  };

  int64_t CountOf(Kind kind) const;

  std::map<std::pair<Kind, std::string>, Tally> tallies_;
};

}  // namespace muster
