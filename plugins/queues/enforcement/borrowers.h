#pragma once

#include <vector>

#include "framework/plugin/quota_check.h"
#include "plugins/queues/enforcement/job.h"
#include "plugins/queues/enforcement/quota_state.h"

namespace muster::queues {

// The Reclaim of one job. A pod may be taken if its queue, and each ancestor that the job's does not share,
// stays at its floor without it. Both sides are thus judged as they would be afterwards, so the victim's
// queue gains no right to strike back.
class Borrowers final : public Reclaim {
 public:
  Borrowers(const QuotaState& state, const Job& job, const Entitlement& entitlement);

  bool MayTake(const Pod& pod, const Unit* gang) override;
  bool StartedPreemptible(const Pod& pod) const override;
  bool has_met_a_floor() const override { return has_met_a_floor_; }
  Loss LossOf(const Pod& pod) override;
  const std::vector<Allowance>& allowances() const override { return allowances_; }
  bool MayBeEnough() const override { return may_be_enough_; }

 private:
  using Draws = decltype(Loss::draws);

  bool Lends(const Account& queue) const;
  void AddDraws(const Charge& charge, Draws& draws);
  void AddDrawsOn(const Account& queue, const Charge& charge, const Amounts& amounts, Draws& draws);
  // Returns the one dimension by which a pod without contested devices is judged: the most overdrawn.
  std::optional<Dimension> MostBorrowed(const Account& queue, const Charge& charge, const Amounts& amounts);
  Allowance AllowanceOf(const Account& queue, const Dimension& dimension) const;
  uint32_t IndexOf(const Account& queue, const Dimension& dimension);
  bool AreAllowed(const Draws& draws);
  bool CanLoseAny(const Unit& gang);
  bool SumsAllow() const;

  const QuotaState& state_;
  const Job& job_;
  Entitlement entitlement_;
  // What the pods take that are being evicted and do not show it yet.
  absl::flat_hash_map<std::pair<const Account*, Dimension>, Sum> evicted_;
  absl::flat_hash_map<std::pair<const Account*, Dimension>, uint32_t> indexes_;
  std::vector<Allowance> allowances_;
  absl::flat_hash_map<const Unit*, bool> can_lose_any_;
  bool has_met_a_floor_ = false;
  bool may_be_enough_ = false;
};

}  // namespace muster::queues
