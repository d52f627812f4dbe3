#pragma once

#include <string>
#include <vector>

#include "proto/kinds/owners.pb.h"
#include "tests/support/world.h"

namespace muster::test {

// A pod template for Muster with this many GPUs. `metadata` is JSON, and `spec` further members of the spec.
std::string WorkloadTemplate(int gpus, const std::string& metadata = "{}", const std::string& spec = "");
std::string PodSetJson(const std::string& name, int count, const std::string& pod_template);

// Plays Kueue, with the AdmissionCheck "fits". The Workload of the Job NAME is "job-NAME".
class FakeKueue {
 public:
  explicit FakeKueue(World& world);

  // Creates a Workload without quota, `age` ago. `owner` is the kind of its job.
  void Create(const std::string& job, const std::vector<std::string>& pod_sets, Duration age = {},
              const std::string& owner = "Job");
  // Gives it quota. `assignment` is further members of each pod set's assignment.
  void Reserve(const std::string& job, const std::string& assignment = "");
  // Does both, for one set of pods with 8 GPUs, and lets the scheduler answer.
  void Submit(const std::string& job, int pods, Duration age = {});
  // Adds or changes the entry of a check that Muster does not serve. `more` is further members.
  void SetOtherCheck(const std::string& job, const std::string& state, const std::string& more = "");
  void SetCondition(const std::string& job, const std::string& type, bool holds,
                    const std::string& message = "");
  // Takes the quota away, and resets the check.
  void Evict(const std::string& job);
  // Admits the Workload, and creates the pods JOB-0, JOB-1 and so on.
  void Admit(const std::string& job, int pods, Builder pod);

  k8s::KueueWorkload::AdmissionCheck Check(const std::string& job) const;
  std::string State(const std::string& job) const { return Check(job).state(); }

 private:
  void Edit(const std::string& job, const std::function<void(k8s::KueueWorkload&)>& edit);

  World& world_;
};

}  // namespace muster::test
