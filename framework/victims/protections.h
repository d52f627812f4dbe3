#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "framework/plugin/host.h"

namespace muster {

// What other systems have promised to pods. The plugin that reads their objects fills in the checks, because
// a pod's own labels, which its author can set, prove nothing. This is one of the SharedParts.
class Protections {
 public:
  using Check = std::function<bool(const Pod&)>;

  explicit Protections(PluginHost& /*host*/) {}

  // Adds a listener that is called when running pods may have lost a protection or some priority.
  void OnLoss(std::function<void()> listener) { listeners_.push_back(std::move(listener)); }
  void NoteLoss() const {
    for (const auto& listener : listeners_) listener();
  }

  Check is_admitted = Never;         // A queue manager has given the pod quota.
  Check is_pinned = Never;           // It has also chosen the pod's node or domain.
  Check is_non_preemptible = Never;  // The pod's group object forbids preempting it.

  // Whether the habits of the pod's controller are known.
  Check has_known_controller = Never;
  // Says why the known controllers of these pods would not make them all again; empty if they would.
  std::function<std::string(std::span<const PodPtr>)> why_not_replaced = [](std::span<const PodPtr>) {
    return "their owners are not read";
  };

  // Returns the highest priority that a group object gives the pod, even if its gang cannot be described.
  std::function<int32_t(const Pod&)> group_priority = [](const Pod&) { return INT32_MIN; };

 private:
  static bool Never(const Pod& /*pod*/) { return false; }

  std::vector<std::function<void()>> listeners_;
};

}  // namespace muster
