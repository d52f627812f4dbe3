#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tests/simulation/jobs/models/model.h"

namespace muster::test::jobs {

inline constexpr int kMinParallelism = 2;

// One of Kueue's Workloads. It is soon admitted, though the nodes may be full.
class Workload {
 public:
  struct PodSet {
    std::string name;
    int count = 1;
    std::string template_json;
    // If it is above 0, the set allows partial admission, and there is quota for only this many pods.
    int quota = 0;
    int reclaimable = 0;
    int assigned = 0;
  };

  // A job controls its Workload. That of a group of pods has them as further owners, and perhaps no `owner`.
  Workload(Model& model, const std::string& name, const Meta* owner, bool of_pods,
           std::vector<PodSet> pod_sets);

  // Admits the Workload when its time has come. An evicted one keeps its admission while the job is active.
  void Reconcile(bool job_is_active);
  // As Reconcile, for a group of gated pods. Lifts one gate, if the Workload is admitted.
  void ReconcileGroup(const std::vector<PodRecord*>& pods);
  // False if it is not admitted.
  bool Evict();
  void Finish(const std::string& reason);
  // The count does not fall while the Workload has its admission.
  void SetReclaimable(size_t pod_set, int count);
  // Adds what Kueue writes on a pod or a template when it starts the job.
  void Mark(Meta& pod, const std::string& pod_set) const;
  void Publish() const;

  bool admitted() const { return state_ == State::kAdmitted; }

  Meta meta;
  std::vector<PodSet> sets;

 private:
  enum class State : uint8_t { kPending, kAdmitted, kEvicted };

  void Queue(Duration wait);
  void Admit();

  Model& model_;
  State state_ = State::kPending;
  Duration admit_at_{};
  Conditions conditions_;
};

// Does what Kueue's webhook does to a pod of a group. `parent` is set for a serving group.
void JoinKueueGroup(PodRecord& pod, const std::string& group, int size, const std::string& pod_set,
                    const std::string& parent = "");

}  // namespace muster::test::jobs
