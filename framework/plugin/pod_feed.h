#pragma once

#include <functional>
#include <vector>

#include "framework/plugin/host.h"

namespace muster {

// Tells built-in plugins of each change to an unfinished pod, bound or not, as a Mirror does. It comes before
// the cluster state shows the change, and never during a trial. This is one of the SharedParts.
class PodFeed {
 public:
  using Listener = std::function<void(const PodPtr& before, const PodPtr& after)>;

  explicit PodFeed(PluginHost& /*host*/) {}

  void Listen(Listener listener) { listeners_.push_back(std::move(listener)); }
  void Tell(const PodPtr& before, const PodPtr& after) const {
    for (const Listener& listener : listeners_) listener(before, after);
  }

 private:
  std::vector<Listener> listeners_;
};

}  // namespace muster
