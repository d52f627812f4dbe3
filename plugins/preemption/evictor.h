#pragma once

#include <string>

#include <absl/container/flat_hash_map.h>

#include "framework/plugin/host.h"

namespace muster {

// Evicts victims without the scheduling thread waiting: marks each with DisruptionTarget, then deletes it.
class Evictor {
 public:
  explicit Evictor(PluginHost& host) : host_(host) {}

  // Does nothing to a pod that is leaving already. `unit_key` is requeued if the eviction fails.
  void Evict(const PodPtr& victim, const PodPtr& preemptor, const std::string& unit_key, const Symbol& node);

  // Whether a preemption is removing the pod, though the watch may not show that yet.
  bool IsLeaving(const Pod& pod) const {
    return (pod.terminating && pod.preempted) || evictions_.contains(pod.uid);
  }
  // Why the pod's eviction failed a moment ago; null if it did not.
  const std::string* FailureOf(const Pod& pod) const;

 private:
  struct Job {
    PodPtr victim;
    PodPtr preemptor;
    std::string unit_key;
    Symbol node;
  };
  struct Eviction {
    std::string failure;
    Timer forget;
  };

  void Delete(const Job& job);
  void Finish(const Job& job, const ApiReply& reply);

  PluginHost& host_;
  // By the victim's UID.
  absl::flat_hash_map<std::string, Eviction> evictions_;
};

}  // namespace muster
