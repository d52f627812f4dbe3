#include "plugins/queues/enforcement/job.h"

#include <algorithm>

namespace muster::queues {
namespace {

void RaiseTo(Amounts& amounts, const Amounts& other) {
  for (const auto& [resource, amount] : other)
    AddAmount(amounts, resource, amount - AmountIn(amounts, resource));
}

class GangMeter {
 public:
  GangMeter(const Unit& unit, const DemandMeter& meter, const Ledger& ledger)
      : unit_(unit), gang_(*unit.gang), own_(gang_.members.size()) {
    absl::flat_hash_set<Symbol> seen;
    const Pod* last = nullptr;
    for (size_t i = 0; i < own_.size(); ++i) {
      const Member& member = gang_.members[i];
      if (!member.wants_node() && member.state != Member::State::kLaterStage) continue;
      const Pod& pod = *member.pod;
      if (last == nullptr || !pod.spec.resource_claims.empty() || !last->spec.resource_claims.empty() ||
          pod.spec.requests.amounts != last->spec.requests.amounts) {
        Demand demand = meter.Of(pod);
        kinds_.push_back(std::move(demand.own));
        for (const auto& [claim, amounts] : demand.shared) {
          if (member.wants_node() && !ledger.IsCharged(claim) && seen.insert(claim).second)
            AddAmounts(shared_, amounts);
        }
      }
      last = &pod;
      own_[i] = kinds_.size() - 1;
      if (member.wants_node()) AddAmounts(all_, kinds_.back());
    }
  }

  Amounts All() const {
    Amounts all = all_;
    AddAmounts(all, shared_);
    return all;
  }

  Amounts Least() const {
    const Quorum quorum = QuorumOf(gang_, gang_.root);
    const bool needs_all = quorum.available <= std::max<int64_t>(quorum.shortfall, 1);
    Amounts least = needs_all ? All() : LeastOf(gang_.root, std::max<int64_t>(quorum.shortfall, 1));
    // A run that is under way goes on with what fits.
    if (!unit_.has_later_stages || !unit_.placed.empty()) return least;
    for (const int stage : LaterStages()) {
      Amounts alive;
      for (size_t i = 0; i < own_.size(); ++i) {
        const Member& member = gang_.members[i];
        if (member.stages.Contains(stage) &&
            (member.state == Member::State::kLaterStage || (needs_all && member.wants_node())))
          AddAmounts(alive, kinds_[own_[i]]);
      }
      RaiseTo(least, alive);
    }
    return least;
  }

 private:
  absl::flat_hash_set<int> LaterStages() const {
    absl::flat_hash_set<int> stages;
    for (const Member& member : gang_.members) {
      if (member.state == Member::State::kLaterStage) stages.insert(member.stages.first);
    }
    return stages;
  }

  // Returns, for each resource, the least that `count` of the group's members take, with its subgroups met.
  Amounts LeastOf(const Group& group, int64_t count) const {
    Amounts least;
    for (const Group& subgroup : group.subgroups) {
      if (!subgroup.optional) AddAmounts(least, LeastOf(subgroup, QuorumOf(gang_, subgroup).shortfall));
    }
    Amounts smallest;
    std::vector<int64_t> sizes;
    for (const auto& [resource, total] : count > 0 ? all_ : Amounts()) {
      sizes.clear();
      for (const MemberId id : group.members) {
        if (gang_.members[id].wants_node()) sizes.push_back(AmountIn(kinds_[own_[id]], resource));
      }
      const auto end = sizes.begin() + std::min<int64_t>(count, std::ssize(sizes));
      std::ranges::nth_element(sizes, end);
      for (const int64_t size : std::span(sizes.begin(), end)) AddAmount(smallest, resource, size);
    }
    RaiseTo(least, smallest);
    return least;
  }

  const Unit& unit_;
  const Gang& gang_;
  std::vector<Amounts> kinds_;
  std::vector<size_t> own_;  // For each member that takes room, an index into `kinds_`.
  Amounts all_;
  Amounts shared_;
};

}  // namespace

Amounts UnpaidDemandOf(const Pod& pod, const DemandMeter& meter, const Ledger& ledger) {
  Demand demand = meter.Of(pod);
  for (const auto& [claim, amounts] : demand.shared) {
    if (!ledger.IsCharged(claim)) AddAmounts(demand.own, amounts);
  }
  return std::move(demand.own);
}

void MeasureJob(const Unit& unit, const DemandMeter& meter, const Ledger& ledger, Job& job) {
  if (unit.gang) {
    const GangMeter gang(unit, meter, ledger);
    job.least = gang.Least();
    job.all = gang.All();
  } else if (!unit.ready.empty()) {
    job.least = job.all = UnpaidDemandOf(*unit.ready[0], meter, ledger);
  }
}

}  // namespace muster::queues
