#include "framework/loop/dispatcher.h"

#include <algorithm>
#include <ranges>

#include "base/log.h"
#include "base/text.h"
#include "framework/placement/gang/draft_plan.h"
#include "framework/queue/assessment.h"
#include "framework/victims/preemption_cause.h"

namespace muster {
namespace {

// This is the work of about a hundred identical pods. Binds are sent and watches served between turns.
constexpr uint64_t kStepsPerTurn = 5'000;
constexpr uint64_t kStepsPerRefresh = 100;
// Other units go before the next slice of a paused decision, but cannot starve it.
constexpr int kMaxTurnsWithoutSlice = 32;

bool HasMinimumsBelow(const Group& group) {
  return std::ranges::any_of(group.subgroups, [](const Group& subgroup) {
    return subgroup.min_count > 0 || subgroup.min_groups > 0 || HasMinimumsBelow(subgroup);
  });
}

// How many of a plan's `real` members must be bound together, when it also has room for `expected` ones.
size_t NeededOf(const Unit& unit, size_t real, size_t expected) {
  // Finding the members that nested groups can spare takes a search, which is left to the next cycle.
  if (unit.gang && HasMinimumsBelow(unit.gang->root)) return real;
  return unit.needed == 0 ? 0 : std::max(unit.needed, expected + 1) - expected;
}

// Stand-ins come and go with each attempt of their queue manager, but their job has waited all along.
TimePoint WaitingSince(const Unit& unit, EventLoop& loop) {
  constexpr int64_t kLongestWait = int64_t{365} * 24 * 3600;
  if (!unit.stands_in()) return loop.Now();
  return loop.Now() - std::chrono::seconds(std::clamp<int64_t>(
                          absl::ToUnixSeconds(loop.WallNow()) - unit.created_at, 0, kLongestWait));
}

}  // namespace

Dispatcher::Dispatcher(const SchedulerConfig& config, std::span<const std::unique_ptr<Profile>> profiles,
                       Context context)
    : context_(std::move(context)),
      queue_(context_.loop, config, QueueOrder(*profiles[0]->queue_sort), context_.cluster, context_.holds,
             context_.quotas, [this] { Wake(); }),
      units_(
          profiles, [this](QueuedUnit& queued) { queue_.MarkChanged(queued); },
          [this](QueuedUnit& queued) {
            if (&queued == decisions_.paused()) {
              decisions_.Abort();
              context_.loop.Post([this] { AfterPause(); });
            }
            Abandon(queued);
            queue_.Remove(queued);
          }),
      stages_(context_.loop, context_.holds, context_.protections,
              [this](const std::string& key) { RequeueUnit(key); }),
      pacer_(context_.loop, context_.reporter),
      cycle_(context_.cluster, context_.holds),
      decisions_(context_.cluster, context_.holds, cycle_, context_.steps_per_slice),
      binder_(context_.loop, context_.api, context_.cluster, context_.pods, context_.holds, context_.events,
              *this),
      committer_(context_.loop, context_.cluster, context_.holds, context_.api, binder_, *this) {
  for (const auto& profile : profiles) UnitMeter::Announce(*profile);
}

Dispatcher::~Dispatcher() {
  turn_posted_ = true;
  if (decisions_.paused() != nullptr) decisions_.Abort();
}

void Dispatcher::Wake() {
  if (!std::exchange(turn_posted_, true)) context_.loop.Post([this] { Turn(); });
}

void Dispatcher::Turn() {
  turn_posted_ = false;
  Regroup();
  const bool decided = DecideUnits();
  if (decisions_.paused() == nullptr) return;
  Wake();
  if (!decided || ++turns_without_slice_ > kMaxTurnsWithoutSlice) ResumeDecision();
}

bool Dispatcher::DecideUnits() {
  uint64_t steps = 0;
  // Refreshes wait for leisure, but a loop that has none must not starve them.
  Planner* planner = context_.planner;
  if (context_.may_decide() && !queue_.empty()) {
    queue_.WakeForRefresh();
    if (planner != nullptr && !withdrawing_) planner->Advance();
  }
  while (context_.may_decide() && !withdrawing_) {
    ReassessChanged();
    if (!pods_to_regroup_.empty()) break;
    if (steps >= kStepsPerTurn) {
      Wake();
      break;
    }
    // Deciding goes on while it can get some unit bound sooner. Those ahead of that unit are decided first
    // even if their own binds are backed up, or it could take their room.
    const bool may_go_on = !queue_.empty() && (queue_.by_namespace().AnyOutranks(committer_.backlog()) ||
                                               waits().holds_up_other_namespaces());
    if (queue_.WakeNext(!may_go_on)) continue;
    if (const uint64_t planned = planner != nullptr ? planner->Settle(queue_.next()) : 0; planned > 0) {
      steps += planned;
      continue;
    }
    if (may_go_on) {
      steps += 1 + Decide(*queue_.Pop());
      continue;
    }
    if (!queue_.empty()) break;
    const uint64_t at_leisure = WorkAtLeisure();
    if (at_leisure == 0) break;
    steps += at_leisure;
  }
  return steps > 0;
}

void Dispatcher::ReassessChanged() {
  if (Quotas* quotas = context_.quotas.active) quotas->Settle();
  while (QueuedUnit* changed = queue_.TakeChanged()) {
    if (changed == decisions_.paused()) {
      paused_unit_changed_ = true;
    } else {
      Reassess(*changed);
    }
  }
}

uint64_t Dispatcher::WorkAtLeisure() {
  queue_.NoteProgress();
  const uint64_t planned = context_.planner != nullptr ? context_.planner->Advance() : 0;
  if (planned > 0) return planned;
  return decisions_.paused() == nullptr && queue_.WakeForRefresh() ? kStepsPerRefresh : 0;
}

void Dispatcher::ResumeDecision() {
  turns_without_slice_ = 0;
  const std::string key = decisions_.paused()->unit.key;
  const uint64_t arrival = decisions_.paused()->unit.arrival;
  const bool wanted = context_.may_decide();
  std::optional<Decision> decision = decisions_.Resume();
  if (!decision) return;
  const Journal::Position seen = context_.cluster.journal().position();
  // The events that were kept back may undo the decision, or even the unit.
  context_.keep_nodes_still(false);
  const bool is_outdated = objects_changed_ || !decisions_.changed_nodes().empty() ||
                           seen != context_.cluster.journal().position();
  QueuedUnit* queued = units_.Find(key);
  if (wanted && queued != nullptr && queued->unit.arrival == arrival &&
      decisions_.Stands(*queued, *decision, seen) && (!is_outdated || MayStillEvict(*queued, *decision))) {
    CarryOut(*queued, *std::move(decision), paused_since_);
    if (is_outdated) waits().Hint(*queued);
    if (paused_unit_changed_) queue_.MarkChanged(*queued);
  } else {
    RequeueUnit(key);
  }
  AfterPause();
}

bool Dispatcher::MayStillEvict(const QueuedUnit& queued, const Decision& decision) {
  const Unit& unit = queued.unit;
  std::optional<VictimPolicy> policy =
      decision.victims.empty() ? std::nullopt : context_.victim_policies.Of(unit);
  if (!policy) return decision.victims.empty();
  policy->priority = unit.priority;
  std::vector<PodPtr> victims;
  for (const PodPtr& chosen : decision.victims | std::views::join) {
    const std::optional<NodeId> node = context_.cluster.Find(chosen->node_name);
    // What a queue can give up depends on its pods everywhere.
    if (!decision.reclaims && !objects_changed_ && node && !decisions_.changed_nodes().Contains(*node))
      continue;
    PodPtr victim = context_.pods.Find(chosen->Key());
    if (victim && victim->uid == chosen->uid && !victim->terminating) victims.push_back(std::move(victim));
  }
  const auto may_evict_all = [&] {
    return policy->MayEvictTogether(victims, [this](const Pod& pod) { return GangOf(pod); });
  };
  if (!decision.reclaims) return may_evict_all();
  bool may = false;
  cycle_.Explore(unit, *queued.profile, [&](const SearchContext& /*context*/) {
    QuotaCheck* quota = policy->quotas != nullptr ? policy->quotas->CheckOf(unit) : nullptr;
    const std::unique_ptr<Reclaim> reclaim = quota != nullptr ? quota->OpenReclaim() : nullptr;
    policy->reclaim = reclaim.get();
    may = reclaim && may_evict_all();
  });
  return may;
}

void Dispatcher::OnNodeInDoubt(const Symbol& node) {
  nodes_in_doubt_.insert(node);
  committer_.WithdrawFromNode(node, "changed");
}

bool Dispatcher::Withdraw(const Pod& pod, const std::string& why) {
  if (!committer_.Withdraw(pod, Verdict::Error(why))) return false;
  // Its room is freed in a task that is posted by now. A preemptor that is tried before that would evict
  // again.
  if (!std::exchange(withdrawing_, true)) {
    context_.loop.Post([this] {
      withdrawing_ = false;
      Wake();
    });
  }
  return true;
}

void Dispatcher::AfterPause() {
  if (decisions_.paused() != nullptr) return;
  nodes_in_doubt_.clear();
  queue_.ReturnSetAside();
  context_.keep_nodes_still(false);
}

void Dispatcher::RegroupUnitOf(const Pod& pod) {
  pods_to_regroup_.push_back(pod.Key());
  Wake();
}

void Dispatcher::RegroupAll() {
  regroups_all_ = true;
  Wake();
}

void Dispatcher::Regroup() {
  if (std::exchange(regroups_all_, false)) {
    std::vector<PodPtr> misplaced;
    context_.pods.ForEach([&](const PodPtr& pod) {
      if (units_.IsMisplaced(*pod)) misplaced.push_back(pod);
    });
    std::ranges::sort(misplaced, {},
                      [](const PodPtr& pod) { return std::tie(pod->created_at, pod->name, pod->uid); });
    for (const PodPtr& pod : misplaced) units_.Move(pod);
  }
  absl::flat_hash_set<std::string> done;
  for (const std::string& name : std::exchange(pods_to_regroup_, {})) {
    const PodPtr pod = context_.pods.Find(name);
    if (!pod) continue;
    const std::string key = units_.KeyOf(*pod);
    if (!done.insert(key).second) continue;
    units_.Regroup(key);
    RequeueUnit(key);
  }
}

void Dispatcher::Reassess(QueuedUnit& queued) {
  if (queued.own_members == 0) {
    Abandon(queued);
    queue_.Rest(queued, UnitState::kPlaced);
    waits().EndTurn(queued);
    return;
  }
  // What makes a lone pod a gang's member, such as its owner, may have come since the pod did.
  if (const Pod& first = *queued.members.begin()->second.pod; !queued.is_gang && units_.IsMisplaced(first)) {
    RegroupUnitOf(first);
    queue_.Rest(queued, UnitState::kIncomplete);
    waits().EndTurn(queued);
    return;
  }
  Assessment assessment = Assess(queued, context_.holds);
  if (context_.planner != nullptr) context_.planner->Unlist(queued.unit);
  queued.unit = std::move(assessment.unit);
  queued.profile = assessment.profile;
  if (!assessment.passed || queued.unit.ready.empty()) queued.lacks_room_since.reset();
  // A gang that has lost a pod for a moment must not pay for its nodes again.
  if (queued.is_gang && assessment.gang_verdict.code != Verdict::Code::kWait &&
      (!assessment.passed || queued.unit.ready.empty()))
    context_.supply.Forget(queued.unit.key);
  queued.meter.Assessed(queued.unit, assessment.passed, context_.loop.Now());
  const bool must_hold_room = queued.is_gang && stages_.Review(queued.unit, assessment.gang_verdict);
  UpdateNominations(queued.unit);
  if (Quotas* quotas = context_.quotas.installed) quotas->Track(queued.unit, assessment.passed);
  if (context_.planner != nullptr) context_.planner->Track(queued.unit, assessment.passed);
  if (queued.is_gang) Announce(queued, assessment.gang_verdict);
  // A plugin has requeued the unit meanwhile, so it is assessed again before it is queued.
  if (queued.state() == UnitState::kChanged) return;
  if (assessment.passed && (must_hold_room || !queued.unit.ready.empty())) {
    for (const Rejection& rejection : assessment.rejections) context_.reporter.Reject(rejection);
    queue_.Enqueue(queued, std::move(assessment.conditions));
    return;
  }

  queue_.DelayAssessment(queued);
  if (!assessment.rejections.empty()) {
    queue_.Wait(queued, {.conditions = std::move(assessment.conditions)});
  } else {
    const bool placed = assessment.passed && queued.unit.blocked.empty();
    queue_.Rest(queued, placed ? UnitState::kPlaced : UnitState::kIncomplete);
  }
  waits().EndTurn(queued);
  if (assessment.gang_verdict.code == Verdict::Code::kWait || assessment.awaits_gang) {
    pacer_.ReportWhenSettled(queued, std::move(assessment.rejections));
  } else {
    pacer_.ReportSoon(queued, std::move(assessment.rejections));
  }
}

void Dispatcher::UpdateNominations(const Unit& unit) {
  if (!unit.gang && !unit.entry) return;
  for (const PodPtr& pod : unit.ready) {
    const Hold* promise = context_.holds.Find(pod->uid);
    if (promise != nullptr && (promise->priority != unit.priority || promise->queue != unit.queue))
      HoldNomination(pod, Symbol(promise->node));
  }
}

void Dispatcher::Announce(QueuedUnit& queued, const Verdict& verdict) {
  const Unit& unit = queued.unit;
  const auto known = announced_.find(&queued);
  if (known != announced_.end() && (!unit.gang || known->second != queued.profile)) ForgetGang(queued);
  if (!unit.gang) return;
  announced_[&queued] = queued.profile;
  queued.profile->gangs->Assessed(unit, verdict);
  if (verdict.passed() && unit.needed == 0 && !unit.placed.empty())
    queued.profile->gangs->Report(unit, Verdict::Success());
}

void Dispatcher::ForgetGang(const QueuedUnit& queued) {
  if (const auto known = announced_.extract(&queued)) known.mapped()->gangs->Forget(queued.unit.key);
}

void Dispatcher::Abandon(QueuedUnit& queued) {
  pacer_.Forget(queued);
  if (Quotas* quotas = context_.quotas.installed) quotas->Forget(queued.unit);
  if (context_.planner != nullptr) context_.planner->Forget(queued.unit);
  if (!queued.is_gang) return;
  queued.meter = {};
  context_.supply.Forget(queued.unit.key);
  stages_.BridgeGap(queued.unit.key);
  ForgetGang(queued);
}

uint64_t Dispatcher::Decide(QueuedUnit& queued) {
  const TimePoint began = context_.loop.Now();
  if (const Quotas* quotas = context_.quotas.active) quotas->Refresh(queued.unit);
  std::optional<Decision> decision = decisions_.Start(queued);
  if (!decision) {
    paused_since_ = began;
    objects_changed_ = false;
    paused_unit_changed_ = false;
    context_.keep_nodes_still(true);
    return kStepsPerTurn;
  }
  const uint64_t steps = decision->steps;
  const auto is_in_doubt = [&](const Assignment& each) { return nodes_in_doubt_.contains(each.node_name); };
  if (decision->undiagnosed ||
      (!nodes_in_doubt_.empty() && std::ranges::any_of(decision->plan, is_in_doubt))) {
    // It keeps its turn, so that the rest of its line is not woken.
    queue_.SetAside(queued);
  } else if (queued.unit.stands_in() && !decision->plan.empty() && decision->rejections.empty()) {
    Promise(queued, decision->plan);
  } else {
    CarryOut(queued, *std::move(decision), began);
  }
  return steps;
}

void Dispatcher::CarryOut(QueuedUnit& queued, Decision decision, TimePoint began) {
  if (context_.planner != nullptr && !decision.plan.empty() && decision.rejections.empty() &&
      context_.planner->HoldsOut(queued.unit, decision.plan)) {
    queue_.MarkChanged(queued);
    waits().EndTurn(queued);
    return;
  }
  queued.meter.Decided(*queued.profile, decision, began, context_.loop.Now());
  if (on_decision_ && !decision.awaits_advice) on_decision_(queued.unit, *queued.profile, decision);
  if (decision.awaits_advice) {
    queue_.Wait(queued, {});
  } else if (decision.plan.empty() || !decision.rejections.empty()) {
    if (!decision.plan.empty()) HoldPlaceholders(queued.unit, decision.plan);
    HandleFailure(queued, std::move(decision));
  } else {
    Commit(queued, std::move(decision.plan));
  }
  waits().EndTurn(queued);
}

void Dispatcher::Promise(QueuedUnit& queued, const Plan& plan) {
  if (context_.planner != nullptr) context_.planner->Starting(queued.unit, plan);
  queue_.Rest(queued, UnitState::kPlaced);
  waits().EndTurn(queued);
  const Unit unit = queued.unit;
  context_.queue_manager->Fitted(unit, plan);
  for (const Assignment& each : plan) {
    stages_.Recheck(each.node_name, &unit);
    AnnouncePromise(*each.pod, each.node_name);
  }
}

SchedulerInternals::Replanned Dispatcher::Replan(std::span<const PodPtr> stand_ins,
                                                 const absl::flat_hash_map<std::string, Symbol>& seats,
                                                 bool may_move) {
  QueuedUnit queued;
  units_.Imagine(stand_ins, queued);
  // They have passed once, and a promise must not lapse for what only delays new units.
  Unit unit = DescribeAsReady(queued);
  const Gang& gang = *unit.gang;
  Seats by_member;
  for (const MemberId id : gang.root.members) {
    const auto seat = seats.find(gang.members[id].pod->name);
    if (const auto node = seat != seats.end() ? context_.cluster.Find(seat->second) : std::nullopt)
      by_member[id] = *node;
  }
  Plan plan = cycle_.Reseat(unit, *queued.members.begin()->second.profile, std::move(by_member), may_move);
  return {std::move(unit), std::move(plan)};
}

void Dispatcher::HoldPlaceholders(const Unit& unit, Plan& plan) {
  std::vector<Symbol> nodes;
  for (const Assignment& assignment : plan) {
    if (!context_.holds.PromisedOn(assignment.node_name).empty()) nodes.push_back(assignment.node_name);
  }
  stages_.HoldFor(unit, plan);
  for (const Symbol& node : nodes) stages_.Recheck(node, &unit);
  if (plan.empty() && unit.placed.empty()) stages_.Release(unit.key);
}

void Dispatcher::Commit(QueuedUnit& queued, Plan plan) {
  pacer_.Discard(queued);
  queued.lacks_room_since.reset();
  if (queued.is_gang) context_.supply.Forget(queued.unit.key);
  const auto planned = static_cast<size_t>(std::ranges::count(plan, false, &Assignment::of_later_stage));
  const BindingAnnotations annotations =
      context_.planner != nullptr ? context_.planner->Starting(queued.unit, plan) : BindingAnnotations();
  HoldPlaceholders(queued.unit, plan);
  if (plan.empty()) {
    queue_.Wait(queued, {});
    return;
  }
  queued.snapshot_is_current = false;
  if (Quotas* quotas = context_.quotas.active) quotas->Forget(queued.unit);
  std::vector<PodPtr> pods;
  for (const Assignment& assignment : plan) {
    pods.push_back(assignment.pod);
    queued.members.at(assignment.pod->name).committed = true;
    context_.reporter.Supersede(*assignment.pod);
    // A promised pod is in the way for good, but one that runs may be evicted or waited for.
    if (context_.holds.Find(assignment.pod->uid) != nullptr) waits().Offer(assignment.node);
  }
  const uint64_t commit =
      committer_.Start(queued.unit, *queued.profile, std::move(plan),
                       NeededOf(queued.unit, pods.size(), planned - pods.size()), annotations);
  if (!queued.unit.admissions.empty()) context_.queue_manager->Committed(queued.unit);
  for (const PodPtr& pod : pods) {
    waits().OnEvent({ClusterEvent::Kind::kPodAdded, pod.get()});
    if (const Hold* hold = context_.holds.Find(pod->uid)) OfferIfOverbooked(hold->node, pod.get());
  }
  if (commit != 0) {
    queue_.BeginCommit(queued, commit);
  } else {
    // The members are independent, and those that were left out need their own answer.
    queue_.MarkChanged(queued);
  }
}

void Dispatcher::HandleFailure(QueuedUnit& queued, Decision decision) {
  const bool erred = std::ranges::any_of(decision.rejections, [](const Rejection& rejection) {
    return rejection.code == Verdict::Code::kError;
  });
  for (const auto& [pod, node] : decision.nominations) {
    Nominate(pod, node);
    // A pod of another unit that lost its promise must look elsewhere.
    if (const std::string key = units_.KeyOf(*pod); key != queued.unit.key) RequeueUnit(key);
  }
  for (const HoldUpdate& update : decision.holds) {
    std::vector<const Hold*> added;
    for (const Hold& hold : update.holds) {
      if (context_.holds.Find(hold.pod->uid) == nullptr) added.push_back(&hold);
    }
    context_.holds.Replace(update.owner, update.purpose, update.holds);
    for (const Hold* hold : added) AnnouncePromise(*hold->pod, hold->node);
  }
  const Verdict::Code code =
      decision.rejections.empty() ? Verdict::Code::kInvalid : decision.rejections[0].code;
  const bool lacks_room = code == Verdict::Code::kUnschedulable || code == Verdict::Code::kUnresolvable;
  queued.lacks_room_since =
      lacks_room ? std::optional(queued.lacks_room_since.value_or(WaitingSince(queued.unit, context_.loop)))
                 : std::nullopt;
  if (lacks_room) {
    OrderNodes(queued.unit, decision.rejections);
  } else if (code == Verdict::Code::kOverQuota) {
    context_.supply.Forget(queued.unit.key);
  }
  if (erred || decision.retry) {
    queue_.CountError(queued);
    queue_.MarkChanged(queued);
  } else {
    queue_.CountMiss(queued, decision.steps);
    UnitShape shape = ShapeOf(queued.unit, *queued.profile, context_.cluster, context_.holds);
    if (Quotas* quotas = context_.quotas.active) quotas->Missed(queued.unit, shape.key, decision.steps);
    if (context_.planner != nullptr && code != Verdict::Code::kInvalid)
      context_.planner->Missed(queued.unit, shape.key, code == Verdict::Code::kOverQuota);
    queue_.Wait(queued, {std::move(shape), std::move(decision.awaited_plugins)});
  }
  if (!decision.victims.empty()) {
    context_.evictor.Evict(std::move(decision.victims), PreemptionCause(queued.unit, decision.nominations,
                                                                        decision.reclaims, context_.holds));
  }
  pacer_.ReportSoon(queued, std::move(decision.rejections));
  for (const Nomination& nomination : decision.nominations) context_.reporter.Flush(*nomination.pod);
}

void Dispatcher::OrderNodes(const Unit& unit, std::span<Rejection> rejections) const {
  NodeSupply* supply = unit.gang ? context_.supply.Of(unit) : nullptr;
  const NodeSupply::Notice notice = supply != nullptr ? supply->Missed(unit) : NodeSupply::Notice();
  if (notice.sentence.empty()) return;
  const std::string lead = Cat(unit.gang->title, ": ");
  std::pair<Symbol, Symbol> last;
  for (Rejection& each : rejections) {
    // The end of a message is kept for what a new leader reads there.
    if (const std::string& text = each.message.text(); each.message != last.first) {
      last = {each.message,
              Symbol(Cat(lead, notice.sentence, " ", text.substr(text.starts_with(lead) ? lead.size() : 0)))};
    }
    each.message = last.second;
    if (notice.covers && notice.covers(*each.pod)) each.code = Verdict::Code::kAwaitsNodes;
  }
}

void Dispatcher::Reconsider(const std::string& key) {
  QueuedUnit* queued = units_.Find(key);
  if (queued == nullptr || queued->state() != UnitState::kUnschedulable || context_.quotas.active == nullptr)
    return;
  Quotas& quotas = *context_.quotas.active;
  quotas.Refresh(queued->unit);
  UnitShape shape = ShapeOf(queued->unit, *queued->profile, context_.cluster, context_.holds);
  quotas.Missed(queued->unit, shape.key, std::nullopt);
  waits().Reshape(*queued, std::move(shape), NodeSet(context_.cluster.nodes()));
}

void Dispatcher::Offer(const NodeSet& nodes) {
  cycle_.ForgetMisses();
  nodes.ForEach([&](NodeId node) { waits().Offer(node); });
}

void Dispatcher::CountWaiting() {
  Quotas& quotas = *context_.quotas.active;
  units_.ForEach([&](QueuedUnit& queued) {
    if (queued.state() != UnitState::kChanged || queued.own_members == 0) return;
    Assessment assessment = Assess(queued, context_.holds);
    queued.unit = std::move(assessment.unit);
    quotas.Track(queued.unit, assessment.passed);
  });
  quotas.Settle();
}

void Dispatcher::AnnouncePromise(const Pod& pod, const Symbol& node) {
  OfferIfOverbooked(node, nullptr);
  waits().OnEvent({ClusterEvent::Kind::kPodAdded, &pod});
}

void Dispatcher::Nominate(const PodPtr& pod, const Symbol& node) {
  context_.reporter.Nominate(*pod, node);
  HoldNomination(pod, node);
  if (!node.empty()) AnnouncePromise(*pod, node);
}

void Dispatcher::HoldNomination(const PodPtr& pod, const Symbol& node) {
  const Hold* held = context_.holds.Find(pod->uid);
  if (held != nullptr && held->purpose == Hold::Purpose::kAssumed) return;
  if (node.empty() || pod->terminating) {
    context_.holds.Release(pod->uid);
    return;
  }
  std::string key = units_.KeyOf(*pod);
  const QueuedUnit* queued = units_.Find(key);
  const int32_t priority =
      queued != nullptr && queued->unit.gang ? queued->unit.priority : pod->spec.priority;
  context_.holds.Set({.purpose = Hold::Purpose::kNomination,
                      .owner = std::move(key),
                      .pod = pod,
                      .node = node,
                      .priority = priority,
                      .queue = queued != nullptr ? queued->unit.queue : Symbol()});
}

void Dispatcher::OnPodChanged(const PodPtr& before, const PodPtr& after) {
  queue_.NoteProgress();
  if (before && !before->bound()) {
    if (!after || after->bound()) context_.reporter.Forget(*before);
    if (!after || after->terminating) {
      committer_.Withdraw(*before, Verdict::Error("the pod was deleted before the bind"));
    } else if (after->bound()) {
      committer_.Withdraw(*before, Verdict::Wait("someone else bound the pod"));
      CountIfOurBind(*before, after->node_name);
    }
  }
  if (before && !after) stages_.OnPodGone(*before);
  if (context_.planner != nullptr) context_.planner->OnPodChanged(before, after);
  units_.Update(before, after);
}

void Dispatcher::CountIfOurBind(const Pod& pod, const Symbol& node) {
  const Hold* hold = context_.holds.Find(pod.uid);
  if (hold == nullptr || hold->purpose != Hold::Purpose::kAssumed || hold->node != node) return;
  const QueuedUnit* queued = units_.Find(units_.KeyOf(pod));
  if (queued != nullptr && queued->profile != nullptr)
    queued->meter.Bound(*queued->profile, context_.loop.Now());
}

void Dispatcher::OnNodeRemoved(const Symbol& node) {
  committer_.WithdrawFromNode(node, "went away");
  stages_.Recheck(node);
}

void Dispatcher::OnNodeTightened(const Symbol& node) {
  committer_.OnNodeTightened(node);
  stages_.Recheck(node);
}

void Dispatcher::OfferIfOverbooked(const Symbol& node, const Pod* pod) {
  const std::span<const Hold* const> promises = context_.holds.PromisedOn(node);
  const std::optional<NodeId> id = promises.empty() ? std::nullopt : context_.cluster.Find(node);
  if (!id) return;
  const auto is_short = [&](const ResourceAmount& resource) {
    int64_t left = resource.amount - (pod != nullptr ? TakenOf(*pod, resource.name) : 0);
    return std::ranges::any_of(
        promises, [&](const Hold* hold) { return (left -= TakenOf(*hold->pod, resource.name)) < 0; });
  };
  if (std::ranges::any_of(context_.cluster.node(*id).allocatable, is_short)) waits().Offer(*id);
}

void Dispatcher::RequeueUnitsThatLost(const Symbol& node) {
  const std::optional<NodeId> id = context_.cluster.Find(node);
  for (const Hold* hold : context_.holds.PromisedOn(node)) {
    QueuedUnit* owner = units_.Find(hold->owner);
    if (owner == nullptr || owner->state() != UnitState::kUnschedulable) continue;
    NodeSet suitable;
    if (id) {
      PreparedPod pod(*hold->pod, *owner->profile, context_.cluster);
      const auto is_there = [&](const ResourceAmount& need) {
        return AmountOf(context_.cluster.node(*id).allocatable, need.name) >= need.amount;
      };
      if (std::ranges::all_of(pod.Needs(), is_there)) suitable.Add(*id);
      pod.Filter(Scope::kStatic, suitable);
    }
    if (suitable.empty()) queue_.MarkChanged(*owner);
  }
}

const Unit* Dispatcher::GangOf(const Pod& pod) {
  QueuedUnit* queued = units_.GangOf(pod);
  if (queued == nullptr) return nullptr;
  if (!queued->snapshot) queued->snapshot = std::make_unique<Unit>();
  if (!std::exchange(queued->snapshot_is_current, true))
    *queued->snapshot = SnapshotOf(*queued, context_.holds, units_.reader_of_foreign_gangs());
  return queued->snapshot.get();
}

void Dispatcher::RequeueUnit(const std::string& key) {
  if (QueuedUnit* queued = units_.Find(key)) queue_.MarkChanged(*queued);
}

void Dispatcher::RequeueGangs() {
  units_.ForEach([&](const QueuedUnit& queued) {
    if (queued.is_gang) RequeueUnit(queued.unit.key);
  });
}

void Dispatcher::RequeueAll() {
  units_.ForEach([&](const QueuedUnit& queued) { RequeueUnit(queued.unit.key); });
}

void Dispatcher::Hint(const std::string& key) {
  if (const QueuedUnit* queued = units_.Find(key)) waits().Hint(*queued);
}

void Dispatcher::OnCommitClosed(const std::string& unit_key, uint64_t commit, bool binding) {
  QueuedUnit* queued = units_.Find(unit_key);
  if (queued == nullptr || !queue_.EndCommit(*queued, commit, binding) || !binding || !queued->is_gang)
    return;
  const Unit& unit = queued->unit;
  if (unit.placed.empty()) UnitMeter::GangStarted(unit, context_.loop.WallNow());
  log::Info("Binding gang", {{"gang", unit.gang->title}, {"minimum", unit.gang->root.min_count}});
}

void Dispatcher::OnReturned(const std::string& unit_key, std::span<const PodPtr> pods, const Verdict& why) {
  const QueuedUnit* planned = units_.Find(unit_key);
  const bool titled = planned != nullptr && planned->unit.gang && pods.size() > 1;
  const Symbol message(titled ? Cat(planned->unit.gang->title, ": ", why.message) : why.message);
  if (titled) planned->profile->gangs->Report(planned->unit, {why.code, message.text()});
  for (const PodPtr& returned : pods) {
    const PodPtr pod = context_.pods.Find(returned->Key());
    if (!pod || pod->uid != returned->uid || pod->bound() || pod->terminating) continue;
    QueuedUnit& queued = *units_.Find(units_.KeyOf(*pod));
    queue_.MarkChanged(queued);
    queued.members.at(pod->name).committed = false;
    queue_.CountError(queued);
    if (queued.profile != nullptr) queued.meter.Returned(*queued.profile, why, context_.loop.Now());
    HoldNomination(pod, context_.reporter.HideDestination(*pod) ? Symbol() : pod->nominated_node);
    if (context_.reporter.Reject({pod, why.code, message}) && &returned == &pods.front()) {
      // Losing a pod or its room to another scheduler is no fault.
      const bool is_fault = !why.does_not_fit() && why.code != Verdict::Code::kWait;
      (is_fault ? log::Warning : log::Info)("Pod returned to the queue",
                                            {{"pod", pod->Key()}, {"cause", message.text()}});
    }
  }
}

void Dispatcher::OnBindStalled(const PodPtr& pod, const std::string& why) {
  context_.reporter.Reject({pod, Verdict::Code::kError, Symbol(why)});
}

}  // namespace muster
