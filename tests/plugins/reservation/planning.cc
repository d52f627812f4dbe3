#include "tests/plugins/reservation/planning.h"

namespace muster::test {

Builder BatchPod(int gpus, int priority) {
  return GpuPod("", priority, gpus).Spec(R"({"restartPolicy":"Never","terminationGracePeriodSeconds":0})");
}

Builder Limited(Builder pod, const std::string& limit) {
  return pod.Annotations({{"muster.sched/time-limit", limit}});
}

void PlanningCluster::Start(const std::string& name, Builder pod, int node) {
  world.Put(CreatedNow(pod.Named(name).On(Cat("n-", node)), world));
}

void PlanningCluster::Submit(const std::string& name, Builder pod) {
  world.Put(CreatedNow(pod.Named(name), world));
  world.Run(1s);
}

void PlanningCluster::SubmitGang(const std::string& name, int size, const Builder& pod) {
  PutGang(name, size, CreatedNow(pod, world));
  world.Run(1s);
}

bool PlanningCluster::Admits(const Builder& pod) {
  Submit("probe", pod);
  const bool bound = world.Bound("probe") == 1;
  world.DeletePod("probe");
  world.Run(1s);
  return bound;
}

std::optional<PlanNote> PlanningCluster::NoteOf(const std::string& pod) const {
  return PlanNote::Parse(world.Pod(pod).annotations[Cat(kPlanAnnotation)]);
}

std::string PlanningCluster::PlanOf(const std::string& pod) const {
  const std::optional<PlanNote> note = NoteOf(pod);
  if (!note || !note->expected_start) return note ? Cat(note->position) : "";
  return Cat(note->position, " ", *note->expected_start - absl::ToUnixSeconds(sim::VirtualLoop().WallNow()),
             " ", note->kind());
}

}  // namespace muster::test
