#pragma once

#include <span>
#include <string>

#include "proto/pod.pb.h"
#include "sim/fake_api_server.h"

// How pods name their PodGroups, for making up the pods and groups that controllers would create.
namespace muster::check {

struct GroupLink {
  enum class Place : uint8_t { kAnnotation, kLabel, kSpec };

  // Returns the name of the pod's group of this type; empty if it has none.
  std::string NameOn(const k8s::Pod& pod) const;
  // Returns a pod that asks for nothing but to be in the group.
  k8s::Pod MemberOf(const google::protobuf::Message& group) const;

  const ResourceType* type = nullptr;
  Place place = Place::kSpec;
  std::string key;
};

std::span<const GroupLink> GroupLinks();

bool HasCompleted(const google::protobuf::Message& group);

// Volcano's and KAI's controllers turn a pod's topology annotations into a PodGroup, which Muster then reads.
// This stores that group and links the pod, if the pod is theirs and has no link yet.
void LinkAsItsControllerWould(k8s::Pod& pod, sim::FakeApiServer& server);

}  // namespace muster::check
