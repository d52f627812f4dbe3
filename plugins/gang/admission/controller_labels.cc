#include "plugins/gang/admission/controller_labels.h"

#include "plugins/gang/dialects/well_known_keys.h"

namespace muster::gang {

Labels ControllerLabelsOf(const KueueWorkload& workload, const std::string& set) {
  const WellKnownKeys& keys = Keys();
  Labels labels({{keys.kueue_pod_set, Symbol(set)}});
  if (!workload.job) return labels;
  const OwnerRef& job = *workload.job;
  const std::string& name = job.name.text();
  const std::string& kind = job.kind.text();
  if (kind == "Job") {
    for (const Symbol& key : keys.job_names) SetValue(labels, key, name);
    for (const Symbol& key : keys.job_uids) SetValue(labels, key, job.uid.text());
  } else if (kind == "JobSet") {
    SetValue(labels, keys.job_set_name, name);
    SetValue(labels, keys.job_set_uid, job.uid.text());
    SetValue(labels, keys.job_set_role, set);
  } else if (kind == "LeaderWorkerSet") {
    SetValue(labels, keys.lws_name, name);
  } else if (kind == "RayCluster") {
    SetValue(labels, Symbol("ray.io/cluster"), name);
    SetValue(labels, Symbol("ray.io/node-type"), set == "head" ? "head" : "worker");
    SetValue(labels, Symbol("ray.io/group"), set == "head" ? "headgroup" : set);
  } else if (job.api_version.text().starts_with("kubeflow.org/")) {
    SetValue(labels, keys.kubeflow_job, name);
    SetValue(labels, kind == "MPIJob" ? keys.kubeflow_role : Symbol("training.kubeflow.org/replica-type"),
             set);
  }
  return labels;
}

}  // namespace muster::gang
