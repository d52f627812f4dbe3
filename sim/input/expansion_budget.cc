#include "sim/input/expansion_budget.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "proto/kinds/kinds.h"
#include "sim/input/workloads.h"

namespace muster::sim {
namespace {

// A decoded object takes up to this many bytes for each byte of its text.
constexpr double kBytesPerTextByte = 16;
// A claim's metadata, and its place in the store.
constexpr double kBytesPerClaim = 1024;

double ClaimBytesOf(const Field& spec) {
  return kBytesPerClaim + (kBytesPerTextByte * static_cast<double>(TextSizeOf(spec)));
}

double BytesOfAwaits(const std::vector<Await>& after) {
  size_t bytes = 0;
  for (const Await& await : after) bytes += (2 * sizeof(await)) + await.set.size();
  return static_cast<double>(bytes);
}

}  // namespace

// Makes one pod of each kind, and charges for as many as the workload has of it.
class ExpansionBudget::Meter final : public PodSink {
 public:
  Meter(ExpansionBudget& budget, Admission& admission) : budget_(budget), admission_(admission) {}

  k8s::Pod Model(const Field& pod_template, const std::string& ns, const Admission::Edit& edit) override {
    return admission_.Model(pod_template, ns, edit);
  }

  void Repeat(int64_t count, const Field& count_field, absl::FunctionRef<void(int64_t)> make) override {
    if (count == 0 || !count_field.status().ok()) return;
    const double outer = std::exchange(copies_, copies_ * static_cast<double>(count));
    // Whatever is repeated has at least one pod.
    if (budget_.pods_ + copies_ > kMaxPods) {
      count_field.Fail(Cat("the workloads have more than ", kMaxPods, " pods"));
    } else {
      make(count - 1);
    }
    copies_ = outer;
  }

  void Create(k8s::Pod pod, const Field& pod_template, const Turn& turn) override {
    budget_.pods_ += copies_;
    Admission::MergeLabelKeys(pod_template, pod);
    const double bytes =
        budget_.BytesOf(pod, pod_template) + BytesOfAwaits(turn.after) + std::exchange(claim_bytes_, 0);
    budget_.Spend(copies_ * (bytes - kBytesPerPod), pod_template);
  }

  void CreateVolumeClaim(const std::string& /*ns*/, const std::string& /*name*/, const Field& spec) override {
    claim_bytes_ += ClaimBytesOf(spec);
  }

  void CreateObject(const ResourceType& /*type*/, const google::protobuf::Message& object,
                    const Field& source, const std::vector<Await>& after) override {
    budget_.Spend(
        copies_ * (static_cast<double>(object.SpaceUsedLong()) + BytesOfAwaits(after) - kBytesPerPod),
        source);
  }

 private:
  ExpansionBudget& budget_;
  Admission& admission_;
  double copies_ = 1;
  double claim_bytes_ = 0;  // The claims of the next pod.
};

int64_t ExpansionBudget::ChargeWorkload(const Workload& workload, Admission& admission) {
  const double before = pods_;
  Meter meter(*this, admission);
  WorkloadKindOf(workload.manifest)->expand(workload, meter);
  return static_cast<int64_t>(pods_ - before);
}

void ExpansionBudget::ChargePod(const k8s::Pod& pod, const Field& body) {
  Spend(BytesOf(pod, body) - kBytesPerPod - (kBytesPerTextByte * static_cast<double>(TextSizeOf(body))),
        body);
}

double ExpansionBudget::BytesOf(const k8s::Pod& pod, const Field& source) const {
  auto bytes = static_cast<double>(pod.SpaceUsedLong());
  // A pod that has a node gets no claims.
  if (!pod.spec().node_name().empty()) return bytes;
  for (const k8s::PodResourceClaim& entry : pod.spec().resource_claims()) {
    // Measuring takes time too, so it ends once the pod is sure to be refused.
    if (bytes > 2 * kSpareBytes) break;
    if (const Object pattern = store_.Find(kResourceClaimTemplates, pod.metadata().namespace_(),
                                           entry.resource_claim_template_name()))
      bytes += kBytesPerClaim + static_cast<double>(pattern->SpaceUsedLong());
  }
  for (const Field& volume : source["spec"]["volumes"].Items()) {
    if (volume["ephemeral"].present()) bytes += ClaimBytesOf(volume["ephemeral"]);
  }
  return bytes;
}

void ExpansionBudget::Spend(double bytes, const Field& field) {
  spare_bytes_ -= std::max(bytes, 0.0);
  if (spare_bytes_ >= 0) return;
  field.Fail(Cat("the pods and their claims take more than ", kSpareBytes >> 20U, " MiB beyond ",
                 kBytesPerPod >> 10U, " KiB each; use fewer pods or a smaller template"));
}

}  // namespace muster::sim
