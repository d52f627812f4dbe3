#pragma once

#include <string_view>

#include "framework/cluster/node_set.h"
#include "framework/plugin/diagnosis.h"

namespace muster {

// Why a filter rejects nodes. It becomes a string only when someone will read it.
struct Reason {
  Verdict::Code code = Verdict::Code::kUnschedulable;
  std::string_view text;
  // The resource that the nodes lack, or null if that is not the reason.
  const Symbol* resource = nullptr;
  // Whether the resource's name follows the text.
  bool names_resource = false;
};

// The nodes that a filter is asked about; it removes those that do not take the pod.
class Candidates {
 public:
  // Narrows `nodes` in place. Reasons go to `diagnosis`, if there is one.
  Candidates(NodeSet& nodes, Diagnosis* diagnosis);

  // Returns the nodes that have not been rejected so far.
  const NodeSet& nodes() const { return nodes_; }

  // Rejects the nodes of `rejected` that are still candidates.
  void Reject(const Reason& reason, NodeSet rejected);
  void KeepOnly(const Reason& reason, const NodeSet& passing);

  template <typename Predicate>
  void RejectIf(const Reason& reason, Predicate reject) {
    if (diagnosis_ == nullptr) {
      nodes_.RemoveIf(reject);
    } else {
      Record(reason, nodes_.Where(reject));
    }
  }

  // As RejectIf, but a node that this plugin has already rejected gets this reason too.
  template <typename Predicate>
  void AlsoRejectIf(const Reason& reason, Predicate reject) {
    if (diagnosis_ == nullptr) {
      nodes_.RemoveIf(reject);
    } else {
      Record(reason, offered_.Where(reject));
    }
  }

  // Marks the nodes, of those that this plugin has rejected, on which no eviction would help.
  template <typename Predicate>
  void MarkUnresolvableIf(Predicate hopeless) {
    if (diagnosis_ != nullptr) diagnosis_->resolvable.Subtract(offered_.Where(hopeless));
  }

  // Says that some node was rejected at a work limit, and so may take the pod after all.
  void NoteGaveUp() {
    if (diagnosis_ != nullptr) diagnosis_->gave_up = true;
  }

  // Reports the work of a filter that may search long, in steps of some tens of nanoseconds, so that the
  // searches which call it often can keep to their budgets.
  void CountSteps(uint64_t steps) { steps_ += steps; }
  uint64_t steps() const { return steps_; }

 private:
  void Record(const Reason& reason, const NodeSet& rejected);

  NodeSet& nodes_;
  Diagnosis* diagnosis_;
  NodeSet offered_;  // The nodes at the start; kept only if there is a diagnosis.
  uint64_t steps_ = 0;
};

}  // namespace muster
