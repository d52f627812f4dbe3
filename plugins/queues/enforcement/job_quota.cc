#include "plugins/queues/enforcement/job_quota.h"

#include <algorithm>

#include "base/text.h"
#include "framework/cluster/node_matching.h"
#include "plugins/queues/definitions/resource_names.h"
#include "plugins/queues/enforcement/borrowers.h"

namespace muster::queues {
namespace {

// What listing the borrowers costs for each pod of the cluster, in the steps of a search.
constexpr uint64_t kStepsPerChargedPod = 10;

bool HasPoolTerms(const Account& queue) {
  for (const Account* account = &queue; account != nullptr; account = account->parent) {
    if (std::ranges::any_of(account->quotas,
                            [](const Quota& quota) { return quota.of.pool != kWholeCluster; }))
      return true;
  }
  return false;
}

// Returns whether the node could take the pod if it were empty, as far as taints and extended resources show.
bool Suits(NodeId node, const Pod& pod, const QuotaState& state) {
  const Node& object = state.cluster.node(node);
  const auto is_offered = [&](const ResourceAmount& request) {
    return !IsExtendedResource(request.name) || state.meter.IsServedByClass(request.name) ||
           AmountOf(object.allocatable, request.name) >= request.amount;
  };
  return AdmitsPod(object.taints, pod.spec.tolerations) &&
         std::ranges::all_of(pod.spec.requests.amounts, is_offered) &&
         (pod.spec.resource_claims.empty() || state.meter.MayHaveDevicesFor(pod, node));
}

std::string AmountsOf(const Shortage& shortage, const std::vector<Pool>& pools) {
  const Tally& tally = shortage.queue->Read(shortage.of);
  const auto text = [&](Sum amount) { return AmountText(shortage.of.resource, Saturated(amount)); };
  const std::string need = Cat("needs ", text(shortage.wanted), " ", DimensionText(shortage.of, pools));
  const std::string& title = shortage.queue->spec ? shortage.queue->spec->title : shortage.queue->key.text();
  if (shortage.of_non_preemptible) {
    return Cat("it is not preemptible and ", need, ", but ", title, " is guaranteed ", text(shortage.bound),
               ", of which such work uses ", text(tally.non_preemptible));
  }
  if (shortage.wanted > shortage.bound)
    return Cat("it ", need, ", which is more than the limit of ", title, ", ", text(shortage.bound));
  return Cat("it ", need, ", but ", title, " uses ", text(tally.used),
             tally.held > 0 ? Cat(" and holds ", text(tally.held)) : "", " of its limit of ",
             text(shortage.bound));
}

}  // namespace

JobQuota::JobQuota(const QuotaState& state, const Unit& unit, std::vector<JobQuota*>& open)
    : state_(state), unit_(unit), entry_(unit.entry), job_(Job::Of(unit)), open_(open) {
  open.push_back(this);
}

std::optional<Shortage> JobQuota::ShortageOf(const Amounts& amounts, PoolMask pools) const {
  const auto [room, shortage] = Rights::RoomUnderLimits(job_.queue(), amounts, pools, Use::kAllocatedOrHeld);
  if (room == 0) return shortage;
  return job_.non_preemptible ? state_.rights.ShortageOfGuarantee(job_.queue(), amounts, pools)
                              : std::nullopt;
}

const JobQuota::Largest& JobQuota::LargestMember() {
  if (largest_) return *largest_;
  std::vector<const Pod*> pods;
  if (!unit_.gang) pods.push_back(unit_.ready[0].get());
  for (const Member& member : unit_.gang ? std::span(unit_.gang->members) : std::span<const Member>()) {
    if (member.wants_node()) pods.push_back(member.pod.get());
  }
  Largest& largest = largest_.emplace();
  if (pods.empty()) return largest;
  const Pod& pod = *std::ranges::max(pods, {}, [&](const Pod* each) {
    return std::pair(AmountIn(state_.meter.Of(*each).own, GpuResource()), each->spec.requests.scored_cpu);
  });
  const auto is_unlike = [&](const Pod* other) {
    return other->spec.requests.amounts != pod.spec.requests.amounts ||
           other->spec.node_selector != pod.spec.node_selector ||
           other->spec.node_affinity != pod.spec.node_affinity ||
           other->spec.tolerations != pod.spec.tolerations;
  };
  largest.amounts = state_.meter.Of(pod).own;
  largest.count =
      static_cast<int64_t>(std::max<size_t>(unit_.needed, 1)) - std::ranges::count_if(pods, is_unlike);
  NodeSet nodes(state_.cluster.nodes());
  KeepMatching(state_.cluster, pod.spec, nodes);
  nodes.ForEach([&](NodeId node) {
    const PoolMask pools = state_.pools.Of(node);
    if (std::ranges::count(largest.classes, pools) == 0 && Suits(node, pod, state_))
      largest.classes.push_back(pools);
  });
  std::ranges::sort(largest.classes);
  // A pool that an autoscaler has emptied still has its quota.
  if (largest.classes.empty()) largest.classes.push_back(state_.pools.Required(pod.spec.node_selector));
  return largest;
}

std::optional<Shortage> JobQuota::ShortageInPools() {
  const Largest& largest = LargestMember();
  std::optional<Shortage> first;
  int64_t lacking = largest.count;
  for (const PoolMask pools : largest.classes) {
    auto [room, shortage] =
        Rights::RoomUnderLimits(job_.queue(), largest.amounts, pools, Use::kAllocatedOrHeld);
    shortage.wanted = Saturated(Sum(shortage.wanted) * largest.count);
    if (const auto unprotected = job_.non_preemptible
                                     ? state_.rights.ShortageOfGuarantee(job_.queue(), job_.least, pools)
                                     : std::nullopt) {
      room = 0;
      shortage = *unprotected;
    }
    lacking -= std::min(room, lacking);
    if (!first) first = shortage;
  }
  if (first) first->has_other_pools = largest.classes.size() > 1;
  return lacking > 0 ? first : std::nullopt;
}

std::optional<Shortage> JobQuota::FindShortage() {
  const Account& queue = job_.queue();
  if (!queue.is_bounded && !job_.non_preemptible) return std::nullopt;
  if (!HasPoolTerms(queue)) return ShortageOf(job_.least, 0);
  const auto [room, shortage] = Rights::RoomUnderLimits(queue, job_.least, 0, Use::kAllocatedOrHeld);
  return room == 0 ? shortage : ShortageInPools();
}

Verdict JobQuota::Check() {
  shortage_ = FindShortage();
  if (!shortage_) return Verdict::Success();
  return {Verdict::Code::kOverQuota, WordsFor(*shortage_, state_.tree.args().pools)};
}

void JobQuota::NoteVerdict() {
  job_.over_quota = shortage_.has_value();
  job_.blocker = shortage_ ? shortage_->queue->key : Symbol();
}

bool JobQuota::Relieves(const Pod& pod) const {
  const Charge* charge = state_.ledger.Find(pod.uid);
  return shortage_ && charge != nullptr && charge->user->IsWithin(*shortage_->queue) &&
         shortage_->of.AppliesTo(charge->pools) &&
         (!shortage_->of_non_preemptible || charge->has(Charge::kNonPreemptible));
}

bool JobQuota::SharesQuotaWith(const Symbol& queue) const {
  const Account* top = &job_.queue();
  for (const Account* above = top; above->spec; above = above->parent) {
    const auto is_own = [](const Quota& quota) { return !quota.inherited || quota.limit != kUnlimited; };
    if (std::ranges::any_of(above->quotas, is_own)) top = above;
  }
  const Account* other = state_.tree.Find(queue);
  return other != nullptr && other->IsWithin(*top);
}

std::unique_ptr<Reclaim> JobQuota::OpenReclaim() {
  const Account& queue = job_.queue();
  if (!state_.rights.Reclaims(queue) || job_.least.empty()) return nullptr;
  const std::vector<PoolMask> classes =
      HasPoolTerms(queue) ? LargestMember().classes : state_.pools.Classes();
  const std::optional<Entitlement> entitlement =
      state_.rights.EntitlementOf(queue, job_.least, classes, Use::kAllocatedOrHeld);
  if (!entitlement) return nullptr;
  // Only pods from outside are taken, so they cannot lift a limit within.
  if (shortage_ && (shortage_->of_non_preemptible || shortage_->queue->IsWithin(*entitlement->queue)))
    return nullptr;
  entitlement_ = *entitlement;
  auto borrowers = std::make_unique<Borrowers>(state_, job_, entitlement_);
  if (borrowers->MayBeEnough()) job_.extra_steps = kStepsPerChargedPod * state_.ledger.size();
  return borrowers;
}

bool JobQuota::IsMember(const Pod& pod) {
  if (!unit_.gang) return pod.uid == unit_.ready[0]->uid;
  if (uids_.empty()) {
    for (const Member& member : unit_.gang->members) uids_.insert(member.pod->uid);
  }
  return uids_.contains(pod.uid);
}

std::vector<PoolMask> JobQuota::BarredClassesOf(const Pod& pod) {
  const bool by_limits = (bound_ == Bound::kLimits || bound_ == Bound::kLimitsAndEntitlement) &&
                         (job_.queue().is_bounded || job_.non_preemptible);
  const bool by_entitlement = bound_ == Bound::kEntitlement || bound_ == Bound::kLimitsAndEntitlement;
  if ((!by_limits && !by_entitlement) || !IsMember(pod)) return {};
  const Amounts amounts = UnpaidDemandOf(pod, state_.meter, state_.ledger);
  // A launcher that takes no devices goes with the workers that the guarantee covers.
  const bool is_judged =
      by_entitlement && (state_.rights.TakesContestedDevices(*entitlement_.queue, amounts) ||
                         !state_.rights.TakesContestedDevices(*entitlement_.queue, job_.least));
  std::vector<PoolMask> barred = state_.pools.Classes();
  std::erase_if(barred, [&](PoolMask pools) {
    const std::optional<Shortage> shortage = by_limits ? ShortageOf(amounts, pools) : std::nullopt;
    if (shortage && job_.blocker.empty()) job_.blocker = shortage->queue->key;
    return !shortage &&
           (!is_judged || state_.rights.Covers(entitlement_, amounts, pools, Use::kAllocatedOrHeld));
  });
  return barred;
}

std::string WordsFor(const Shortage& shortage, const std::vector<Pool>& pools) {
  const Terms* stated = shortage.queue->spec ? shortage.queue->spec->FindTerms(shortage.of) : nullptr;
  const bool is_withheld =
      !shortage.of_non_preemptible && (stated == nullptr || stated->limit > shortage.bound);
  return Cat(AmountsOf(shortage, pools), is_withheld ? ", as the rest is withheld for other queues" : "",
             shortage.has_other_pools ? ", and it has too little left on other nodes too" : "");
}

}  // namespace muster::queues
