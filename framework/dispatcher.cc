#include "framework/dispatcher.h"

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "framework/queue/assessment.h"

namespace muster {
namespace {

// About a hundred look-alike pods: their binds leave, and the watches catch up, before more are decided.
constexpr uint64_t kStepsPerTurn = 5'000;

// Assessing a gang visits every member. A large one that cannot be tried anyway, as while it is being created
// or deleted, is assessed only this often.
Duration AssessmentInterval(size_t members) {
  constexpr size_t kLargeGang = 256;
  return members < kLargeGang ? Duration::zero() : std::chrono::microseconds(5 * members);
}

}  // namespace

Dispatcher::Dispatcher(const SchedulerConfig& config, std::span<const std::unique_ptr<Profile>> profiles,
                       Context context)
    : context_(std::move(context)),
      max_wait_(config.max_unschedulable_wait),
      units_(
          profiles,
          [this](QueuedUnit& queued) {
            queue_.Remove(queued);
            waits_.Remove(queued);
            Poke();
          },
          [this](QueuedUnit& queued) { waits_.EndScouting(queued); }),
      queue_(context_.loop, *profiles[0]->queue_sort, {config.initial_backoff, config.max_backoff},
             [this] { Poke(); }),
      waits_(context_.cluster, context_.holds,
             [this](QueuedUnit& queued, WaitIndex::Cause cause) {
               if (cause == WaitIndex::Cause::kHint) UnitQueue::DiscountWake(queued);
               units_.MarkStale(queued);
             }),
      pacer_(context_.loop, context_.reporter),
      cycle_(context_.cluster, context_.holds, profiles),
      binder_(context_.loop, context_.api, context_.cluster, context_.pods, context_.holds, context_.events,
              *this),
      committer_(context_.loop, context_.holds, binder_, *this) {}

void Dispatcher::Poke() {
  if (!std::exchange(turn_posted_, true)) context_.loop.Post([this] { Turn(); });
}

void Dispatcher::Turn() {
  turn_posted_ = false;
  for (uint64_t steps = 0; context_.may_decide();) {
    waits_.CheckLoosenedNodes();
    while (units_.any_stale()) {
      for (QueuedUnit* queued : units_.TakeStale()) Admit(*queued);
    }
    if (queue_.empty()) return;
    if (steps >= kStepsPerTurn) {
      Poke();
      return;
    }
    steps += 1 + Decide(*queue_.Pop());
  }
}

void Dispatcher::Admit(QueuedUnit& queued) {
  if (queued.open_commit != 0) return;
  const TimePoint now = context_.loop.Now();
  if (now < queued.next_assessment) {
    queued.timer =
        context_.loop.After(queued.next_assessment - now, [this, &queued] { units_.MarkStale(queued); });
    return;
  }
  Assessment assessment = Assess(queued, context_.holds);
  const Unit& unit = queued.unit;
  if (assessment.gang_verdict.passed() && unit.gang && unit.Needed() == 0 && !unit.placed.empty()) {
    queued.profile->gangs->Report(unit, Verdict::Success());
  }
  if (assessment.ready) {
    queued.enqueue_conditions = std::move(assessment.conditions);
    for (const Rejection& rejection : assessment.rejections) context_.reporter.Reject(rejection);
    queue_.Push(queued);
    return;
  }
  queued.next_assessment = now + AssessmentInterval(queued.members.size());
  if (!assessment.rejections.empty()) WaitFor(queued, std::move(assessment.conditions));
  waits_.EndScouting(queued);
  if (assessment.gang_verdict.code == Verdict::Code::kWait) {
    pacer_.ReportWhenSettled(queued, std::move(assessment.rejections));
  } else {
    pacer_.ReportSoon(queued, std::move(assessment.rejections));
  }
}

uint64_t Dispatcher::Decide(QueuedUnit& queued) {
  Decision decision = cycle_.Decide(queued.unit, *queued.profile);
  const uint64_t steps = decision.steps;
  if (decision.awaits_advice) {
    WaitFor(queued, {});
  } else if (decision.plan.empty()) {
    Park(queued, std::move(decision));
  } else {
    Commit(queued, std::move(decision.plan));
  }
  waits_.EndScouting(queued);
  return steps;
}

void Dispatcher::Commit(QueuedUnit& queued, Plan plan) {
  ReportPacer::Discard(queued);
  std::vector<PodPtr> pods;
  for (const Assignment& assignment : plan) {
    pods.push_back(assignment.pod);
    queued.members.at(assignment.pod->name).committed = true;
    context_.reporter.Supersede(*assignment.pod);
  }
  queued.open_commit = committer_.Start(queued.unit, *queued.profile, std::move(plan));
  for (const PodPtr& pod : pods) waits_.OnEvent({ClusterEvent::Kind::kPodAdded, pod.get()});
  // The members that were left out need their own answer.
  if (queued.is_gang && queued.open_commit == 0) units_.MarkStale(queued);
}

void Dispatcher::Park(QueuedUnit& queued, Decision decision) {
  const bool erred = std::ranges::any_of(decision.rejections, [](const Rejection& rejection) {
    return rejection.code == Verdict::Code::kError;
  });
  if (erred || decision.retry) {
    queue_.CountError(queued);
    units_.MarkStale(queued);
  } else {
    queue_.CountMiss(queued, decision.steps);
    std::ranges::move(queued.enqueue_conditions, std::back_inserter(decision.conditions));
    queued.enqueue_conditions.clear();
    WaitFor(queued, std::move(decision.conditions));
  }
  for (const auto& [pod, node] : decision.nominations) {
    context_.reporter.Nominate(*pod, node);
    HoldNomination(pod, node);
    // A pod of another unit that lost its promise must look elsewhere.
    if (const std::string key = units_.KeyOf(*pod); key != queued.unit.key) RequeueUnit(key);
  }
  pacer_.ReportSoon(queued, std::move(decision.rejections));
  for (const Nomination& nomination : decision.nominations) context_.reporter.Flush(*nomination.pod);
}

void Dispatcher::WaitFor(QueuedUnit& queued, std::vector<WaitCondition> conditions) {
  // A plugin may have asked for another try while it ran.
  if (queued.stale) return;
  waits_.Add(queued, std::move(conditions));
  queued.timer = context_.loop.After(max_wait_, [this, &queued] { units_.MarkStale(queued); });
}

void Dispatcher::HoldNomination(const PodPtr& pod, const Symbol& node) {
  const Hold* held = context_.holds.Find(pod->uid);
  if (held != nullptr && held->kind == Hold::Kind::kAssumed) return;
  if (node.empty() || pod->terminating) {
    context_.holds.Release(pod->uid);
    return;
  }
  context_.holds.Add({.kind = Hold::Kind::kPromised,
                      .owner = units_.KeyOf(*pod),
                      .pod = pod,
                      .node = node,
                      .priority = pod->spec.priority});
}

void Dispatcher::OnPodChanged(const PodPtr& before, const PodPtr& after) {
  if (before && !before->bound()) {
    if (!after || after->bound()) context_.reporter.Forget(*before);
    if (!after || after->terminating) {
      committer_.Withdraw(*before, "the pod was deleted before the bind");
    } else if (after->bound()) {
      committer_.Withdraw(*before, "someone else bound the pod");
    }
  }
  units_.Update(before, after);
}

void Dispatcher::OnNodeRemoved(const Symbol& node) { committer_.WithdrawFromNode(node); }

void Dispatcher::RequeueUnit(const std::string& key) {
  if (QueuedUnit* queued = units_.Find(key)) units_.MarkStale(*queued);
}

void Dispatcher::OnCommitClosed(const std::string& unit_key, uint64_t commit, bool binding) {
  QueuedUnit* queued = units_.Find(unit_key);
  if (queued == nullptr || queued->open_commit != commit) return;
  queued->open_commit = 0;
  if (binding && !queued->is_gang) return;
  if (binding)
    log::Info("Binding gang",
              {{"gang", queued->unit.gang->title}, {"minimum", queued->unit.gang->min_count}});
  units_.MarkStale(*queued);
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
    units_.MarkStale(queued);
    queued.members.at(pod->name).committed = false;
    queue_.CountError(queued);
    HoldNomination(pod, pod->nominated_node);
    if (context_.reporter.Reject({pod, why.code, message}) && &returned == &pods.front()) {
      log::Warning("Pod returned to the queue", {{"pod", pod->Key()}, {"cause", message.text()}});
    }
  }
}

void Dispatcher::OnBindStalled(const PodPtr& pod, const std::string& why) {
  context_.reporter.Reject({pod, Verdict::Code::kError, Symbol(why)});
}

}  // namespace muster
