#pragma once

#include <string>

#include <absl/container/flat_hash_map.h>

#include "framework/plugin/host.h"

namespace muster {

// Deletes pods without the scheduling thread waiting: marks each with DisruptionTarget, then deletes it.
// Every deletion goes through the one that SharedParts holds.
class Evictor {
 public:
  struct Cause {
    // Of the DisruptionTarget condition.
    std::string reason;
    std::string message;
    // The event on the victim. The kind outlives the evictor.
    const EventRecorder::Kind* event = nullptr;
    std::string note;
    PodPtr related;
    // Requeued if the eviction fails.
    std::string unit_key;
  };

  explicit Evictor(PluginHost& host) : host_(host) {}

  // With --forbid-pod-deletion. Evict then does nothing, so a plugin asks before it plans or promises.
  void Forbid() { forbidden_ = true; }
  bool forbidden() const { return forbidden_; }

  // Does nothing to a pod that is leaving already. One that has not been bound loses only its place.
  void Evict(const PodPtr& victim, const Cause& cause);

  // Whether an eviction is removing the pod, though the watch may not show that yet.
  bool IsLeaving(const Pod& pod) const {
    return (pod.terminating && pod.preempted) || evictions_.contains(pod.uid);
  }
  // Why the pod's eviction failed a moment ago; null if it did not.
  const std::string* FailureOf(const Pod& pod) const;

 private:
  struct Job {
    PodPtr victim;
    Cause cause;
  };
  struct Eviction {
    std::string failure;
    Timer forget;
  };

  void Delete(const Job& job);
  void Finish(const Job& job, const ApiReply& reply);

  PluginHost& host_;
  bool forbidden_ = false;
  // By the victim's UID.
  absl::flat_hash_map<std::string, Eviction> evictions_;
};

}  // namespace muster
