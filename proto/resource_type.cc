#include "proto/resource_type.h"

#include "base/text.h"
#include "proto/event.pb.h"
#include "proto/lease.pb.h"
#include "proto/node.pb.h"
#include "proto/pod.pb.h"
#include "proto/pod_group.pb.h"

namespace muster {
namespace {

// Protobuf makes its process-wide tables and their mutexes on first use. Doing that before any thread starts
// lets TSan, which cannot see how the library guards that step, know that it is ordered.
[[maybe_unused]] const google::protobuf::Message* const kFirstUseOfProtobuf =
    google::protobuf::MessageFactory::generated_factory()->GetPrototype(k8s::ObjectMeta::descriptor());

}  // namespace

constinit const ResourceType kPods{"", "v1", "pods", "Pod", PrototypeOf<k8s::Pod>};
constinit const ResourceType kNodes{"", "v1", "nodes", "Node", PrototypeOf<k8s::Node>};
constinit const ResourceType kBindings{"", "v1", "bindings", "Binding", PrototypeOf<k8s::Binding>};
constinit const ResourceType kEvents{"events.k8s.io", "v1", "events", "Event", PrototypeOf<k8s::Event>};
constinit const ResourceType kLeases{"coordination.k8s.io", "v1", "leases", "Lease", PrototypeOf<k8s::Lease>};
constinit const ResourceType kPodGroups{"scheduling.k8s.io", "v1beta1", "podgroups", "PodGroup",
                                        PrototypeOf<k8s::PodGroup>};

std::string ResourceType::ApiVersion() const {
  return group.empty() ? std::string(version) : Cat(group, "/", version);
}

const k8s::ObjectMeta& MetaOf(const google::protobuf::Message& object) {
  const auto* field = object.GetDescriptor()->FindFieldByNumber(1);
  return dynamic_cast<const k8s::ObjectMeta&>(object.GetReflection()->GetMessage(object, field));
}

k8s::ObjectMeta& MutableMetaOf(google::protobuf::Message& object) {
  const auto* field = object.GetDescriptor()->FindFieldByNumber(1);
  return dynamic_cast<k8s::ObjectMeta&>(*object.GetReflection()->MutableMessage(&object, field));
}

}  // namespace muster
