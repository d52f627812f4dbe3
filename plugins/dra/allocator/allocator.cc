#include "plugins/dra/allocator/allocator.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "framework/cluster/node_matching.h"
#include "plugins/dra/allocator/device_order.h"

namespace muster::dra {
namespace {

constexpr std::string_view kCannotAllocate = "cannot allocate all claims";
constexpr std::string_view kKeptForNominee = "the devices are kept for a nominated pod";
// The step budget for one node. A long search leaves less for the next node, and one that gives up leaves
// half, so that a hopeless claim costs little more in a large cluster than in a small one.
constexpr int64_t kMaxSteps = 200'000;
constexpr int64_t kMinSteps = 200;
// A search of up to this many steps does not reduce the next node's budget.
constexpr int64_t kShortSearch = 1'000;

Verdict CannotAllocate(std::string_view why) {
  return Verdict::Unschedulable(Cat(kCannotAllocate, ": ", why));
}

void SetReach(std::span<const Device* const> devices, const Symbol& node, Allocation& allocation) {
  const auto is_local = [](const Device* device) {
    return device->binds_to_node || !device->reach->node.empty();
  };
  if (std::ranges::any_of(devices, is_local)) {
    static const Symbol kNameField("metadata.name");
    allocation.Confine({.names = {Requirement::Make(kNameField, "In", {node})}});
    return;
  }
  for (const Device* device : devices) {
    if (device->reach->term) allocation.Confine(*device->reach->term);
  }
}

// Adds the devices that compete with `devices` through shared counters, as partitions of one GPU do.
Mask Contested(const DeviceBlock& block, Mask devices) {
  return (devices & block.drawing) == 0 ? devices : devices | block.drawing;
}

absl::flat_hash_set<Symbol> IdsOf(std::span<const Need> needs) {
  absl::flat_hash_set<Symbol> ids;
  for (const Need& need : needs) ids.insert(need.choice.id);
  return ids;
}

void KeepAvailable(const ClusterState& cluster, const Needs& needs, NodeSet& nodes) {
  for (const Need& need : needs.allocated) {
    if (need.failed) nodes.Clear();
    if (const auto& reach = need.choice.allocation->reach) KeepMatching(cluster, *reach, nodes);
  }
}

}  // namespace

Allocator::NeedList Allocator::ListOf(std::span<const Need> needs) {
  NeedList list;
  for (const Need& need : needs) list.push_back(&need);
  return list;
}

Allocator::Task Allocator::TaskOn(NodeId node, std::span<const Need* const> open) const {
  Task task;
  for (const Need* need : open) {
    const Symbol& resource = need->choice.resource;
    if (!resource.empty() && cluster_.resources()[resource].allocatable[node] > 0) continue;
    task.needs.push_back(need);
    if (need->obstacle.empty()) task.claims.push_back(need->requests.get());
  }
  const auto matters = [&](const DeviceBlock* block) {
    for (const Requests* requests : task.claims) {
      for (const Request& request : requests->list) {
        for (const Subrequest& sub : request.subrequests) {
          const Matches matches = devices_.matcher().MatchesOf(sub, *block);
          if ((matches.selected | matches.erring) != 0 || (sub.all && !block->problem.empty())) return true;
        }
      }
    }
    return false;
  };
  std::ranges::copy_if(devices_.inventory().BlocksOf(node), std::back_inserter(task.blocks), matters);
  return task;
}

Offer Allocator::OfferFor(const Task& task, std::optional<View> view, const BlockMasks& kept) const {
  return {task.claims, task.blocks, devices_.inventory(), devices_.matcher(), view, kept};
}

void Allocator::Filter(const Needs& needs, Candidates& candidates) const {
  if (!needs.allocated.empty()) {
    NodeSet available = candidates.nodes();
    KeepAvailable(cluster_, needs, available);
    candidates.KeepOnly({Verdict::Code::kUnresolvable, kClaimElsewhere}, available);
  }
  if (needs.open.empty()) return;
  const NeedList open = ListOf(needs.open);
  std::map<std::pair<Verdict::Code, std::string>, NodeSet> rejected;
  // Nodes that see the same network devices, and no others, have the same answer.
  absl::flat_hash_map<std::pair<NeedList, decltype(Task::blocks)>, Verdict> answers;
  Effort effort{.allowed = kMaxSteps};
  candidates.nodes().ForEach([&](NodeId node) {
    const Task task = TaskOn(node, open);
    const auto answer = [&] { return Try(task, node, needs, effort, nullptr); };
    Verdict verdict;
    if (needs.wide && !devices_.ledger().HasBarePromise(node)) {
      const auto [known, is_new] = answers.try_emplace({task.needs, task.blocks});
      if (is_new) known->second = answer();
      verdict = known->second;
    } else {
      verdict = answer();
    }
    if (!verdict.passed()) rejected[{verdict.code, std::move(verdict.message)}].Add(node);
  });
  candidates.CountSteps(static_cast<uint64_t>(effort.in_long_searches));
  if (effort.gave_up) candidates.NoteGaveUp();
  for (auto& [reason, nodes] : rejected) candidates.Reject({reason.first, reason.second}, std::move(nodes));
  if (!rejected.empty())
    candidates.MarkUnresolvableIf([&](NodeId node) { return Room(open, node, std::nullopt) == 0; });
}

std::optional<std::vector<Choice>> Allocator::Choose(const Needs& needs, NodeId node) const {
  std::vector<Choice> choices;
  choices.reserve(needs.allocated.size() + needs.open.size());
  for (const Need& need : needs.allocated) choices.push_back(need.choice);
  Effort effort{.allowed = kMaxSteps};
  if (!Try(TaskOn(node, ListOf(needs.open)), node, needs, effort, &choices).passed()) return std::nullopt;
  return choices;
}

int64_t Allocator::Room(std::span<const Need* const> open, NodeId node, std::optional<View> view) const {
  const Task task = TaskOn(node, open);
  return task.claims.size() < task.needs.size() ? 0 : OfferFor(task, view).Room();
}

int64_t Allocator::FreeDevicesKey(const Needs& needs, NodeId node) const {
  // A prime above any likely count.
  constexpr uint64_t kBase = 1'000'003;
  const Task task = TaskOn(node, ListOf(needs.open));
  const Offer offer = OfferFor(task, needs.view);
  auto key = static_cast<uint64_t>(offer.Room());
  for (const Offer::Line& line : offer.lines()) {
    for (const Offer::Option& option : line.options) key = (key * kBase) + CountOf(option.open);
  }
  return static_cast<int64_t>(key);
}

Verdict Allocator::FindSelectorError(const Pod& pod, const Needs& needs) const {
  NodeSet nodes;
  for (const Need& need : needs.open) {
    for (const DeviceBlock* block : need.erring) nodes.Unite(devices_.inventory().NodesIn(block->reach));
  }
  if (nodes.empty()) return Verdict::Success();
  KeepMatching(cluster_, pod.spec, nodes);
  KeepAvailable(cluster_, needs, nodes);
  nodes.Subtract(cluster_.cordoned());
  Verdict error;
  Effort effort{.allowed = kMaxSteps};
  nodes.ForEach([&](NodeId node) {
    if (!error.passed() || !AdmitsPod(cluster_.node(node).taints, pod.spec.tolerations)) return;
    Verdict verdict = Try(TaskOn(node, ListOf(needs.open)), node, needs, effort, nullptr);
    if (verdict.code == Verdict::Code::kError) error = std::move(verdict);
  });
  return error;
}

Verdict Allocator::Try(const Task& task, NodeId node, const Needs& needs, Effort& effort,
                       std::vector<Choice>* choices) const {
  if (task.needs.empty()) return Verdict::Success();
  for (const Need* need : task.needs) {
    if (!need->obstacle.empty()) return Verdict::Unresolvable(need->obstacle);
  }
  const auto solve = [&](const Offer& offer) {
    Solution solution = Solve(offer, effort.allowed);
    const int64_t excess = std::max<int64_t>(solution.steps - kShortSearch, 0);
    effort.in_long_searches += excess;
    effort.gave_up |= solution.outcome == Solution::Outcome::kGaveUp;
    effort.allowed -= solution.outcome == Solution::Outcome::kGaveUp ? effort.allowed / 2 : excess / 4;
    effort.allowed = std::max(effort.allowed, kMinSteps);
    return solution;
  };
  const BlockMasks kept = needs.kept.AgainstPodOn(node);
  Offer offer = OfferFor(task, needs.view, kept);
  offer.SkipOptions(needs.skipped);
  if (needs.packer != nullptr)
    OrderForPacking(offer, *needs.pod, node, *needs.packer, devices_.inventory(), needs.view);
  const Solution solution = solve(offer);
  if (solution.outcome != Solution::Outcome::kFound) return Explain(task, offer, solution);
  std::vector<Need> nominees;
  if (devices_.ledger().HasBarePromise(node)) {
    absl::flat_hash_set<Symbol> seen = IdsOf(needs.open);
    nominees = NomineeClaimsOn(node, seen);
  }
  if (!AnyWants(nominees, offer, solution)) {
    AddChoices(task, offer, solution, node, choices);
    return Verdict::Success();
  }

  NeedList all = task.needs;
  for (const Need& nominee : nominees) all.push_back(&nominee);
  const Task joint_task = TaskOn(node, all);
  Offer joint_offer = OfferFor(joint_task, needs.view, kept);
  joint_offer.SkipOptions(needs.skipped);
  const Solution joint = solve(joint_offer);
  if (joint.outcome != Solution::Outcome::kFound) return CannotAllocate(kKeptForNominee);
  AddChoices(task, joint_offer, joint, node, choices);
  return Verdict::Success();
}

NominatedDevices Allocator::KeptFrom(const Needs& needs) const {
  NominatedDevices kept;
  absl::flat_hash_set<Symbol> seen = IdsOf(needs.open);
  devices_.ledger().NodesWithBarePromises().ForEach([&](NodeId node) {
    const std::vector<Need> nominees = NomineeClaimsOn(node, seen);
    for (const auto& [block, mask] : WantedBy(nominees, node, needs.view, kept.all)) {
      if (!block->wide) continue;
      kept.all[block] |= mask;
      kept.by_node[node][block] = mask;
    }
  });
  return kept;
}

// Returns the devices that would serve `nominees` or, while too few are free, all that could.
BlockMasks Allocator::WantedBy(std::span<const Need> nominees, NodeId node, View view,
                               const BlockMasks& kept) const {
  BlockMasks wanted;
  const Task task = TaskOn(node, ListOf(nominees));
  if (std::ranges::none_of(task.blocks, &DeviceBlock::wide)) return wanted;
  const Offer offer = OfferFor(task, view, kept);
  const auto want = [&](const Subrequest& sub, size_t block, Mask mask) {
    if (!sub.admin && mask != 0) wanted[task.blocks[block]] |= Contested(*task.blocks[block], mask);
  };
  if (const Solution solution = Solve(offer, kShortSearch); solution.outcome == Solution::Outcome::kFound) {
    for (const Solution::Taken& taken : solution.taken)
      want(*taken.sub, taken.ref.block, Bit(taken.ref.index));
    return wanted;
  }
  for (const Offer::Line& line : offer.lines()) {
    for (const Offer::Option& option : line.options) {
      for (size_t s = 0; s < task.blocks.size(); ++s)
        want(*option.sub, s, devices_.matcher().MatchesOf(*option.sub, *task.blocks[s]).usable);
    }
  }
  return wanted;
}

std::vector<Need> Allocator::NomineeClaimsOn(NodeId node, absl::flat_hash_set<Symbol>& seen) const {
  std::vector<Need> nominees;
  for (const PodPtr& pod : cluster_.pods(node)) {
    if (!pod->promised || DevicePick::Of(*pod) != nullptr || !reader_.MayNeed(*pod)) continue;
    Needs needs = reader_.Read(*pod);
    for (Need& need : needs.open) {
      if (needs.verdict.passed() && need.obstacle.empty() && seen.insert(need.choice.id).second)
        nominees.push_back(std::move(need));
    }
  }
  return nominees;
}

bool Allocator::AnyWants(std::span<const Need> nominees, const Offer& offer, const Solution& solution) const {
  const auto wants = [&](const Subrequest& sub) {
    return std::ranges::any_of(solution.taken, [&](const Solution::Taken& taken) {
      const DeviceBlock& block = *offer.blocks()[taken.ref.block];
      const Mask usable = devices_.matcher().MatchesOf(sub, block).usable;
      return !taken.sub->admin && (usable & Contested(block, Bit(taken.ref.index))) != 0;
    });
  };
  return std::ranges::any_of(nominees, [&](const Need& nominee) {
    return std::ranges::any_of(nominee.requests->list, [&](const Request& request) {
      return std::ranges::any_of(request.subrequests, wants);
    });
  });
}

Verdict Allocator::Explain(const Task& task, const Offer& offer, const Solution& solution) const {
  if (solution.outcome == Solution::Outcome::kError) {
    const Solution::Taken& last = solution.taken.back();
    return Verdict::Error(Cat(task.needs[offer.lines()[last.line].claim]->Title(), ": ",
                              devices_.matcher().ErrorOn(*last.sub, *offer.At(last.ref).device)));
  }
  if (solution.outcome == Solution::Outcome::kGaveUp)
    return CannotAllocate("the search gave up at its work limit");
  if (!offer.pool_problem().empty())
    return CannotAllocate(Cat("all devices are wanted, and ", offer.pool_problem()));
  if (offer.any_kept()) return CannotAllocate(kKeptForNominee);
  if (offer.refused() != nullptr)
    return CannotAllocate(Cat("a matching device ", Unsupported(offer.refused()->defect)));
  return Verdict::Unschedulable(std::string(kCannotAllocate));
}

// The task's claims must be the first claims of the offer.
void Allocator::AddChoices(const Task& task, const Offer& offer, const Solution& solution, NodeId node,
                           std::vector<Choice>* choices) const {
  for (size_t claim = 0; choices != nullptr && claim < task.needs.size(); ++claim) {
    auto allocation = std::make_shared<Allocation>(Allocation{.requests = task.needs[claim]->requests});
    absl::InlinedVector<const Device*, 8> devices;
    for (const auto& [line, sub, ref, consumed] : solution.taken) {
      if (offer.lines()[line].claim != claim) continue;
      const Device& device = *devices.emplace_back(offer.At(ref).device);
      allocation->grants.push_back({.request = sub->name,
                                    .device = device.id,
                                    .admin = sub->admin,
                                    .is_share = device.shared,
                                    .consumed = consumed,
                                    .binding_conditions = device.binding_conditions,
                                    .failure_conditions = device.failure_conditions});
      if (!allocation->answers.empty() && allocation->answers.back().sub == sub) continue;
      allocation->answers.push_back(
          {offer.lines()[line].request->name, sub->name, sub, devices_.matcher().FindClass(sub->class_name)});
    }
    SetReach(devices, cluster_.node(node).name, *allocation);
    choices->emplace_back(task.needs[claim]->choice).allocation = std::move(allocation);
  }
}

}  // namespace muster::dra
