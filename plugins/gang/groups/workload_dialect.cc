#include "plugins/gang/groups/workload_dialect.h"

#include <algorithm>

#include "base/text.h"
#include "plugins/gang/groups/upstream_wire.h"

namespace muster::gang {
namespace {

std::string ReplicaPath(const WorkloadRef& ref) {
  return Cat("/", ref.pod_group.text(), ref.replica_key.empty() ? "" : "/", ref.replica_key.text());
}

}  // namespace

WorkloadDialect::WorkloadDialect(PluginHost& host, GroupUsers& users)
    : GroupDialect(host, users, WorkloadKind()) {}

std::string WorkloadDialect::KeyOf(const Pod& pod) const {
  return LinkOf(pod) == nullptr ? "" : Cat(GroupDialect::KeyOf(pod), ReplicaPath(pod.spec.workload_ref));
}

Dialect::Strength WorkloadDialect::StrengthOf(const Pod& pod) const {
  const WorkloadRef& ref = pod.spec.workload_ref;
  const GroupPtr workload = store().Find(pod.ns.text(), ref.name.text());
  const auto is_default = [&](const GroupPart& part) {
    return part.name == ref.pod_group.text() && part.min_count <= 1;
  };
  return workload && std::ranges::any_of(workload->spec.parts, is_default) ? Strength::kGrouping
                                                                           : GroupDialect::StrengthOf(pod);
}

Verdict WorkloadDialect::ReadPromise(const ParsedGang& parsed, std::span<const Pod* const> pods,
                                     Promise& promise) const {
  const WorkloadRef& ref = pods.front()->spec.workload_ref;
  Verdict verdict = GroupDialect::ReadPromise(parsed, pods, promise);
  promise.title += ReplicaPath(ref);
  if (verdict.code != Verdict::Code::kSuccess) return verdict;
  const GroupPtr workload = store().Find(pods.front()->ns.text(), ref.name.text());
  const auto part = std::ranges::find(workload->spec.parts, ref.pod_group.text(), &GroupPart::name);
  if (part == workload->spec.parts.end())
    return Verdict::Invalid(
        Cat(store().Title(workload->name), " has no pod group ", Quoted(ref.pod_group.text())));
  promise.size = part->min_count;
  return verdict;
}

}  // namespace muster::gang
