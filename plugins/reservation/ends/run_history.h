#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "framework/model/lru_map.h"

namespace muster::reservation {

// The last few run times, in seconds, of each of the kinds of job that were seen last.
class RunHistory {
 public:
  static constexpr size_t kMaxKinds = 4096;
  static constexpr size_t kMaxRuns = 48;

  void Add(uint64_t kind, int64_t seconds);
  // Returns the run times in rising order. They are valid until the history changes.
  std::span<const uint32_t> Of(uint64_t kind) const;

  // Returns JSON with the kinds that were used last, as many as suit an annotation.
  std::string Write() const;
  // Takes each kind of which the text knows more.
  absl::Status Read(const std::string& text);

 private:
  struct Runs {
    void Add(uint32_t seconds);

    std::vector<uint32_t> by_age;  // The oldest comes first.
    std::vector<uint32_t> sorted;
  };

  mutable LruMap<uint64_t, Runs> kinds_{kMaxKinds};
};

}  // namespace muster::reservation
