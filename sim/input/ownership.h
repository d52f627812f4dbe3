#pragma once

#include <string>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "proto/pod.pb.h"

// Who owns what, among the objects of the input.
namespace muster::sim {

// Null if there is none.
const k8s::OwnerReference* ControllerOf(const k8s::ObjectMeta& meta);
void SetController(k8s::ObjectMeta& meta, const std::string& api_version, const std::string& kind,
                   const k8s::ObjectMeta& owner);

// Identifies an owner. References that are written by hand have no UID, so this goes by kind and name.
std::string OwnerKey(const std::string& api_version, const std::string& kind, const std::string& ns,
                     const std::string& name);

// The pods of the input that a workload owns, directly or indirectly.
struct ExistingPods {
  absl::flat_hash_set<std::string> alive;  // The names of those that have not ended.
  absl::flat_hash_set<std::string> ended;
  k8s::ObjectMeta sample;
};

// A dump has a workload beside its pods, and often the objects between the two.
class OwnerGraph {
 public:
  // Add all other objects before the first pod.
  void AddObject(const std::string& key, const k8s::ObjectMeta& meta);
  void AddPod(const k8s::ObjectMeta& meta, bool alive);

  bool OwnsAnything(const std::string& key) const { return owners_.contains(key); }
  // Null if it has none.
  const ExistingPods* PodsOf(const std::string& key) const;

 private:
  void NoteOwners(const k8s::ObjectMeta& meta);

  absl::flat_hash_set<std::string> owners_;
  absl::flat_hash_map<std::string, std::string> controllers_;
  absl::flat_hash_map<std::string, ExistingPods> pods_;
};

}  // namespace muster::sim
