#pragma once

#include <absl/container/flat_hash_map.h>

#include "plugins/reservation/search/start_search.h"

namespace muster::reservation {

// Shows the part of a gang's reservation that is free already, on the members that will take it. Autoscalers
// then count those as placed, and buy nodes only for the others.
class FreeRoom {
 public:
  // Room on the nodes in `taken` is first for a job ahead.
  void Show(const Unit& unit, const Target& target, const NodeSet& taken, PluginHost& host);
  void Hide(PluginHost& host) { Replace({}, host); }

 private:
  using Shown = absl::flat_hash_map<std::string, std::pair<PodPtr, Symbol>>;  // By the pod's UID.

  void Replace(Shown wanted, PluginHost& host);

  Shown shown_;
};

}  // namespace muster::reservation
