#include "framework/cluster/mirror.h"

#include "base/text.h"
#include "proto/meta.pb.h"

namespace muster {

std::string ObjectKey(std::string_view ns, std::string_view name) {
  return ns.empty() ? std::string(name) : Cat(ns, "/", name);
}

std::string ObjectKey(const google::protobuf::Message& object) {
  const k8s::ObjectMeta& meta = MetaOf(object);
  return ObjectKey(meta.namespace_(), meta.name());
}

}  // namespace muster
