#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include "framework/plugin/plugin.h"
#include "framework/plugin/unit.h"

// For plugins whose answers take I/O. A cycle never waits for them: its unit is set aside, holding nothing,
// and is decided afresh when the answer is there.
namespace muster {

// A profile enables it at preFilter. Its Filter and Score then work from the answers.
class AdvisorPlugin : public virtual Plugin {
 public:
  // Asked for each ready member before a cycle. True if the plugin needs nothing more for this pod. Otherwise
  // it has a question under way, and calls PluginHost::RequeueUnit(unit.key) when it has the unit's answers;
  // it may be asked again before that. Later advisors are asked only after this one is content with all
  // members.
  //
  // `candidates` computes the nodes worth asking about: those that pass the filters now, or, for one of
  // several members, those that pass the filters which no sibling's placement can turn from no to yes.
  virtual bool Consult(const Unit& unit, const Pod& pod, absl::FunctionRef<NodeSet()> candidates) = 0;
  // The cycle has run: the unit's answers are used up.
  virtual void Decided(const Unit& unit) = 0;
};

struct Victims {
  // The most important first.
  std::vector<PodPtr> pods;
  int64_t budget_violations = 0;
};
// By node name.
using VictimsByNode = std::map<std::string, Victims>;

// Has a say in preemption. A profile enables it at postFilter.
class VictimReviewPlugin : public virtual Plugin {
 public:
  virtual bool Reviews(const Pod& preemptor) const = 0;
  // Calls `done` once, later, with the nodes that it accepts and the victims that it wants on each.
  virtual void Review(const Pod& preemptor, VictimsByNode candidates,
                      std::function<void(absl::StatusOr<VictimsByNode>)> done) = 0;
};

}  // namespace muster
