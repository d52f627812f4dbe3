#include "proto/kinds/owner_specs.h"

#include <algorithm>
#include <map>

namespace muster::owners {

JobSize JobSize::Of(const k8s::JobSpec& spec) {
  return {std::max(spec.parallelism(), 0),
          spec.has_completions() ? std::optional<int64_t>(spec.completions()) : std::nullopt};
}

int64_t JobSize::Wanted(int64_t done, int64_t alive) const {
  // A Job without completions replaces no pod once one has succeeded.
  if (!completions) return done > 0 ? std::min(alive, parallelism) : parallelism;
  return std::clamp<int64_t>(*completions - done, 0, parallelism);
}

std::vector<std::vector<JobDependency>> DependenciesOf(const k8s::JobSet::Spec& spec) {
  std::vector<std::vector<JobDependency>> all;
  std::map<std::string_view, size_t> positions;
  for (const k8s::JobSet::ReplicatedJob& each : spec.replicated_jobs()) {
    std::vector<JobDependency> own;
    for (const k8s::JobSet::Dependency& dependency : each.depends_on()) {
      if (const auto found = positions.find(dependency.name()); found != positions.end())
        own.push_back({found->second, dependency.status() == "Complete"});
    }
    if (spec.startup_policy().startup_policy_order() == "InOrder" && !all.empty())
      own.push_back({all.size() - 1});
    positions.emplace(each.name(), all.size());
    all.push_back(std::move(own));
  }
  return all;
}

int64_t SubgroupOf(int64_t index, int64_t group_size, int64_t subgroup_size) {
  const bool leader_is_extra = (group_size - 1) % subgroup_size == 0;
  return std::max<int64_t>(index - (leader_is_extra ? 1 : 0), 0) / subgroup_size;
}

MpiRoles MpiRoles::Of(const k8s::MpiJob::Spec& spec) {
  return {.workers = std::clamp<int64_t>(spec.mpi_replica_specs().worker().replicas(), 0, INT32_MAX),
          .launcher_last = spec.launcher_creation_policy() == "WaitForWorkersReady",
          .launcher_is_worker = spec.run_launcher_as_worker()};
}

k8s::VolcanoJob::Spec WithTaskDefaults(k8s::VolcanoJob::Spec spec) {
  const auto count = [](int64_t stated) { return std::clamp<int64_t>(stated, 0, INT32_MAX); };
  for (k8s::VolcanoJob::Task& task : *spec.mutable_tasks()) {
    task.set_replicas(count(task.replicas()));
    const int64_t in_partitions =
        count(task.partition_policy().min_partitions()) * count(task.partition_policy().partition_size());
    if (!task.has_min_available())
      task.set_min_available(in_partitions > 0 ? in_partitions : task.replicas());
    task.set_min_available(std::clamp<int64_t>(task.min_available(), 0, task.replicas()));
    k8s::PodSpec& pod = *task.mutable_template_()->mutable_spec();
    if (pod.priority_class_name().empty()) pod.set_priority_class_name(spec.priority_class_name());
  }
  return spec;
}

}  // namespace muster::owners
