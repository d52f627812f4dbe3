#include "plugins/consolidation/search/relocation.h"

#include <algorithm>

#include "framework/holds/hold_ledger.h"
#include "framework/plugin/scheduler_internals.h"

namespace muster::consolidation {
namespace {

// What a search costs besides its evaluations of nodes, and what a change to the trial does.
constexpr uint64_t kStepsPerSearch = 60;
constexpr uint64_t kStepsPerChange = 15;
// The job is tried in at most so many of its domains, if the movers find no place beside it in its first.
constexpr size_t kMaxDomainsToTry = 4;

bool IsFlat(const Gang& gang) {
  return gang.root.subgroups.empty() && gang.root.closeness.empty() &&
         std::ranges::all_of(gang.members,
                             [](const Member& each) { return each.state == Member::State::kReady; });
}

Plan PartOf(const Plan& plan, std::span<const PodPtr> pods) {
  Plan part;
  std::ranges::copy_if(plan, std::back_inserter(part), [&](const Assignment& each) {
    return std::ranges::count(pods, each.pod->uid, &Pod::uid) > 0;
  });
  return part;
}

}  // namespace

Relocation::Relocation(const Unit& job, Movers& movers, WhatIf& what_if, uint64_t budget)
    : job_(job), movers_(movers), what_if_(what_if), budget_(budget) {
  // The trial lacks the holds that yield to the job. They need not yield to a replacement.
  const HoldLedger& holds = movers.sources().host.internals().holds();
  const ClusterState& cluster = what_if.cluster();
  const NodeSet taken = holds.PromisedNodes().Where([&](NodeId node) {
    return cluster.nodes().Test(node) &&
           std::ranges::any_of(holds.PromisedOn(cluster.node(node).name), [&](const Hold* hold) {
             return hold->owner != job.key && !hold->CountsAgainst(job);
           });
  });
  if (!taken.empty()) destinations_.emplace(cluster.nodes()).Subtract(taken);
}

void Relocation::Remove(MoverId id) {
  for (const auto& [pod, node] : movers_[id].pods) what_if_.trial().RemovePod(*pod, node);
  Spend(kStepsPerChange * movers_[id].pods.size());
}

void Relocation::Add(std::span<const Assignment> plan) {
  for (const Assignment& each : plan) what_if_.trial().AddPod(each.pod, each.node);
  Spend(kStepsPerChange * plan.size());
}

Plan Relocation::PlaceAll(const Unit& unit, const NodeSet* within) {
  Spend(kStepsPerSearch * unit.ready.size());
  Gang loose;
  if (!unit.gang) {
    for (const PodPtr& pod : unit.ready) loose.Add({.pod = pod});
    loose.root.min_count = std::ssize(unit.ready);
  }
  Plan plan = what_if_.PlaceOther(unit, unit.gang ? *unit.gang : loose, within);
  return plan.size() < unit.needed ? Plan() : plan;
}

Plan Relocation::PlaceLone(const PodPtr& pod, const NodeSet* within) {
  return PlaceAll({.key = pod->uid, .ready = {pod}}, within);
}

Plan Relocation::PlaceMover(MoverId id) {
  const Unit& unit = movers_[id].replacements;
  const std::unique_ptr<QuotaCheck> quota =
      unit.entry ? movers_.sources().quotas.active->OpenCheck(unit) : nullptr;
  if (quota && !quota->Check().passed()) return {};
  Plan plan = PlaceAll(unit, destinations_ ? &*destinations_ : nullptr);
  Add(plan);
  return plan;
}

Plan Relocation::PlaceJob(const NodeSet* within) {
  Spend(kStepsPerSearch * job_.ready.size());
  Plan plan = what_if_.PlaceUnit(within);
  return plan.size() < job_.needed ? Plan() : MinimumOf(job_, std::move(plan));
}

bool Relocation::PlaceMovers(Proposal& proposal) {
  Trial& trial = what_if_.trial();
  const size_t start = trial.Checkpoint();
  Add(proposal.job);
  proposal.destinations.assign(proposal.movers.size(), {});
  size_t placed = 0;
  size_t after_gangs = trial.Checkpoint();
  for (; placed < proposal.movers.size(); ++placed) {
    proposal.destinations[placed] = PlaceMover(proposal.movers[placed]);
    if (proposal.destinations[placed].empty()) break;
    if (!movers_[proposal.movers[placed]].is_lone()) after_gangs = trial.Checkpoint();
  }
  bool fit = placed == proposal.movers.size();
  // An earlier pod may have taken the only place of this one.
  if (!fit && trial.Checkpoint() > after_gangs) {
    trial.RollBackTo(after_gangs);
    fit = PlaceLoneMoversTogether(proposal);
  }
  trial.RollBackTo(start);
  return fit;
}

bool Relocation::PlaceLoneMoversTogether(Proposal& proposal) {
  // One search keeps to one queue's quota.
  if (job_.entry) return false;
  Unit all{.key = "move"};
  for (const MoverId id : proposal.movers) {
    if (movers_[id].is_lone()) all.ready.push_back(movers_[id].replacements.ready[0]);
  }
  all.needed = all.ready.size();
  const Plan plan = PlaceAll(all, destinations_ ? &*destinations_ : nullptr);
  for (size_t i = 0; i < proposal.movers.size() && !plan.empty(); ++i) {
    const Mover& mover = movers_[proposal.movers[i]];
    if (mover.is_lone()) proposal.destinations[i] = PartOf(plan, mover.replacements.ready);
  }
  return !plan.empty();
}

Plan Relocation::PlaceJobAmongMovers(std::span<const MoverId> ids) {
  if (job_.entry || job_.needed != job_.ready.size() || (job_.gang && !IsFlat(*job_.gang))) return {};
  Unit all{.key = "move", .ready = job_.ready};
  for (const MoverId id : ids)
    std::ranges::copy(movers_[id].replacements.ready, std::back_inserter(all.ready));
  all.needed = all.ready.size();
  return PartOf(PlaceAll(all, nullptr), job_.ready);
}

std::optional<Proposal> Relocation::Try(std::span<const MoverId> ids, const NodeSet* within) {
  Proposal proposal{{ids.begin(), ids.end()}, movers_.CostOf(ids)};
  const Accelerators& accelerators = movers_.sources().accelerators;
  // Gangs are the hardest to place, and then large pods.
  std::ranges::sort(proposal.movers, std::greater(), [&](MoverId id) {
    const auto& [pod, node] = movers_[id].pods[0];
    return std::tuple(!movers_[id].is_lone(), movers_[id].pods.size(), accelerators.TakenBy(*pod, node),
                      pod->spec.requests.scored_cpu, id);
  });
  const size_t start = what_if_.trial().Checkpoint();
  NodeSet vacated;
  for (const MoverId id : ids) {
    Remove(id);
    for (const RunningPod& each : movers_[id].pods) vacated.Add(each.node);
  }
  const auto fit_beside = [&](Plan job) {
    proposal.job = std::move(job);
    return !proposal.job.empty() && PlaceMovers(proposal);
  };
  bool fit = fit_beside(PlaceJob(within));
  if (!fit && !proposal.job.empty() && !out_of_steps()) {
    // The job may have taken the only place of a mover.
    fit = fit_beside(PlaceJobAmongMovers(ids));
    std::vector<Placement> domains = fit || within != nullptr
                                         ? std::vector<Placement>()
                                         : what_if_.Bounds().value_or(std::vector<Placement>());
    std::erase_if(domains,
                  [&](const Placement& each) { return !each.nodes || !each.nodes->Intersects(vacated); });
    for (size_t i = 0; !fit && domains.size() > 1 && i < std::min(domains.size(), kMaxDomainsToTry); ++i)
      fit = fit_beside(PlaceJob(&*domains[i].nodes));
  }
  what_if_.trial().RollBackTo(start);
  return fit ? std::optional(std::move(proposal)) : std::nullopt;
}

Proposal Relocation::Trim(Proposal proposal) {
  MoverIds order = proposal.movers;
  std::ranges::sort(order, std::greater(),
                    [&](MoverId id) { return std::pair(movers_.CostOf({&id, 1}), id); });
  for (const MoverId id : order) {
    if (proposal.movers.size() == 1 || out_of_steps()) break;
    MoverIds fewer = proposal.movers;
    std::erase(fewer, id);
    if (std::optional<Proposal> trimmed = Try(fewer)) proposal = *std::move(trimmed);
  }
  return proposal;
}

}  // namespace muster::consolidation
