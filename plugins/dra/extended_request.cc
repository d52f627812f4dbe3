#include "plugins/dra/extended_request.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "framework/model/requests.h"

namespace muster::dra {
namespace {

// The devices of one container, as positions among those of one resource.
struct Portion {
  const k8s::Container* container = nullptr;
  size_t container_index = 0;
  size_t begin = 0;
  size_t end = 0;
};

size_t CountAsked(const k8s::Container& container, const Symbol& resource) {
  for (const k8s::QuantityEntry& entry : container.resources().requests()) {
    if (entry.key() != resource.text()) continue;
    const double amount = Quantity::Parse(entry.value().text()).value_or(Quantity()).AsDouble();
    return static_cast<size_t>(std::clamp(amount, 0.0, double{kMostDevices}));
  }
  return 0;
}

std::vector<Portion> PortionsOf(const k8s::Pod& pod, const Symbol& resource, size_t devices) {
  std::vector<Portion> portions;
  size_t index = 0;
  size_t kept = 0;
  const auto add = [&](const k8s::Container& container, bool keeps_running) {
    const size_t end = std::min(kept + CountAsked(container, resource), devices);
    if (end > kept) portions.push_back({&container, index, kept, end});
    if (keeps_running) kept = end;
    ++index;
  };
  for (const k8s::Container& container : pod.spec().init_containers()) add(container, IsSidecar(container));
  for (const k8s::Container& container : pod.spec().containers()) add(container, true);
  return portions;
}

// One request for each run of devices that the same containers use.
void AddResource(const k8s::Pod& pod, const Choice& choice, ExtendedRequest& out) {
  const Allocation& chosen = *choice.allocation;
  const std::vector<Portion> portions = PortionsOf(pod, choice.resource, chosen.grants.size());
  std::set<size_t> cuts{chosen.grants.size()};
  for (const Portion& portion : portions) cuts.insert(portion.end);
  size_t begin = 0;
  for (const size_t end : cuts) {
    const auto uses = [&](const Portion& portion) { return portion.begin <= begin && end <= portion.end; };
    const auto user = std::ranges::find_if(portions, uses);
    k8s::DeviceClaim& spec = *out.claim.mutable_spec()->mutable_devices();
    const Symbol name(Cat("container-", user == portions.end() ? 0 : user->container_index, "-request-",
                          spec.requests_size()));
    k8s::DeviceRequest& request = *spec.add_requests();
    request.set_name(name.text());
    request.mutable_exactly()->set_device_class_name(chosen.answers[0].device_class->name.text());
    request.mutable_exactly()->set_allocation_mode("ExactCount");
    request.mutable_exactly()->set_count(static_cast<int64_t>(end - begin));
    out.allocation.answers.push_back({name, name, nullptr, chosen.answers[0].device_class});
    for (size_t i = begin; i < end; ++i) out.allocation.grants.emplace_back(chosen.grants[i]).request = name;
    for (const Portion& portion : portions) {
      if (!uses(portion)) continue;
      k8s::ExtendedRequestMapping& mapping = *out.status.add_request_mappings();
      mapping.set_container_name(portion.container->name());
      mapping.set_resource_name(choice.resource.text());
      mapping.set_request_name(name.text());
    }
    begin = end;
  }
}

}  // namespace

ExtendedRequest::ExtendedRequest(const k8s::Pod& pod, const std::string& claim_name,
                                 const std::vector<Choice>& choices) {
  k8s::ObjectMeta& meta = *claim.mutable_metadata();
  meta.set_name(claim_name);
  meta.set_namespace_(pod.metadata().namespace_());
  meta.add_finalizers(std::string(kDeleteProtection));
  k8s::StringEntry& mark = *meta.add_annotations();
  mark.set_key(std::string(kExtendedClaimAnnotation));
  mark.set_value("true");
  k8s::OwnerReference& owner = *meta.add_owner_references();
  owner.set_api_version("v1");
  owner.set_kind("Pod");
  owner.set_name(pod.metadata().name());
  owner.set_uid(pod.metadata().uid());
  owner.set_controller(true);
  status.set_resource_claim_name(claim_name);
  for (const Choice& choice : choices) {
    AddResource(pod, choice, *this);
    if (choice.allocation->reach) allocation.Confine(choice.allocation->reach->front());
  }
}

}  // namespace muster::dra
