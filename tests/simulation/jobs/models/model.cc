#include "tests/simulation/jobs/models/model.h"

#include <algorithm>
#include <array>

namespace muster::test::jobs {

void Model::Start(std::function<void()> after_pass) {
  after_pass_ = std::move(after_pass);
  Pass();
}

void Model::Pass() {
  if (stopped_) return;
  Reconcile();
  after_pass_();
}

void Model::Wake() {
  if (std::exchange(awake_, true)) return;
  cluster_.After(plan_.lag, [this] {
    awake_ = false;
    Pass();
  });
}

void Model::WakeAfter(Duration delay) {
  cluster_.After(delay, [this] { Wake(); });
}

void Model::Suffer(const LifeEvent& event) {
  using enum LifeEvent::Type;
  std::vector<PodRecord*> running;
  for (PodRecord& pod : cluster_.pods()) {
    if (pod.job != &plan_) continue;
    if (pod.running()) running.push_back(&pod);
    if (event.type == kCollectPods && pod.ended() && pod.counted) cluster_.Delete(pod);
  }
  if (event.type == kLosePod || event.type == kCrowdOut || event.type == kFailPod) {
    if (running.empty()) {
      Wake();
      return;
    }
    PodRecord& pod = *running[event.number % running.size()];
    if (event.type == kFailPod) {
      cluster_.Fail(pod);
    } else {
      cluster_.Delete(pod);
    }
    return;
  }
  Change(event);
  Pass();
}

PodRecord Model::NewPod(const Template& from, const std::string& name, const Meta* owner, int index) const {
  PodRecord pod{from, &plan_, {plan_.name}};
  pod.index = index;
  pod.meta.name = name;
  if (owner != nullptr) pod.meta.owners = {owner->Link()};
  return pod;
}

Meta Model::OwnerMeta(const std::string& api_version, const std::string& kind,
                      const std::string& name) const {
  Meta meta = cluster_.NewMeta(api_version, kind, name);
  if (plan_.dialect == Dialect::kOwner || plan_.dialect == Dialect::kOwnerLabel)
    meta.annotations["muster.sched/min-count"] = Cat(plan_.stated);
  if (plan_.dialect == Dialect::kKueue) meta.labels["kueue.x-k8s.io/queue-name"] = "q";
  return meta;
}

Template Model::TemplateOf(const RolePlan& role, const std::string& group) const {
  using enum Dialect;
  Template pod{.shape = role.shape,
               .priority = role.priority,
               .restart_policy = plan_.is_service() ? "Always" : "Never"};
  const Dialect dialect = plan_.dialect;
  const std::string& name = group.empty() ? plan_.name : group;
  if (dialect == kTemplate || dialect == kLabel)
    pod.meta.annotations["muster.sched/min-count"] = Cat(plan_.stated);
  if (dialect == kLabel || dialect == kOwnerLabel) pod.meta.labels["muster.sched/gang"] = name;
  if (dialect == kVolcano) pod.meta.annotations["scheduling.k8s.io/group-name"] = name;
  if (dialect == kCoscheduling) pod.meta.labels["scheduling.x-k8s.io/pod-group"] = name;
  if (dialect == kUpstream) pod.pod_group = name;
  return pod;
}

Meta Model::PublishGroup(const std::string& name, int size, const Meta* owner,
                         const std::string& more) const {
  std::string api_version;
  std::string spec = Cat("{\"minMember\":", size, more.empty() ? "" : ",", more, "}");
  switch (plan_.dialect) {
    case Dialect::kVolcano:
      api_version = "scheduling.volcano.sh/v1beta1";
      break;
    case Dialect::kCoscheduling:
      api_version = "scheduling.x-k8s.io/v1alpha1";
      break;
    case Dialect::kUpstream:
      api_version = kPodGroups.ApiVersion();
      spec = Cat(R"({"schedulingPolicy":{"gang":{"minCount":)", size, "}}}");
      break;
    default:
      return {};
  }
  Meta meta = cluster_.NewMeta(api_version, "PodGroup", name);
  if (owner != nullptr) meta.owners = {owner->Link()};
  Publish(meta, spec);
  return meta;
}

std::string Model::MinResources() const {
  Shape total;
  for (const RolePlan& role : plan_.roles)
    total = {total.gpus + role.pods * role.shape.gpus, total.cpu + role.pods * role.shape.cpu};
  Strings amounts = {{"cpu", Cat(total.cpu)}};
  // The Spark operator leaves out GPUs.
  if (total.gpus > 0 && plan_.kind != JobKind::kSparkApplication) amounts["nvidia.com/gpu"] = Cat(total.gpus);
  return Cat("\"minResources\":", JsonOf(amounts));
}

Demand Model::UniformDemand(int wanted, bool one_by_one) const {
  const int minimum = std::min(plan_.stated, wanted);
  return {minimum, one_by_one ? 1 : minimum, {Stage(minimum, {plan_.roles[0].shape})}};
}

Demand Model::WholeDemand(const std::string& rack_of) const {
  Demand demand{.minimum = plan_.TotalPods(), .stages = {{}}};
  for (const RolePlan& role : plan_.roles) {
    if (role.start == Begins::kWithPrevious) demand.first_stage += role.pods;
    demand.stages[0].insert(demand.stages[0].end(), role.pods, {role.shape, rack_of});
  }
  return demand;
}

std::unique_ptr<Model> MakeModel(Cluster& cluster, const JobPlan& plan) {
  // In the order of JobKind.
  constexpr std::array kMakers = {MakeJob,        MakeCronJob,         MakeDeployment, MakeStatefulSet,
                                  MakeJobSet,     MakeLeaderWorkerSet, MakeMpiJob,     MakeSparkApplication,
                                  MakeVolcanoJob, MakePodGroup};
  return kMakers.at(static_cast<size_t>(plan.kind))(cluster, plan);
}

void Conditions::Set(const Cluster& cluster, const std::string& type, bool status,
                     const std::string& reason) {
  Strings& condition = by_type_[type];
  const std::string text = status ? "True" : "False";
  if (condition["status"] != text)
    condition = {
        {"type", type}, {"status", text}, {"reason", reason}, {"lastTransitionTime", cluster.Timestamp()}};
}

std::string Conditions::Json() const {
  std::vector<std::string> items;
  items.reserve(by_type_.size());
  for (const auto& [type, condition] : by_type_) items.push_back(JsonOf(condition));
  return JsonList(items);
}

}  // namespace muster::test::jobs
