#include "tests/simulation/jobs/models/replicas.h"

namespace muster::test::jobs {
namespace {

// The Spark operator creates the driver, and the driver the executors. The application ends with its driver.
class SparkApplicationModel final : public Model {
 public:
  SparkApplicationModel(Cluster& in, const JobPlan& job)
      : Model(in, job),
        meta_(OwnerMeta("sparkoperator.k8s.io/v1beta2", "SparkApplication", job.name)),
        executors_(*this, job.roles[1]) {
    Publish(meta_, JsonMap({{"type", Quoted("Scala")},
                            {"mode", Quoted("cluster")},
                            {"driver", SpecOf(job.roles[0], false)},
                            {"executor", SpecOf(job.roles[1], true)}}));
    // The operator always writes a minMember of 1.
    PublishGroup(GroupName(), 1, &meta_, MinResources());
  }

  bool Done() const override { return driver_ != nullptr && !driver_->active(); }
  RunDemands Demands() const override { return {{plan().name, WholeDemand()}}; }

 private:
  std::string GroupName() const {
    return Cat(plan().dialect == Dialect::kVolcano ? "spark-" : "", plan().name, "-pg");
  }

  std::string SpecOf(const RolePlan& role, bool executor) const {
    const Meta marks = TemplateOf(role, GroupName()).meta;
    return JsonMap({{"instances", executor ? Cat(role.pods) : ""},
                    {"cores", role.shape.cpu},
                    {"memory", Quoted("1g")},
                    {"gpu", role.shape.gpus > 0
                                ? JsonMap({{"name", Quoted("nvidia.com/gpu")}, {"quantity", role.shape.gpus}})
                                : ""},
                    {"priorityClassName", Quoted(role.priority > 0 ? "high" : "")},
                    {"labels", JsonOf(marks.labels)},
                    {"annotations", JsonOf(marks.annotations)}});
  }

  PodRecord PodOf(const RolePlan& role, const std::string& name, const Meta& owner) const {
    PodRecord pod = NewPod(TemplateOf(role, GroupName()), name, &owner);
    // Spark adds at least 384 MiB to the heap.
    pod.memory = "1408Mi";
    pod.meta.Add({{"spark-role", role.name},
                  {"spark-app-selector", Cat("spark-", meta_.uid)},
                  {"sparkoperator.k8s.io/app-name", meta_.name},
                  {"sparkoperator.k8s.io/launched-by-spark-operator", "true"}});
    return pod;
  }

  void Reconcile() override {
    if (driver_ == nullptr)
      driver_ = &cluster().Create(PodOf(plan().roles[0], Cat(meta_.name, "-driver"), meta_));
    if (Done()) {
      executors_.Delete();
      return;
    }
    if (!driver_->is_ready()) return;
    executors_.CreateOne([&](int /*index*/) {
      return PodOf(plan().roles[1], Cat(meta_.name, "-exec-", ++executors_made_), driver_->meta);
    });
    if (executors_.ready()) cluster().Work(*driver_, plan().work);
  }

  Meta meta_;
  PodRecord* driver_ = nullptr;
  Replicas executors_;
  int executors_made_ = 0;
};

}  // namespace

std::unique_ptr<Model> MakeSparkApplication(Cluster& cluster, const JobPlan& plan) {
  return std::make_unique<SparkApplicationModel>(cluster, plan);
}

}  // namespace muster::test::jobs
