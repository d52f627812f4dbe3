#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "framework/plugin/unit.h"

namespace muster {

class PluginHost;

// What is being done for a unit that has found no room, from the least to the most.
enum class Prospect : uint8_t {
  kNone,
  kUndecided,     // A plugin has yet to look at the unit, and will soon.
  kRoomIsComing,  // Room is being drained, cleared or bought for it.
};

// Gathers the answers of the plugins that make room. This is one of the SharedParts.
class Prospects {
 public:
  using Source = std::function<Prospect(const Unit&)>;

  explicit Prospects(PluginHost& /*host*/) {}

  void Add(Source source) { sources_.push_back(std::move(source)); }
  Prospect Of(const Unit& unit) const {
    Prospect best = Prospect::kNone;
    for (const Source& source : sources_) best = std::max(best, source(unit));
    return best;
  }

 private:
  std::vector<Source> sources_;
};

}  // namespace muster
