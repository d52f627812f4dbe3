#pragma once

#include <optional>
#include <string>

#include "proto/plan_note.h"
#include "tests/plugins/preemption/gpu_cluster.h"

namespace muster::test {

// A pod that runs to completion, and has no grace period.
Builder BatchPod(int gpus, int priority = 0);
Builder Limited(Builder pod, const std::string& limit);

// A GpuCluster whose pods have creation times, as on a real API server.
struct PlanningCluster : GpuCluster {
  using GpuCluster::GpuCluster;

  void Start(const std::string& name, Builder pod, int node);
  // These two let a second pass, which keeps the order of arrival.
  void Submit(const std::string& name, Builder pod);
  void SubmitGang(const std::string& name, int size, const Builder& pod);
  // Whether a pod that comes now gets a node. It is gone again afterwards.
  bool Admits(const Builder& pod);

  std::optional<PlanNote> NoteOf(const std::string& pod) const;
  // Returns the pod's position, start and kind, such as "1 3600 bound", with the start in seconds of the
  // world.
  std::string PlanOf(const std::string& pod) const;
};

}  // namespace muster::test
