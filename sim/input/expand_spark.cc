#include "base/text.h"
#include "proto/entries.h"
#include "proto/kinds/kinds.h"
#include "proto/kinds/spark_pods.h"
#include "sim/input/expanders.h"

namespace muster::sim {
namespace {

// `role` is "driver" or "executor".
k8s::Pod SparkModel(const Workload& workload, const k8s::PodTemplate& stated, const std::string& role,
                    PodSink& sink) {
  const Field spec = workload.spec[role];
  for (const char* field : {"memory", "memoryOverhead"}) {
    const std::string size = LooseString(spec[field]);
    const bool is_zero = size.starts_with('0') && size.find_first_of("123456789") == std::string::npos;
    if (!size.empty() && !is_zero && owners::SparkMebibytes(size) == 0)
      spec[field].Fail(Cat("expected a size as Spark writes it, such as 512m or 4g, found ", Quoted(size)));
  }
  if (spec["gpu"]["quantity"].present()) spec["gpu"]["name"].Required();
  k8s::Quantity cores;
  Decode(spec["coreRequest"], cores);
  return sink.Model(spec["template"], workload.meta.namespace_(), [&](k8s::Pod& pod) {
    *pod.mutable_metadata() = stated.metadata();
    *pod.mutable_spec() = stated.spec();
    AddMissingEntries(workload.meta.labels(), *pod.mutable_metadata()->mutable_labels());
    Label(pod, "sparkoperator.k8s.io/app-name", workload.meta.name());
    Label(pod, "sparkoperator.k8s.io/launched-by-spark-operator", "true");
    Label(pod, "spark-role", role);
    for (const Field& name : {spec["schedulerName"], workload.spec["batchScheduler"]}) {
      if (name.present()) pod.mutable_spec()->set_scheduler_name(LooseString(name));
    }
  });
}

// Its minMember is always 1, and minResources stands for the rest.
OperatorGroup SparkGroup(const Workload& workload) {
  const std::string scheduler = LooseString(workload.spec["batchScheduler"]);
  if (scheduler.empty() || scheduler == "yunikorn" || workload.groups == GroupApi::kNone) return {};
  const bool volcano = scheduler == "volcano";
  const Field options = workload.spec["batchSchedulerOptions"];
  OperatorGroup group{.api = volcano ? GroupApi::kVolcano : GroupApi::kCoscheduling,
                      .name = Cat(volcano ? "spark-" : "", workload.meta.name(), "-pg"),
                      .min_member = 1};
  group.spec.set_queue(LooseString(options["queue"]));
  group.spec.set_priority_class_name(LooseString(options["priorityClassName"]));
  if (volcano) DecodeAmounts(options["resources"], *group.spec.mutable_min_resources());
  return group;
}

}  // namespace

void ExpandSparkApplication(const Workload& workload, PodSink& sink) {
  const k8s::ObjectMeta& meta = workload.meta;
  k8s::SparkApplication application;
  *application.mutable_metadata() = meta;
  k8s::SparkApplication::Spec& spec = *application.mutable_spec();
  Decode(workload.spec, spec);
  const Field instances = workload.spec["executor"]["instances"];
  CountIn(instances);
  // The operator's webhook gives this default, and the scheduler reads the application with it.
  const std::string* dynamic = FindEntry(spec.spark_conf(), "spark.dynamicAllocation.enabled");
  if (!instances.present() && FindEntry(spec.spark_conf(), "spark.executor.instances") == nullptr &&
      !spec.dynamic_allocation().enabled() && (dynamic == nullptr || *dynamic != "true"))
    spec.mutable_executor()->set_instances(1);
  sink.CreateObject(kSparkApplications, application, workload.spec, {});

  const int64_t executors = owners::CountExecutors(spec);
  const bool has_driver = workload.spec["mode"].String("cluster") == "cluster";
  k8s::Pod driver = SparkModel(workload, owners::DriverTemplate(spec), "driver", sink);
  k8s::Pod executor = SparkModel(workload, owners::ExecutorTemplate(spec), "executor", sink);
  OperatorGroup group = SparkGroup(workload);
  if (group.spec.min_resources().empty()) {
    group.AddRequests(driver, has_driver ? 1 : 0);
    group.AddRequests(executor, executors);
  }
  group.Create(workload, sink);
  group.Join(driver, "");
  group.Join(executor, "");

  Turn of_executors{.role = "executor"};
  if (has_driver) {
    const k8s::ObjectMeta identity = ChildOf(meta, "driver");
    driver.mutable_metadata()->set_name(identity.name());
    driver.mutable_metadata()->set_uid(identity.uid());
    workload.Own(*driver.mutable_metadata());
    sink.Repeat(1, instances, [&](int64_t /*index*/) {
      sink.Create(driver, workload.spec["driver"]["template"], {.sets = {meta.uid()}, .role = "driver"});
    });
    SetController(*executor.mutable_metadata(), "v1", "Pod", identity);
    of_executors.after = {{meta.uid()}};
  }
  sink.Repeat(executors, instances, [&](int64_t index) {
    sink.Create(Numbered(executor, Cat(meta.name(), "-exec"), index + 1),
                workload.spec["executor"]["template"], of_executors);
  });
}

}  // namespace muster::sim
