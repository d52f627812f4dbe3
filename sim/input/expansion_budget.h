#pragma once

#include <cstdint>

#include "sim/input/admission.h"
#include "sim/input/manifests.h"

namespace muster::sim {

struct Workload;

// Bounds what a small file can grow into: the number of its workloads' pods, and the memory of pods with
// their claims. Each is charged before it is made, and an excess is recorded as an error on its field.
class ExpansionBudget {
 public:
  static constexpr int64_t kMaxPods = 1'000'000;
  // The memory that pods take beyond kBytesPerPod each may add up to kSpareBytes.
  static constexpr int64_t kBytesPerPod = 4096;
  static constexpr int64_t kSpareBytes = int64_t{256} << 20U;

  // `store` has the templates of claims.
  explicit ExpansionBudget(const ObjectStore& store) : store_(store) {}

  // Returns how many pods the workload has. The time that this takes depends on the size of `body`, and not
  // on the counts in it.
  int64_t ChargeWorkload(const Workload& workload, Admission& admission);
  // For an admitted pod that the file spells out, which may also take memory in proportion to its text.
  void ChargePod(const k8s::Pod& pod, const Field& body);

 private:
  class Meter;

  double BytesOf(const k8s::Pod& pod, const Field& source) const;
  void Spend(double bytes, const Field& field);

  const ObjectStore& store_;
  // These are doubles because products of counts can overflow an integer. Below the limits they are exact.
  double pods_ = 0;
  double spare_bytes_ = kSpareBytes;
};

}  // namespace muster::sim
