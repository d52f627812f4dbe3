#include "plugins/resources/utilization.h"

#include <algorithm>

#include "base/text.h"

namespace muster {
namespace {

int64_t RequestFor(const Pod& pod, const Symbol& name, Defaults defaults) {
  const PodRequests& requests = pod.spec.requests;
  if (defaults == Defaults::kCounted && name == CpuResource()) return requests.scored_cpu;
  if (defaults == Defaults::kCounted && name == MemoryResource()) return requests.scored_memory;
  return AmountOf(requests.amounts, name);
}

}  // namespace

std::vector<WeightedResource> ReadWeightedResources(const Field& field, int64_t max_weight) {
  std::vector<WeightedResource> resources;
  for (const Field& item : field.Items()) {
    item.AllowOnly({"name", "weight"});
    const Symbol name(item["name"].Required().String());
    if (std::ranges::find(resources, name, &WeightedResource::name) != resources.end()) {
      item["name"].Fail(Cat("expected each resource once, found ", Quoted(name.text()), " again"));
    }
    resources.push_back({name, std::max<int64_t>(item["weight"].Int(1, 0, max_weight), 1)});
  }
  if (resources.empty()) resources = {{CpuResource()}, {MemoryResource()}};
  return resources;
}

Utilizations UtilizationsOf(const PodContext& context, const std::vector<WeightedResource>& resources,
                            Defaults defaults) {
  const ResourceColumns& columns = context.cluster.resources();
  Utilizations utilizations;
  for (const auto& [name, weight] : resources) {
    const int64_t request = RequestFor(context.pod, name, defaults);
    const bool always_counts =
        name == CpuResource() || name == MemoryResource() || name == EphemeralStorageResource();
    if (request == 0 && !always_counts) continue;
    const ResourceColumn& column = columns[name];
    const SumColumn* requested = &column.requested;
    if (defaults == Defaults::kCounted && name == CpuResource()) requested = &columns.scored_cpu();
    if (defaults == Defaults::kCounted && name == MemoryResource()) requested = &columns.scored_memory();
    utilizations.push_back({&column.allocatable, requested, request, weight});
  }
  return utilizations;
}

void SignRequests(const Pod& pod, const std::vector<WeightedResource>& resources, Defaults defaults,
                  ShapeKey& key) {
  for (const WeightedResource& resource : resources) key.Add(RequestFor(pod, resource.name, defaults));
}

}  // namespace muster
