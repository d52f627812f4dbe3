#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "framework/model/pod.h"
#include "framework/plugin/verdict.h"

namespace muster {

// Is told what becomes of the pods given to the Committer. Never called from inside Committer::Start.
class CommitListener {
 public:
  virtual ~CommitListener() = default;
  // A commit has ended. If `binding`, the binds of the members that were not returned are being sent.
  virtual void OnCommitClosed(const std::string& unit_key, uint64_t commit, bool binding) = 0;
  // A commit has left Committer::backlog().
  virtual void OnBacklogShrank() = 0;
  // These pods will not be bound. Their holds are released, and they go back to the queue.
  virtual void OnReturned(const std::string& unit_key, std::span<const PodPtr> pods, const Verdict& why) = 0;
  // The pod's commit has waited at Permit or PreBind for long enough that others should know of its node.
  virtual void OnCommitSlow(const PodPtr& pod, const Symbol& node) = 0;
  // The pod's bind keeps failing. The pod keeps its room while the bind is retried.
  virtual void OnBindStalled(const PodPtr& pod, const std::string& why) = 0;
};

}  // namespace muster
