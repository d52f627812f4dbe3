#pragma once

#include <memory>
#include <string>
#include <vector>

#include "framework/plugin/quota_check.h"
#include "plugins/queues/enforcement/job.h"
#include "plugins/queues/enforcement/quota_state.h"

namespace muster::queues {

// The QuotaCheck of one unit. It is listed in `open` for as long as it lives.
class JobQuota final : public QuotaCheck {
 public:
  JobQuota(const QuotaState& state, const Unit& unit, std::vector<JobQuota*>& open);
  JobQuota(const JobQuota&) = delete;
  JobQuota& operator=(const JobQuota&) = delete;
  ~JobQuota() override { std::erase(open_, this); }

  Verdict Check() override;
  void NoteVerdict() override;
  bool Relieves(const Pod& pod) const override;
  bool OutranksAnyInQueue() const override { return job_.queue().HasPodsBelow(unit_.priority); }
  bool SharesQuotaWith(const Symbol& queue) const override;
  std::unique_ptr<Reclaim> OpenReclaim() override;
  Bound SetBound(Bound bound) override { return std::exchange(bound_, bound); }

  const std::string& unit_key() const { return unit_.key; }
  // Returns the classes of nodes on which the pod would pass the quota; none if it is not of this unit.
  std::vector<PoolMask> BarredClassesOf(const Pod& pod);

 private:
  // The member that takes the most, how many like it the unit needs, and the classes of nodes that suit them.
  struct Largest {
    Amounts amounts;
    int64_t count = 0;
    std::vector<PoolMask> classes;
  };

  bool IsMember(const Pod& pod);
  const Largest& LargestMember();
  std::optional<Shortage> FindShortage();
  std::optional<Shortage> ShortageInPools();
  std::optional<Shortage> ShortageOf(const Amounts& amounts, PoolMask pools) const;

  const QuotaState& state_;
  const Unit& unit_;
  std::shared_ptr<const QueueEntry> entry_;
  const Job& job_;
  std::vector<JobQuota*>& open_;
  Bound bound_ = Bound::kLimits;
  Entitlement entitlement_;
  std::optional<Shortage> shortage_;
  std::optional<Largest> largest_;
  absl::flat_hash_set<std::string_view> uids_;
};

// Says what the shortage is, with the queue, the resource and the amounts.
std::string WordsFor(const Shortage& shortage, const std::vector<Pool>& pools);

}  // namespace muster::queues
