#include "plugins/gang/resource_quotas/resource_quota_ledger.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "framework/plugin/scheduler_internals.h"
#include "proto/kinds/kinds.h"
#include "proto/kinds/quota.pb.h"
#include "proto/unavailable.h"

namespace muster::gang {
namespace {

// A quota's status counts a new member a moment before the watch of pods shows it, and so counts it twice.
// Room that is held already is given up only if the quota stays exceeded for this long.
constexpr Duration kQuotaSettleTime = std::chrono::seconds(10);

void AddCharge(const UsageList& added, UsageList& sum) {
  for (const ResourceQuotaUsage& usage : added) AddUsage(usage, 1, sum);
}

// Raises each amount in `most` to that in `charge`, if that is above 0.
void RaiseCharge(const UsageList& charge, UsageList& most) {
  for (const ResourceQuotaUsage& usage : charge) {
    auto found = std::ranges::find(most, usage.traits, &ResourceQuotaUsage::traits);
    if (found == most.end()) found = most.insert(most.end(), {usage.traits});
    for (const auto& [name, amount] : usage.amounts) {
      if (amount > 0) found->amounts[name] = std::max(found->amounts[name], amount);
    }
  }
}

bool IsCoveredBy(const UsageList& charge, UsageList cover) {
  for (const ResourceQuotaUsage& usage : charge) AddUsage(usage, -1, cover);
  return std::ranges::all_of(cover, [](const ResourceQuotaUsage& usage) {
    return std::ranges::all_of(usage.amounts, [](const auto& entry) { return entry.second >= 0; });
  });
}

std::string FormatQuotaAmount(const std::string& resource, Thousandths amount) {
  const Symbol name(resource.starts_with("requests.") || resource.starts_with("limits.")
                        ? resource.substr(resource.find('.') + 1)
                        : resource);
  if (name != CpuResource()) amount = (amount + 999) / 1000;
  return FormatAmount(name, static_cast<int64_t>(std::min<Thousandths>(amount, INT64_MAX)));
}

}  // namespace

ResourceQuotaLedger::ResourceQuotaLedger(PluginHost& host)
    : host_(host),
      meter_(host),
      quotas_(ResourceQuotaFromWire, [this](const auto& before, const auto& after) {
        const ResourceQuota& quota = after ? *after : *before;
        Namespace& space = namespaces_[quota.ns];
        space.quotas.erase(quota.name);
        if (after) space.quotas.emplace(quota.name, after);
        Recheck(quota.ns);
        if (space.quotas.empty() && space.accounts.empty()) namespaces_.erase(quota.ns);
      }) {
  host.Watch({.type = &kResourceQuotas, .optional = true}, [this](const WatchEvent& event) {
    quotas_.Apply(event);
    const std::string& why = quotas_.unavailable();
    const std::string hidden = unavailable::IsNotServed(why) ? "" : why;
    if (std::exchange(hidden_, hidden) == hidden) return;
    for (const auto& [ns, space] : namespaces_) Recheck(ns);
  });
  host.internals().holds().OnHoldForMissingPod([this](const Hold& hold, int sign) { OnHold(hold, sign); });
}

std::optional<ResourceQuotaLedger::Demand> ResourceQuotaLedger::DemandOf(const Unit& unit,
                                                                         const Gang& gang) const {
  // A gang with no member to place neither preempts nor reserves.
  if (unit.ready.empty() && gang.hold_for <= Duration::zero()) return std::nullopt;
  // A stand-in for a gated pod has that pod's version, and the API server has charged it.
  const auto is_uncharged = [](const Pod& pod) { return pod.stand_in && pod.resource_version.empty(); };
  const auto is_missing = [&](const Member& member) {
    if (is_uncharged(*member.pod)) return true;
    return member.pod->expected &&
           (member.state == Member::State::kExpected || member.state == Member::State::kLaterStage ||
            member.state == Member::State::kBlocked);
  };
  int last_stage = -1;
  for (const Member& member : gang.members) {
    if (is_missing(member)) last_stage = std::max<int>(last_stage, member.stages.first);
  }
  if (last_stage < 0) return std::nullopt;
  std::vector<const Pod*> existing;
  for (const auto* pods : {&unit.ready, &unit.placed, &unit.blocked}) {
    for (const PodPtr& pod : *pods) {
      if (!is_uncharged(*pod)) existing.push_back(pod.get());
    }
  }
  Demand demand;
  // Finished pods count against no quota, so the gang needs the most that any one stage adds.
  for (int stage = 0; stage <= last_stage; ++stage) {
    std::vector<const Pod*> missing;
    std::vector<const Pod*> finished;
    for (const Member& member : gang.members) {
      if (is_missing(member) && member.stages.Contains(stage)) missing.push_back(member.pod.get());
      if (!member.pod->expected && !is_missing(member) && member.stages.last < stage)
        finished.push_back(member.pod.get());
    }
    UsageList added;
    meter_.Charge(missing, existing, 1, added);
    meter_.Charge(finished, existing, -1, added);
    RaiseCharge(added, demand.missing);
    demand.count = std::max(demand.count, std::ssize(missing));
  }
  meter_.Charge(existing, existing, 1, demand.existing);
  return demand;
}

ResourceQuotaLedger::Totals ResourceQuotaLedger::TotalsOf(const Namespace& space) {
  Totals totals;
  if (space.quotas.empty()) return totals;
  for (const auto& [key, account] : space.accounts) {
    AddCharge(account.held.missing, totals.held);
    AddCharge(account.demand.existing, totals.existing);
  }
  return totals;
}

std::string ResourceQuotaLedger::Excess(const Namespace& space, const Totals& totals, const Account& own,
                                        const Demand& demand) const {
  if (!hidden_.empty()) {
    if (IsCoveredBy(demand.missing, own.held.missing)) return "";
    return Cat(
        "room for the members that do not exist yet counts against ResourceQuotas, which cannot be read: ",
        hidden_);
  }
  for (const auto& entry : space.quotas) {
    const ResourceQuota& quota = *entry.second;
    for (const ResourceQuota::Limit& limit : quota.limits) {
      const auto amount = [&](const UsageList& charge) { return quota.AmountIn(charge, limit.resource); };
      const Thousandths needed = amount(demand.missing);
      if (needed == 0) continue;
      // The quota's status may lag, and a new quota has none.
      const Thousandths used = std::max(
          limit.used, amount(totals.existing) - amount(own.demand.existing) + amount(demand.existing));
      if (used + amount(totals.held) - amount(own.held.missing) + needed <= limit.hard) continue;
      return Cat("its ", Counted(demand.count, "missing member"), " would need ",
                 FormatQuotaAmount(limit.resource, needed), " ", limit.resource,
                 ", more than is left in ResourceQuota ", Quoted(quota.name));
    }
  }
  return "";
}

bool ResourceQuotaLedger::MayKeepHolds(const Account& account, const Demand& demand) const {
  return account.holds > 0 && IsCoveredBy(demand.missing, account.held.missing) &&
         (!account.over_since || host_.loop().Now() < *account.over_since + kQuotaSettleTime);
}

Verdict ResourceQuotaLedger::Check(const Unit& unit, Gang& gang) const {
  const auto found = namespaces_.find(gang.members.front().pod->ns.text());
  const Namespace none;
  const Namespace& space = found != namespaces_.end() ? found->second : none;
  if (space.quotas.empty() && hidden_.empty()) return Verdict::Success();
  const std::optional<Demand> demand = DemandOf(unit, gang);
  if (!demand) return Verdict::Success();

  const Account fresh;
  const auto known = space.accounts.find(unit.key);
  const Account& own = known != space.accounts.end() ? known->second : fresh;
  std::string why = Excess(space, TotalsOf(space), own, *demand);
  if (why.empty() || MayKeepHolds(own, *demand)) return Verdict::Success();
  for (Member& member : gang.members) {
    if (member.state == Member::State::kExpected) member.state = Member::State::kBlocked;
  }
  return Verdict::Wait(std::move(why));
}

void ResourceQuotaLedger::Assessed(const Unit& unit, const Verdict& verdict) {
  const Gang& gang = *unit.gang;
  std::optional<Demand> demand = DemandOf(unit, gang);
  if (!demand) {
    Forget(unit.key);
    return;
  }
  const std::string ns =
      namespace_of_.try_emplace(unit.key, gang.members.front().pod->ns.text()).first->second;
  Namespace& space = namespaces_[ns];
  Account& account = space.accounts[unit.key];
  account.live = true;
  account.held_is_current = false;
  account.demand = *std::move(demand);
  account.fitted = Excess(space, TotalsOf(space), account, account.demand).empty();
  const TimePoint now = host_.loop().Now();
  if (account.fitted) {
    account.over_since.reset();
    account.recheck.Cancel();
  } else if (verdict.passed()) {
    account.over_since = account.over_since.value_or(now);
    account.recheck =
        host_.loop().After(std::max(*account.over_since + kQuotaSettleTime - now, Duration::zero()),
                           [this, key = unit.key] { host_.RequeueUnit(key); });
  } else {
    account.over_since.reset();
    using enum Hold::Purpose;
    for (const Hold::Purpose purpose : {kLaterStage, kStageGap, kPreemption}) {
      std::vector<Hold> holds = host_.internals().holds().HoldsOf(unit.key, purpose);
      if (std::erase_if(holds, std::mem_fn(&Hold::for_missing_pod)) > 0)
        host_.internals().holds().Replace(unit.key, purpose, std::move(holds));
    }
  }
}

void ResourceQuotaLedger::Forget(const std::string& key) {
  const auto known = namespace_of_.find(key);
  if (known == namespace_of_.end()) return;
  const std::string ns = known->second;
  Namespace& space = namespaces_.at(ns);
  Account& account = space.accounts.at(key);
  account.live = false;
  account.demand = {};
  account.recheck.Cancel();
  if (account.holds == 0) {
    space.accounts.erase(key);
    namespace_of_.erase(known);
  }
  Recheck(ns);
  if (space.quotas.empty() && space.accounts.empty()) namespaces_.erase(ns);
}

void ResourceQuotaLedger::OnHold(const Hold& hold, int sign) {
  const std::string ns = namespace_of_.try_emplace(hold.owner, hold.pod->ns.text()).first->second;
  Account& account = namespaces_[ns].accounts[hold.owner];
  account.holds += sign;
  if (account.holds == 0) {
    account.held = {};
    account.held_is_current = false;
    if (!account.live) {
      Forget(hold.owner);
      return;
    }
  } else if (sign < 0 || (account.live ? account.held_is_current : sign == 0)) {
    return;
  } else if (account.live) {
    account.held = account.demand;
    account.held_is_current = true;
  } else {
    // The gang keeps the room of its last pods for its next stage.
    meter_.Charge(std::array{hold.pod.get()}, {}, 1, account.held.missing);
  }
  Recheck(ns, hold.owner);
}

void ResourceQuotaLedger::Recheck(const std::string& ns, const std::string& except) {
  const Namespace& space = namespaces_.at(ns);
  const Totals totals = TotalsOf(space);
  for (const auto& [key, account] : space.accounts) {
    if (!account.live || key == except) continue;
    if (Excess(space, totals, account, account.demand).empty() != account.fitted) host_.RequeueUnit(key);
  }
}

}  // namespace muster::gang
