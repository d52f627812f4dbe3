#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "framework/model/pod.h"
#include "framework/plugin/verdict.h"

namespace muster {

// How the pods that were handed to the Committer fare. Never called from inside Committer::Start.
class CommitListener {
 public:
  virtual ~CommitListener() = default;
  // A commit is past its barriers: the binds of the members that were not returned are leaving, if `binding`.
  virtual void OnCommitClosed(const std::string& unit_key, uint64_t commit, bool binding) = 0;
  // A commit has left Committer::backlog().
  virtual void OnBacklogShrank() = 0;
  // These pods hold nothing any more and are the queue's again.
  virtual void OnReturned(const std::string& unit_key, std::span<const PodPtr> pods, const Verdict& why) = 0;
  // The pod keeps its place while its bind is tried again and again.
  virtual void OnBindStalled(const PodPtr& pod, const std::string& why) = 0;
};

}  // namespace muster
