#include <map>

#include "base/text.h"
#include "explain/places.h"
#include "explain/questions.h"
#include "explain/queue_summary.h"
#include "explain/subjects.h"
#include "explain/suggestions.h"
#include "framework/queue/assessment.h"

namespace muster::explain {
namespace {

constexpr size_t kMaxNamed = 5;

void ListAhead(const TrialRunner& trials, const UnitCopy& subject, v1::ExplainResponse& response) {
  const SchedulerView& view = trials.view();
  const QueuedUnit* own = view.units.FindUnitOf(*subject.unit.ready[0]);
  struct Rival {
    Unit unit;
    const QueuedUnit* queued;
  };

  std::vector<Rival> first;
  const auto compare = [&](const Unit& unit, const QueuedUnit& queued) {
    if (!view.order(unit, subject.unit)) return;
    response.set_ahead_count(response.ahead_count() + 1);
    const auto place =
        std::ranges::find_if(first, [&](const Rival& rival) { return view.order(unit, rival.unit); });
    if (std::cmp_less(place - first.begin(), kMaxNamed)) first.insert(place, {unit, &queued});
    if (first.size() > kMaxNamed) first.pop_back();
  };
  view.units.ForEach([&](const QueuedUnit& queued) {
    const auto waits = [](const auto& entry) {
      return !entry.second.committed && !entry.second.pod->bound() && entry.second.pod->spec.gates.empty();
    };
    if (&queued == own || queued.own_members == 0) return;
    if (IsInLine(queued)) {
      compare(queued.unit, queued);
    } else if (std::ranges::any_of(queued.members, waits)) {
      const Assessment assessment = Assess(queued, view.holds);
      if (assessment.passed && !assessment.unit.ready.empty()) compare(assessment.unit, queued);
    }
  });
  for (const Rival& rival : first) {
    v1::Gang& gang = *response.add_ahead() = SummaryOf(*rival.queued, view);
    if (trials.caller().MayKnow(gang.namespace_())) continue;
    gang.clear_namespace_();
    gang.clear_name();
    gang.clear_message();
    gang.clear_queue();
    gang.clear_position();
    gang.clear_expected_start();
    gang.clear_start_is_bound();
  }
}

void ListHolds(const TrialRunner& trials, const UnitCopy& subject, v1::ExplainResponse& response) {
  const SchedulerView& view = trials.view();
  struct Tally {
    const Hold* sample = nullptr;
    bool counts = false;
    NodeSet nodes;
    int32_t pods = 0;
    TimePoint since = TimePoint::max();
  };
  std::map<std::pair<std::string, bool>, Tally> by_owner;
  NodeSet(view.cluster.nodes()).ForEach([&](NodeId node) {
    for (const Hold* hold : view.holds.PromisedOn(view.cluster.node(node).name)) {
      Tally& tally = by_owner[{hold->owner, hold->is_placeholder()}];
      if (std::exchange(tally.sample, hold) == nullptr)
        tally.counts =
            hold->owner == subject.unit.key || (subject.may_be_tried && hold->CountsAgainst(subject.unit));
      tally.nodes.Add(node);
      ++tally.pods;
      tally.since = std::min(tally.since, hold->since);
    }
  });
  std::vector<v1::Hold> holds;
  for (const auto& [key, tally] : by_owner) {
    if (!tally.counts) continue;
    const Hold& sample = *tally.sample;
    v1::Hold& hold = holds.emplace_back();
    hold.set_kind(sample.is_placeholder() ? v1::Hold::RESERVATION : v1::Hold::NOMINATION);
    hold.set_own(sample.owner == subject.unit.key);
    hold.set_nodes(Count32(tally.nodes.Count()));
    hold.set_pods(tally.pods);
    hold.set_age_seconds(std::chrono::duration_cast<std::chrono::seconds>(view.now - tally.since).count());
    if (!trials.caller().MayKnow(sample.pod->ns.text())) continue;
    const QueuedUnit* owner = sample.is_placeholder() ? nullptr : view.units.FindUnitOf(*sample.pod);
    hold.set_namespace_(sample.pod->ns.text());
    hold.set_name(owner != nullptr          ? SummaryOf(*owner, view).name()
                  : sample.is_placeholder() ? NameInTitle(sample.title)
                                            : sample.pod->name);
  }
  std::ranges::sort(holds, {}, [](const v1::Hold& each) {
    return std::tuple(!each.own(), -each.nodes(), each.namespace_(), each.name());
  });
  holds.resize(std::min(holds.size(), 4 * kMaxNamed));
  response.mutable_holds()->Add(holds.begin(), holds.end());
}

// Returns the plan, if there is one.
Plan TryOut(TrialRunner& trials, const UnitCopy& subject, v1::ExplainResponse& response) {
  v1::Gang& gang = *response.mutable_gang();
  const bool is_held = gang.state() == v1::Gang::HELD;
  const bool gated = is_held || gang.state() == v1::Gang::GATED;
  TrialResult outcome = trials.Attempt(subject);
  if (outcome.plan.empty()) {
    // The check of a queue manager may have said the same.
    if (!is_held || gang.message().find(outcome.verdict.message) == std::string::npos)
      gang.set_message(gated ? Cat(gang.message(), "; then: ", outcome.verdict.message)
                             : outcome.verdict.message);
    const bool over_quota = outcome.verdict.code == Verdict::Code::kOverQuota;
    if (!gated)
      gang.set_state(over_quota                       ? v1::Gang::WAITING_FOR_QUOTA
                     : outcome.verdict.does_not_fit() ? v1::Gang::WAITING
                                                      : v1::Gang::INVALID);
    if (!over_quota && !outcome.verdict.does_not_fit()) return {};
    const Obstacles obstacles =
        over_quota ? Obstacles{.closest = outcome} : FindObstacles(trials, subject, outcome);
    obstacles.Show(response);
    for (v1::Suggestion& each : Suggest(trials, subject, outcome, obstacles))
      *response.add_suggestions() = std::move(each);
    return {};
  }
  if (gated) {
    v1::Suggestion& suggestion = *response.add_suggestions();
    suggestion.set_kind(v1::Suggestion::LIFT_GATES);
    suggestion.set_text(is_held ? "fits once it is admitted" : "fits once its gates are lifted");
    return {};
  }
  const auto fitting =
      std::ranges::count_if(outcome.plan, [](const Assignment& each) { return !each.pod->expected; });
  gang.set_state(v1::Gang::FITS);
  gang.set_message(fitting < std::ssize(subject.unit.ready)
                       ? Cat(fitting, " of its ", subject.unit.ready.size(), " waiting members fit")
                       : "");
  return std::move(outcome.plan);
}

}  // namespace

absl::StatusOr<v1::ExplainResponse> Explain(const SchedulerView& view, const Caller& caller,
                                            const v1::ExplainRequest& request) {
  v1::ExplainResponse response;
  const absl::StatusOr<UnitCopy> subject = FindSubject(view, request, response);
  if (!subject.ok()) return subject.status();
  TrialRunner trials(view, caller);
  *response.mutable_gang() = subject->summary;
  response.mutable_gates()->Add(subject->gates.begin(), subject->gates.end());
  response.set_reported(subject->reported);
  Plan plan;
  // A copy of the cluster may lack the queue that holds the job, and its trials would advise what cannot
  // help.
  const bool lacks_its_queue =
      !view.leading && subject->unit.queue.empty() && subject->summary.state() == v1::Gang::WAITING_FOR_QUOTA;
  if (subject->may_be_tried && lacks_its_queue) {
    response.add_caveats("Its queue is not known here, so no trial was run.");
  } else if (subject->may_be_tried && caller.knows_room) {
    plan = TryOut(trials, *subject, response);
    ListAhead(trials, *subject, response);
  }
  ListHolds(trials, *subject, response);
  // Without the other namespaces' pods, a queue's sums would be wrong.
  if (caller.knows_room) ListQueuesOf(subject->unit, view.quotas(), *response.mutable_queues());
  ListSeats(view.cluster, *subject->profile, subject->gang(), plan, true, *response.mutable_seats());
  for (std::string& caveat : trials.Caveats(*subject)) response.add_caveats(std::move(caveat));
  return response;
}

}  // namespace muster::explain
