#pragma once

#include <functional>

#include "framework/model/pod.h"

namespace muster {

class PluginHost;

// A shared part. The plugin that reads ResourceClaims tells the others through it what a pod's claims hold.
class ClaimedDevices {
 public:
  using Counter = std::function<int64_t(const Pod&)>;

  explicit ClaimedDevices(PluginHost& /*host*/) {}

  void CountWith(Counter counter) { counter_ = std::move(counter); }
  // The pod's devices beyond one for each claim, which is what its spec alone suggests.
  int64_t BeyondOneEach(const Pod& pod) const {
    return counter_ && !pod.spec.resource_claims.empty() ? counter_(pod) : 0;
  }

 private:
  Counter counter_;
};

}  // namespace muster
