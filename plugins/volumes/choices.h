#pragma once

#include <memory>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/numeric/int128.h>

#include "base/event_loop.h"
#include "plugins/volumes/storage.h"

namespace muster::volumes {

// How one unbound claim gets its volume. The first pod to use the claim decides, and later ones follow.
struct Choice {
  ClaimPtr claim;
  // An existing volume, or null to have one provisioned for `node`.
  VolumePtr volume;
  Symbol node;
  // Where the new volume's space is counted, until the claim is bound.
  Symbol pool;
  int pods = 0;

  // ClaimBinder's: how far the write that makes it known has come.
  struct Write {
    // A request, or the pause after one that failed, is under way.
    bool busy = false;
    // The resource version that the last request was to replace.
    std::string replaces;
    bool accepted = false;
    bool seen = false;
    int failures = 0;
    std::string refusal;
    Timer pause;
  } write;
};
using ChoicePtr = std::shared_ptr<Choice>;

// The choices of the pods that are in a trial or on their way to a node. They follow from the cluster and
// the order of the pods alone, so a plan's holds arrive at the choices of its trial.
class Choices final : public ClusterObserver, private StorageListener {
 public:
  explicit Choices(PluginHost& host);

  // Null if no such pod uses the claim.
  const Choice* Find(const Claim& claim) const;
  bool IsTaken(const Volume& volume) const { return taken_.contains(volume.name); }
  // Whether the pool has room for one more volume beside those promised.
  bool HasRoom(const Pool& pool, int64_t bytes) const;
  // The pools of a class that could hold the claim but for those promises, by name.
  std::vector<Symbol> PoolsFilledFor(const Claim& claim) const;

  // Null if the pod has no unbound claims, and empty if they cannot be met on its node.
  const std::vector<ChoicePtr>* OfPod(const Pod& pod) const;

  void AddPod(const Pod& pod, NodeId node) override;
  void RemovePod(const Pod& pod, NodeId node) override;

 private:
  void ClaimChanged(const Symbol& claim) override;
  ChoicePtr Join(const ClaimPtr& claim, const VolumePtr& volume, const PoolPtr& pool, const Symbol& node);
  void Leave(const ChoicePtr& choice);
  void Uncharge(Choice& choice);

  PluginHost& host_;
  Storage& storage_;
  // By the claim's id; one that was deleted and made again may have two.
  Lists<ChoicePtr> by_claim_;
  absl::flat_hash_map<std::string, std::vector<ChoicePtr>> by_pod_;
  absl::flat_hash_map<Symbol, int> taken_;
  absl::flat_hash_map<Symbol, absl::int128> promised_bytes_;
};

}  // namespace muster::volumes
