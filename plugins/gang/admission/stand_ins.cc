#include "plugins/gang/admission/stand_ins.h"

#include <algorithm>

#include "base/text.h"
#include "framework/holds/hold_ledger.h"
#include "framework/model/limits.h"
#include "framework/plugin/scheduler_internals.h"
#include "plugins/gang/admission/controller_labels.h"
#include "plugins/gang/dialects/well_known_keys.h"
#include "plugins/gang/owners/placeholder_pod.h"

namespace muster::gang {
namespace {

// Both bound the memory that one small object can cost.
constexpr int64_t kMaxStandIns = 50'000;
constexpr int64_t kMaxWeightOfStandIns = 20'000'000;

bool IsMadeOfPods(const KueueWorkload& workload) {
  return workload.job && workload.job->kind.text() == "Pod";
}

// Returns the volumes that a pod has in common with its stand-in. An ephemeral claim needs its pod.
std::vector<PodVolume> LastingOf(std::vector<PodVolume> volumes) {
  std::erase_if(volumes, std::mem_fn(&PodVolume::ephemeral));
  return volumes;
}

Pod FromGatedPod(const Pod& gated) {
  Pod pod = PlaceholderFrom(gated);
  pod.labels = gated.labels;
  pod.resource_version = gated.resource_version;
  pod.spec.volumes = LastingOf(gated.spec.volumes);
  return pod;
}

std::vector<PodVolume> VolumesOf(const k8s::PodTemplate& pod_template, const Symbol& ns) {
  k8s::Pod wire;
  wire.mutable_metadata()->set_namespace_(ns.text());
  *wire.mutable_spec()->mutable_volumes() = pod_template.spec().volumes();
  return LastingOf(VolumesFromWire(wire));
}

// The sets of a job that is admitted again may have finished, and the first stage with them.
void StartAtFirstStage(std::vector<Member>& members) {
  const uint8_t first =
      std::ranges::min(members, {}, [](const Member& each) { return each.stages.first; }).stages.first;
  for (Member& member : members) {
    member.stages.first -= first;
    if (member.stages.last != StageSpan::kEnd) member.stages.last -= first;
    if (member.stages.first == 0) continue;
    auto later = std::make_shared<Pod>(*member.pod);
    later->expected = true;
    member.pod = std::move(later);
    member.state = Member::State::kLaterStage;
  }
}

}  // namespace

std::vector<PodPtr> StandIns::First() const {
  std::vector<PodPtr> pods;
  for (const Member& member : members) {
    if (member.stages.first == 0) pods.push_back(member.pod);
  }
  return pods;
}

void StandIns::Describe(Gang& gang) const {
  gang.title = title;
  gang.admitted = true;
  gang.may_preempt = may_preempt;
  gang.size = gang.root.min_count = std::ssize(gang.members);
  std::map<std::string_view, StageSpan> stages;
  for (const Member& member : members) stages[PodSetOf(*member.pod)] = member.stages;
  for (Member& member : gang.members) member.stages = stages[PodSetOf(*member.pod)];
  for (const Member& member : members) {
    if (member.stages.first > 0) gang.Add(member);
  }
}

std::string UnitKeyOfWorkload(const std::string& workload_key) { return Cat("kueue-check/", workload_key); }

std::string WorkloadKeyOf(const Pod& stand_in) {
  return ObjectKey(stand_in.ns.text(), ValueOf(stand_in.annotations, Keys().kueue_workload));
}

const std::string& PodSetOf(const Pod& stand_in) { return ValueOf(stand_in.labels, Keys().kueue_pod_set); }

const std::string& JobNameOf(const KueueWorkload& workload) {
  // A group of pods has its name on the Workload, and a LeaderWorkerSet has a Workload for each group.
  const bool is_group = workload.owner_uids.size() > 1 || workload.owner_kind == "LeaderWorkerSet";
  return workload.job && !is_group ? workload.job->name.text() : workload.name;
}

std::span<const KueuePodSet> PodSetsOf(const KueueWorkload& workload) {
  return workload.sets.empty() ? workload.unassigned : workload.sets;
}

int64_t PodsToRun(const KueuePodSet& set) {
  return std::clamp<int64_t>(std::min(set.admitted, set.requested - set.finished), 0, INT32_MAX);
}

bool StandInMaker::IsPlaced(const Pod& pod) const {
  const Hold* hold = host_.internals().holds().Find(pod.uid);
  return pod.bound() || (hold != nullptr && hold->purpose == Hold::Purpose::kAssumed);
}

std::vector<PodPtr> StandInMaker::PlacedPodsOf(const KueueWorkload& workload) const {
  std::vector<PodPtr> pods = pods_.Of(workload);
  std::erase_if(pods, [&](const PodPtr& pod) { return !IsPlaced(*pod); });
  return pods;
}

std::string StandInMaker::MissingFlavorOf(const KueuePodSet& set) const {
  const KueueWorkloads& workloads = owners_.workloads();
  for (const std::string& name : set.flavors) {
    if (workloads.Flavor(name) != nullptr) continue;
    const std::string& why = workloads.flavors_unavailable();
    return Cat("ResourceFlavor ", Quoted(name), why.empty() ? " does not exist" : " cannot be read: ", why);
  }
  return "";
}

StandIns StandInMaker::For(const KueueWorkload& workload) const {
  StandIns stand_ins{.title = Cat("gang ", workload.ns.text(), "/", JobNameOf(workload))};
  const std::vector<PodPtr> existing = pods_.Of(workload);
  int64_t count = 0;
  for (const KueuePodSet& set : PodSetsOf(workload)) count += is_ours_(set) ? PodsToRun(set) : 0;
  if (count > kMaxStandIns)
    stand_ins.verdict =
        Verdict::Invalid(Cat("it has ", count, " pods; at most ", kMaxStandIns, " can be checked"));
  for (const KueuePodSet& set : PodSetsOf(workload)) {
    if (!stand_ins.verdict.passed() || !is_ours_(set)) continue;
    if (std::string why = MissingFlavorOf(set); !why.empty()) {
      stand_ins.verdict = Verdict::Wait(std::move(why));
    } else {
      AddSet(workload, set, existing, stand_ins);
    }
  }
  if (!stand_ins.verdict.passed()) stand_ins.members.clear();
  if (!stand_ins.members.empty()) StartAtFirstStage(stand_ins.members);
  return stand_ins;
}

void StandInMaker::AddSet(const KueueWorkload& workload, const KueuePodSet& set,
                          std::span<const PodPtr> existing, StandIns& stand_ins) const {
  const WellKnownKeys& keys = Keys();
  std::vector<const Pod*> placed;
  std::vector<Pod> pods;
  int64_t strangers = 0;
  Pod model = owners_.admission().Admit(*set.pod, workload.ns, ControllerLabelsOf(workload, set.name));
  for (const PodPtr& pod : existing) {
    if (!IsInPodSet(*pod, set, PodSetsOf(workload))) continue;
    if (IsPlaced(*pod)) {
      placed.push_back(pod.get());
    } else if (pod->spec.scheduler_name != model.spec.scheduler_name) {
      // Kueue puts plain pods into one set whatever their schedulers.
      ++strangers;
    } else if (!pod->spec.gates.empty() && pod->labels.Find(keys.kueue_managed) != nullptr) {
      // Each plain pod may have volumes of its own, and admission has seen it already.
      pods.push_back(FromGatedPod(*pod));
    }
  }
  if (!IsMadeOfPods(workload)) {
    model.controller = workload.job;
    model.spec.volumes = VolumesOf(*set.pod, workload.ns);
  }
  const int64_t count = std::max<int64_t>(PodsToRun(set) - std::ssize(placed) - strangers, 0);
  const int64_t weight =
      WeightOfRules(model.spec) + std::ssize(model.labels) + std::ssize(model.spec.volumes);
  if (!model.defect.empty() || count * weight > kMaxWeightOfStandIns) {
    stand_ins.verdict = Verdict::Invalid(
        Cat("pod set ", Quoted(set.name), ": ",
            model.defect.empty() ? "its rules are too large for so many pods" : model.defect.text()));
    return;
  }
  SetValue(model.annotations, keys.kueue_workload, workload.name);
  pods.resize(count, model);

  const StageSpan stages =
      workload.job ? owners_.job_sets().Foresee(workload.ns, *workload.job, set.name, pods) : StageSpan();
  std::vector<Pod*> missing;
  missing.reserve(pods.size());
  for (Pod& pod : pods) missing.push_back(&pod);
  owners_.kueue_jobs().Assign(set, placed, missing);
  for (int64_t index = 0; index < count; ++index) {
    Pod& pod = pods[index];
    if (!pod.resource_version.empty()) {
      SetValue(pod.labels, keys.kueue_pod_set, set.name);
      SetValue(pod.annotations, keys.kueue_workload, workload.name);
    }
    // No real name has a colon.
    pod.name = Cat(workload.name, ":", set.name, "-", index);
    pod.uid = Cat("stand-in/", workload.uid, "/", set.name, "/", index);
    pod.created_at = workload.created_at;
    pod.expected = false;
    pod.imagined = pod.stand_in = true;
    stand_ins.members.push_back({.pod = std::make_shared<const Pod>(std::move(pod)), .stages = stages});
  }
}

}  // namespace muster::gang
