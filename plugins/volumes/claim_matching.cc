#include "plugins/volumes/claim_matching.h"

#include <algorithm>

#include "base/text.h"
#include "framework/model/limits.h"

namespace muster::volumes {
namespace {

int64_t SortKeyOf(const Claim& claim) { return claim.selected_node ? -1 : claim.bytes; }

bool AgreesWithEarlierDecisions(const UnboundClaim& unbound, const Node& node) {
  const Claim& claim = *unbound.claim;
  if (claim.selected_node && *claim.selected_node != node.name) return false;
  if (unbound.chosen_volume) return Reaches(unbound.chosen_volume->reach, node.labels);
  if (unbound.chosen_node.empty() || unbound.chosen_node == node.name) return true;
  // Otherwise a volume that a gang shares across nodes would never be made. PreBind checks its affinity.
  return claim.shared_between_nodes() && Reaches(unbound.storage_class->reach, node.labels);
}

}  // namespace

bool UnboundClaim::MayConfineSharers() const {
  if (claim->selected_node || reserved || !chosen_node.empty()) return false;
  return has_candidates || !claim->shared_between_nodes();
}

bool PodClaims::ChoosesVolumes() const {
  return std::ranges::any_of(unbound,
                             [](const UnboundClaim& each) { return each.reserved || each.has_candidates; });
}

Verdict ClaimMatcher::Gather(const Pod& pod, PodClaims& claims) const {
  std::vector<ClaimPtr> found;
  if (Verdict verdict = CheckClaims(pod, found); !verdict.passed()) return verdict;
  for (const ClaimPtr& claim : found) {
    Verdict verdict = claim->bound() ? GatherBound(*claim, claims) : GatherUnbound(claim, claims);
    if (!verdict.passed()) return verdict;
  }
  return Verdict::SkipIf(found.empty());
}

Verdict ClaimMatcher::CheckClaims(const Pod& pod, std::vector<ClaimPtr>& found) const {
  for (const PodVolume& used : pod.spec.volumes) {
    if (used.kind != PodVolume::Kind::kClaim) continue;
    if (Verdict read = storage_.Readable({&kVolumeClaims, &kPersistentVolumes}); !read.passed()) return read;
    ClaimPtr claim = storage_.FindClaim(used.id);
    const auto title = [&] { return Cat("persistentvolumeclaim ", JsonString(NameOf(used.id))); };
    if (!claim) {
      return Verdict::Unresolvable(
          used.ephemeral ? Cat("waiting for ephemeral volume controller to create the ", title())
                         : ClaimNotFound(used.id));
    }
    if (claim->lost) {
      return Verdict::Unresolvable(
          Cat(title(), " bound to non-existent persistentvolume ", JsonString(claim->volume_name.text())));
    }
    if (claim->terminating) return Verdict::Unresolvable(Cat(title(), " is being deleted"));
    if (std::string problem = OwnershipProblem(pod, used, *claim); !problem.empty())
      return Verdict::Unresolvable(std::move(problem));
    if (std::ranges::find(found, claim) == found.end()) found.push_back(std::move(claim));
  }
  return Verdict::Success();
}

Verdict ClaimMatcher::GatherBound(const Claim& claim, PodClaims& claims) const {
  const VolumePtr& volume = claims.bound.emplace_back(storage_.FindVolume(claim.volume_name));
  return volume && volume->migrated_reach ? storage_.Readable({&kCsiNodes}) : Verdict::Success();
}

Verdict ClaimMatcher::GatherUnbound(const ClaimPtr& claim, PodClaims& claims) const {
  if (Verdict read = storage_.Readable({&kStorageClasses}); !read.passed()) return read;
  const ClassPtr storage_class = storage_.FindClass(claim->storage_class);
  if (!storage_class || !storage_class->waits_for_consumer || !claim->volume_name.empty())
    return Verdict::Unresolvable("pod has unbound immediate PersistentVolumeClaims");

  if (const std::string excess = OverLimit(claim->selector); !excess.empty())
    return Verdict::Invalid(
        Cat("the selector of persistentvolumeclaim ", JsonString(NameOf(claim->id)), " ", excess));
  const auto place = std::ranges::upper_bound(
      claims.unbound, SortKeyOf(*claim), {}, [](const UnboundClaim& each) { return SortKeyOf(*each.claim); });
  UnboundClaim& unbound = *claims.unbound.insert(place, {.claim = claim, .storage_class = storage_class});
  if (const Choice* choice = choices_.Find(*claim)) {
    unbound.chosen_volume = choice->volume;
    unbound.chosen_node = choice->node;
    return Verdict::Success();
  }
  if (!claim->selected_node) {
    for (const VolumePtr& volume : storage_.VolumesNaming(claim->id)) {
      if (volume->Suits(*claim) && (!unbound.reserved || volume->name.text() < unbound.reserved->name.text()))
        unbound.reserved = volume;
    }
    const ReachIndex<Volume>* unclaimed = storage_.UnclaimedVolumes(claim->storage_class);
    unbound.has_candidates = unclaimed != nullptr && unclaimed->Any(claim->bytes, [&](const Volume& volume) {
      return volume.Suits(*claim) && !choices_.IsTaken(volume);
    });
  }
  if (storage_class->provisioner.empty()) return Verdict::Success();
  unbound.needs_pool = storage_.ReportsCapacity(storage_class->provisioner);
  return storage_.Readable({unbound.needs_pool ? &kStorageCapacities : &kCsiDrivers});
}

void ClaimMatcher::SignUnbound(const PodClaims& claims, ShapeKey& key) const {
  key.Add(claims.unbound.size());
  for (const UnboundClaim& unbound : claims.unbound) {
    const Claim& claim = *unbound.claim;
    // This includes what only decides whether a new volume would suit: waiting pods are requeued by shape.
    key.Add(claim.storage_class, claim.bytes, claim.modes, claim.block, claim.attributes_class,
            claim.selector, claim.selected_node);
    key.Add(unbound.storage_class->provisioner, unbound.storage_class->reach, unbound.needs_pool,
            unbound.chosen_volume != nullptr);
    if (unbound.chosen_volume) {
      key.Add(unbound.chosen_volume->reach);
    } else {
      key.Add(unbound.chosen_node);
    }
    if (unbound.needs_pool) key.Add(choices_.PoolsFilledFor(claim));
  }
}

ClaimFit ClaimMatcher::Match(const PodClaims& claims, const Node& node, Matches& matches) const {
  matches.clear();
  for (const UnboundClaim& unbound : claims.unbound) {
    if (!AgreesWithEarlierDecisions(unbound, node)) return ClaimFit::kNoVolume;
  }
  for (const UnboundClaim& unbound : claims.unbound) {
    ClaimMatch match{.unbound = &unbound, .volume = FindVolume(unbound, node, matches)};
    if (!match.volume && unbound.chosen_node.empty()) {
      if (const ClaimFit fit = Provision(node, match); fit != ClaimFit::kFits) return fit;
    }
    matches.push_back(std::move(match));
  }
  return ClaimFit::kFits;
}

VolumePtr ClaimMatcher::FindVolume(const UnboundClaim& unbound, const Node& node,
                                   const Matches& earlier) const {
  if (unbound.reserved) return Reaches(unbound.reserved->reach, node.labels) ? unbound.reserved : nullptr;
  if (!unbound.has_candidates) return nullptr;
  const Claim& claim = *unbound.claim;
  return storage_.UnclaimedVolumes(claim.storage_class)
      ->Smallest(claim.bytes, node.labels, [&](const Volume& volume) {
        return volume.Suits(claim) && !choices_.IsTaken(volume) &&
               std::ranges::none_of(earlier,
                                    [&](const ClaimMatch& match) { return match.volume.get() == &volume; });
      });
}

ClaimFit ClaimMatcher::Provision(const Node& node, ClaimMatch& match) const {
  const StorageClass& storage_class = *match.unbound->storage_class;
  if (storage_class.provisioner.empty() || !Reaches(storage_class.reach, node.labels))
    return ClaimFit::kNoVolume;
  if (!match.unbound->needs_pool) return ClaimFit::kFits;
  const int64_t bytes = match.unbound->claim->bytes;
  if (const ReachIndex<Pool>* pools = storage_.Pools(storage_class.name))
    match.pool =
        pools->Smallest(bytes, node.labels, [&](const Pool& pool) { return choices_.HasRoom(pool, bytes); });
  return match.pool ? ClaimFit::kFits : ClaimFit::kNoSpace;
}

}  // namespace muster::volumes
