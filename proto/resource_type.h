#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace google::protobuf {
class Message;
}

namespace muster {

namespace k8s {
class ObjectMeta;
}

// A Kubernetes object in one of the messages of this folder. Immutable, so threads may share it.
using Object = std::shared_ptr<const google::protobuf::Message>;

// A kind of object at one API version. Instances are constants and are compared by address.
struct ResourceType {
  std::string_view group;  // Empty for the core group.
  std::string_view version;
  std::string_view plural;
  std::string_view kind;
  const google::protobuf::Message& (*prototype)();

  std::string ApiVersion() const;
};

template <typename Message>
const google::protobuf::Message& PrototypeOf() {
  return Message::default_instance();
}

extern const ResourceType kPods;
extern const ResourceType kNodes;
extern const ResourceType kBindings;
extern const ResourceType kEvents;
extern const ResourceType kLeases;
extern const ResourceType kPodGroups;

const k8s::ObjectMeta& MetaOf(const google::protobuf::Message& object);
k8s::ObjectMeta& MutableMetaOf(google::protobuf::Message& object);

}  // namespace muster
