#include "plugins/queues/enforcement/admission.h"

#include "plugins/queues/enforcement/job_quota.h"

namespace muster::queues {
namespace {

// Counts the minimums of admitted groups as held, for as long as it lives.
class AdmittedMinimums {
 public:
  AdmittedMinimums() = default;
  AdmittedMinimums(const AdmittedMinimums&) = delete;
  AdmittedMinimums& operator=(const AdmittedMinimums&) = delete;
  ~AdmittedMinimums() {
    for (const auto& [queue, amounts] : counted_) Count(*queue, amounts, -1);
  }

  void Add(Account& queue, const Amounts& amounts) {
    Count(queue, counted_.emplace_back(&queue, amounts).second, 1);
  }

 private:
  static void Count(Account& queue, const Amounts& amounts, int sign) {
    for (Account* account = &queue; account != nullptr; account = account->parent) {
      for (const auto& [resource, amount] : amounts) account->TallyOf({resource}).held += Sum(amount) * sign;
    }
  }

  std::vector<std::pair<Account*, Amounts>> counted_;
};

// Returns whether the group's pods could get under the limit by evicting others.
bool MayMakeRoom(const GroupToAdmit& group, const Account& queue, const Amounts& amounts,
                 const Shortage& shortage, const QuotaState& state) {
  if (shortage.wanted > shortage.bound) return false;
  if (queue.HasPodsBelow(group.priority)) return true;
  const std::vector<PoolMask> classes = state.pools.Classes();
  const std::optional<Entitlement> entitlement =
      state.rights.EntitlementOf(queue, amounts, classes, Use::kAllocatedOrHeld);
  return state.rights.Reclaims(queue) && entitlement && !shortage.queue->IsWithin(*entitlement->queue);
}

}  // namespace

void AdmitGroups(std::span<GroupToAdmit> groups, const Membership& membership, const QuotaState& state) {
  AdmittedMinimums minimums;
  // The groups that may evict are let in one at a time, as all would count on the same victims.
  absl::flat_hash_set<const Account*> over_limit;
  for (const bool admitted : {true, false}) {
    for (GroupToAdmit& group : groups) {
      if (group.admitted != admitted) continue;
      Membership::Answer answer = membership.Of(group.ns, group.queue, !admitted);
      group.why_not = std::move(answer.refusal);
      Account* queue = state.tree.Find(answer.queue);
      if (queue == nullptr || !group.why_not.empty()) continue;
      const Amounts amounts = state.meter.Of(group.minimum);
      const auto [room, shortage] = Rights::RoomUnderLimits(*queue, amounts, 0, Use::kAllocatedOrHeld);
      const bool is_first_over = room == 0 && !over_limit.contains(queue);
      if (room > 0 || admitted || (is_first_over && MayMakeRoom(group, *queue, amounts, shortage, state))) {
        if (room == 0) over_limit.insert(queue);
        minimums.Add(*queue, amounts);
      } else {
        group.why_not = WordsFor(shortage, state.tree.args().pools);
      }
    }
  }
}

}  // namespace muster::queues
