#include <algorithm>

#include "base/text.h"
#include "plugins/gang/dialects/well_known_keys.h"
#include "plugins/gang/owners/readers.h"
#include "proto/kinds/kinds.h"
#include "proto/kinds/spark_pods.h"

namespace muster::gang {
namespace {

struct SparkApplication : OwnerObject {
  int64_t executors = 0;
  k8s::PodTemplate executor;
  bool restarts = false;
};

SparkApplication SparkApplicationFromWire(const k8s::SparkApplication& wire) {
  return {{wire.metadata(), wire.spec().SerializeAsString()},
          owners::CountExecutors(wire.spec()),
          owners::ExecutorTemplate(wire.spec()),
          wire.spec().restart_policy().type() == "Always"};
}

// The driver creates the executors once it runs. Their PodGroup's minResources omits their GPUs and usually
// their memory, and does not say how the total is divided, so the SparkApplication is read.
class SparkApplications final : public OwnerReader {
 public:
  SparkApplications(OwnerIndex& index, const PodAdmission& admission)
      : admission_(admission), applications_(index, kSparkApplications, SparkApplicationFromWire) {
    index.AddLabel(keys_.spark_application, applications_);
  }

  std::string RunOf(const Pod& pod) const override {
    const std::string& name = ValueOf(pod.labels, keys_.spark_application);
    return name.empty() ? "" : Cat("spark/", name);
  }

  void Read(const RunContext& context, Run& run) const override {
    const Pod& any = context.pod(run.members.front());
    const SparkApplication* application =
        applications_.Find(any.ns, ValueOf(any.labels, keys_.spark_application));
    // In client mode the driver is not a member, and no pod waits for another.
    const std::vector<MemberId> drivers = context.With(run.members, keys_.spark_role, "driver");
    if (application == nullptr) run.Miss(applications_, Run::Staged::kNo);
    if (application == nullptr || application->executors == 0) {
      if (!drivers.empty() && run.outage.empty()) run.staged = Run::Staged::kYes;
      return;
    }
    // Dynamic allocation lets executors go without a trace in the application's spec.
    run.Know(Run::Knowledge::kApproximate, applications_, *application);
    if (!drivers.empty())
      run.roles.push_back({.name = "driver", .members = drivers, .wanted = std::ssize(drivers)});
    Role executors{.name = "executor",
                   .wanted = application->executors,
                   .due = drivers.empty() ? application->executors : 0};
    std::ranges::set_difference(run.members, drivers, std::back_inserter(executors.members));
    if (executors.members.empty())
      executors.model = [this, &any, application] {
        return admission_.Admit(application->executor, any.ns,
                                Labels({{keys_.spark_application, Symbol(application->name)},
                                        {keys_.spark_role, Symbol("executor")}}));
      };
    run.roles.push_back(std::move(executors));
  }

  std::string WhyKeep(const Pod& pod) const override {
    const std::string& name = ValueOf(pod.labels, keys_.spark_application);
    const SparkApplication* application = applications_.Find(pod.ns, name);
    if (ValueOf(pod.labels, keys_.spark_role) != "driver" ||
        (application != nullptr && application->restarts))
      return "";
    return Cat("that would make SparkApplication ", Quoted(name),
               " fail; to allow it, give it the restartPolicy type Always");
  }

 private:
  const WellKnownKeys& keys_ = Keys();
  const PodAdmission& admission_;
  OwnerWatch<SparkApplication> applications_;
};

}  // namespace

std::unique_ptr<OwnerReader> ReadSparkApplications(OwnerIndex& index, const PodAdmission& admission) {
  return std::make_unique<SparkApplications>(index, admission);
}

}  // namespace muster::gang
