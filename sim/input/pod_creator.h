#pragma once

#include <optional>
#include <string>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "proto/kinds/owners.pb.h"
#include "sim/input/load_notes.h"
#include "sim/input/loader.h"
#include "sim/input/object_types.h"

namespace muster::sim {

// Stores pods, be they the input's or a workload's, with a unique name and UID, a scheduler, and their
// claims. The arguments must outlive it.
class PodCreator final : private PodSink {
 public:
  // Construct it once the store has all objects but the pods and what workloads make.
  PodCreator(const LoadOptions& options, ObjectStore& store, ObjectTypes& types, Admission& admission,
             LoadNotes& notes);

  // Keeps workloads from using the name of a pod that is yet to be added.
  void ReserveName(const k8s::ObjectMeta& pod);
  // `source` is the pod's manifest or template.
  void AddPod(k8s::Pod pod, const Field& source, const Turn& turn = {});
  void AddWorkload(const Workload& workload);

 private:
  k8s::Pod Model(const Field& pod_template, const std::string& ns, const Admission::Edit& edit) override;
  void Repeat(int64_t count, const Field& count_field, absl::FunctionRef<void(int64_t)> make) override;
  void Create(k8s::Pod pod, const Field& pod_template, const Turn& turn) override;
  void CreateObject(const ResourceType& type, const google::protobuf::Message& object, const Field& source,
                    const std::vector<Await>& after) override;
  void CreateVolumeClaim(const std::string& ns, const std::string& name, const Field& spec) override;
  void NoteAssumedGroup() override;

  // Returns false if the pod is left to a scheduler that does not run here.
  bool ChooseScheduler(k8s::Pod& pod);
  void JoinKueueWorkload(k8s::Pod& pod, const std::string& role);
  void Store(const ResourceType& type, const google::protobuf::Message& object, const Turn& turn);

  const LoadOptions& options_;
  ObjectStore& store_;
  ObjectTypes& types_;
  Admission& admission_;
  LoadNotes& notes_;
  const bool knows_storage_;
  // "namespace/name" of the pods that exist or will, and of each UID's pod.
  absl::flat_hash_set<std::string> names_;
  absl::flat_hash_map<std::string, std::string> names_by_uid_;
  // The last suffix that a taken "namespace/name" was given.
  absl::flat_hash_map<std::string, int> last_suffixes_;
  // Without a StartOrder: the sets of pods that were left out, as they run only after others have completed.
  absl::flat_hash_set<std::string> later_stages_;
  // The workload that is being expanded, and what Kueue would make for it.
  const Workload* workload_ = nullptr;
  std::optional<k8s::KueueWorkload> admitted_;
};

// Gives an object the UID and creation time that it lacks.
void Stamp(const std::string& kind, absl::Time now, k8s::ObjectMeta& meta);

// Returns "KIND NAMESPACE/NAME", for notes.
std::string TitleOf(const std::string& kind, const k8s::ObjectMeta& meta);

}  // namespace muster::sim
