#include "plugins/consolidation/move_ledger.h"

#include <algorithm>

#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "framework/holds/hold_ledger.h"
#include "framework/plugin/pod_feed.h"
#include "framework/plugin/queue_order.h"
#include "framework/plugin/scheduler_internals.h"
#include "framework/victims/victim_policy.h"

namespace muster::consolidation {
namespace {

using State = MovedPod::State;

constexpr Duration kReviewInterval = std::chrono::seconds(2);
// The Job controller waits up to ten minutes before it replaces a pod that has failed.
constexpr int64_t kSecondsForReplacement = 660;
// A pod that the watch still shows running this long after its eviction was not evicted after all.
constexpr int64_t kSecondsToShowEviction = 30;
// Once the moved pods have gone, the job has this long to take their room.
constexpr int64_t kSecondsToStart = 15;
// The API server's clock may be behind this one.
constexpr int64_t kSecondsOfSkew = 2;

const metrics::Counters kMoves("muster_moves_total",
                               "Moves of running pods for a waiting job, by how they ended.", {"outcome"});
const metrics::Counter kMovedPods =
    metrics::Counters("muster_moved_pods_total", "Pods that were evicted to run on another node.").With();

template <typename MoveType, typename Visit>
void ForEachPodOf(MoveType& move, Visit visit) {
  for (auto& group : move.groups) {
    for (auto& moved : group.pods) visit(group, moved);
  }
}

// A restart of the whole job makes the controller anew too, under the same name. A resize, a webhook or a
// LimitRange may give the new pod other CPU and memory.
bool Replaces(const Pod& pod, const Pod& moved) {
  const auto devices_of = [](const Pod& each) {
    std::vector<ResourceAmount> devices;
    std::ranges::copy_if(each.spec.requests.amounts, std::back_inserter(devices),
                         [](const ResourceAmount& amount) { return IsExtendedResource(amount.name); });
    return devices;
  };
  return pod.ns == moved.ns && pod.controller->kind == moved.controller->kind &&
         pod.controller->name == moved.controller->name && devices_of(pod) == devices_of(moved);
}

}  // namespace

MoveLedger::MoveLedger(PluginHost& host)
    : host_(host),
      store_(host, {.name = "moves",
                    .title = "the moves of pods",
                    .write = [this] { return book_.Write(); },
                    .read = [this](const std::string& text) { return Adopt(text); }}) {
  for (const char* outcome : {"started", "refused", "cancelled", "failed"}) kMoves.With({outcome});
  host.shared().Get<PodFeed>(host).Listen(
      [this](const PodPtr& before, const PodPtr& after) { OnPodChanged(before, after); });
  // Room that an earlier leader has held must be held again before any pod is placed.
  host.internals().DecideOnlyWhen([this] { return store_.ready(); });
}

Move& MoveLedger::Begin(const Unit& job, MovePlan plan) {
  has_adopted_ = true;
  book_.Expire(now());
  Move& move = book_.moves.emplace_back(Move{job.ready[0]->spec.scheduler_name, now(), job.key});
  for (MovePlan::Group& planned : plan.groups) {
    MovedGroup& group = move.groups.emplace_back(MovedGroup{.queue = planned.queue});
    for (MovePlan::Step& step : planned.steps) {
      moving_.insert(step.pod->uid);
      followed_.insert(step.pod->uid);
      group.pods.push_back(
          {std::move(step.pod), std::move(step.replacement.pod), step.replacement.node_name});
    }
  }
  for (const MovedGroup& group : move.groups) UpdateHolds(group);
  Plan expected;
  for (Assignment& each : plan.job) {
    if (each.pod->expected) {
      expected.push_back(std::move(each));
      continue;
    }
    host_.internals().Nominate(each.pod, each.node_name);
    followed_.insert(each.pod->uid);
    move.nominees.push_back(each.pod);
  }
  if (!expected.empty())
    host_.internals().holds().Replace(job.key, Hold::Purpose::kPreemption,
                                      PlaceholderHolds(job, Hold::Purpose::kPreemption, expected).holds);
  host_.RequeueUnit(move.job);
  ReviewSoon();
  return move;
}

void MoveLedger::UpdateHolds(const MovedGroup& group) {
  const auto yields_to = [this, &group](const Unit& unit) {
    return ArrivalOf(unit).group == &group ||
           (!unit.ready.empty() && std::ranges::all_of(unit.ready, &Pod::is_node_agent));
  };
  std::vector<Hold> holds;
  for (const MovedPod& moved : group.pods) {
    if (moved.state == State::kSettled) continue;
    auto placeholder = std::make_shared<Pod>(*moved.placeholder);
    placeholder->queue = group.queue;
    // The pod had a node, and no tenant's priority may leave it without one.
    holds.push_back({.pod = std::move(placeholder),
                     .node = moved.to,
                     .priority = kSystemCriticalPriority - 1,
                     .queue = group.queue.value_or(Symbol()),
                     .title = Cat("pod ", moved.pod->Key(), ", which is being moved"),
                     .yields_to = yields_to,
                     .pod_exists = true});
  }
  host_.internals().holds().Replace(Cat("move/", group.pods[0].pod->uid), Hold::Purpose::kMove,
                                    std::move(holds));
}

void MoveLedger::NoteEvicted(MovedPod& moved) const {
  moved.state = State::kEvicted;
  moved.evicted_at = now();
  moved.hold_until =
      now() + std::min<int64_t>(moved.pod->spec.grace_seconds, INT32_MAX) + kSecondsForReplacement;
}

void MoveLedger::CountMoved() {
  kMovedPods.Add();
  ++book_.pods_by_minute[now() - (now() % 60)];
}

void MoveLedger::EndEvictions(Move& move) {
  move.is_evicting = false;
  if (!move.job.empty()) host_.RequeueUnit(move.job);
  store_.NoteChange(false);
  ReviewSoon();
}

void MoveLedger::Abandon(Move& move, std::string_view outcome) {
  EndJob(move, outcome);
  ForEachPodOf(move, [&](const MovedGroup& /*group*/, MovedPod& moved) {
    if (moved.state == State::kRunning) moved.state = State::kSettled;
    if (moved.state != State::kEvicted) return;
    // Its new place may count on a pod that now stays, and a gang must stay with its other members.
    moved.to = moved.pod->node_name;
    moved.placeholder = ReplacementOf(*moved.pod, moved.placeholder->uid);
  });
  for (const MovedGroup& group : move.groups) UpdateHolds(group);
  EndEvictions(move);
}

bool MoveLedger::Stands(const Move& move) const {
  return !move.job.empty() && !move.nominees.empty() &&
         std::ranges::all_of(move.nominees, [&](const PodPtr& pod) {
           const Hold* hold = host_.internals().holds().Find(pod->uid);
           return hold != nullptr && hold->purpose == Hold::Purpose::kNomination;
         });
}

void MoveLedger::Rest(const Pod& pod, Duration time) {
  book_.resting_until[pod.uid] = now() + std::chrono::duration_cast<std::chrono::seconds>(time).count();
}

const Move* MoveLedger::MoveFor(const std::string& job) const {
  const auto found = std::ranges::find(book_.moves, job, &Move::job);
  return found == book_.moves.end() ? nullptr : &*found;
}

MoveLedger::Arrival MoveLedger::ArrivalOf(const Pod& pod) const {
  const auto found = arrivals_.empty() ? arrivals_.end() : arrivals_.find(pod.uid);
  return found == arrivals_.end() ? Arrival() : found->second;
}

MoveLedger::Arrival MoveLedger::ArrivalOf(const Unit& unit) const {
  if (arrivals_.empty()) return {};
  for (const PodPtr& pod : unit.ready) {
    if (const Arrival arrival = ArrivalOf(*pod); arrival.move != nullptr) return arrival;
  }
  return {};
}

PodPtr MoveLedger::StillThere(const MovedPod& moved) const {
  PodPtr pod = host_.FindPod(moved.pod->ns, moved.pod->name);
  return pod && pod->uid == moved.pod->uid ? pod : nullptr;
}

bool MoveLedger::IsBusyOrResting(const Pod& pod) const {
  const auto rest = book_.resting_until.find(pod.uid);
  return (rest != book_.resting_until.end() && rest->second > now()) || moving_.contains(pod.uid);
}

int64_t MoveLedger::Allowance(const Args& args) const {
  int64_t lately = 0;
  for (const auto& [minute, pods] : book_.pods_by_minute) lately += minute + 3600 + 60 > now() ? pods : 0;
  for (const Move& move : book_.moves)
    ForEachPodOf(move, [&](const MovedGroup& /*group*/, const MovedPod& moved) {
      lately += moved.state == State::kRunning ? 1 : 0;
    });
  return std::min(args.max_pods_per_hour - lately, kMaxPodsUnderWay - std::ssize(moving_));
}

absl::Status MoveLedger::Adopt(const std::string& stored) {
  MoveBook read;
  const absl::Status status = read.Read(stored);
  // The Lease is read again after a failed write, and this leader knows better by then.
  if (!status.ok() || std::exchange(has_adopted_, true)) return status;
  book_.resting_until.merge(read.resting_until);
  book_.pods_by_minute.merge(read.pods_by_minute);
  read.moves.remove_if([&](const Move& move) { return !profiles_.contains(move.scheduler); });
  book_.moves = std::move(read.moves);
  for (Move& move : book_.moves) Reattach(move);
  if (book_.moves.empty()) return status;
  host_.internals().ForEachPod([&](const PodPtr& pod) {
    const Hold* hold = pod->bound() ? nullptr : host_.internals().holds().Find(pod->uid);
    const auto move =
        hold != nullptr ? std::ranges::find(book_.moves, hold->owner, &Move::job) : book_.moves.end();
    if (move != book_.moves.end()) {
      move->nominees.push_back(pod);
      followed_.insert(pod->uid);
    } else {
      Match(pod, true);
    }
  });
  for (Move& move : book_.moves) profiles_.at(move.scheduler).resume(move);
  Review();
  return status;
}

void MoveLedger::Reattach(Move& move) {
  log::Info("Taking over a move", {{"job", move.job}});
  ForEachPodOf(move, [&](const MovedGroup& /*group*/, MovedPod& moved) {
    moving_.insert(moved.pod->uid);
    followed_.insert(moved.pod->uid);
    const PodPtr pod = StillThere(moved);
    if (pod && pod->controller) {
      moved.pod = pod;
      moved.placeholder = ReplacementOf(*pod, moved.placeholder->uid);
    }
    if (moved.state == State::kSettled || (pod && !pod->terminating && moved.hold_until == 0)) return;
    moved.state = State::kEvicted;
    moved.evicted_at = now();
    if (moved.hold_until == 0)
      moved.hold_until = move.started_at + std::min<int64_t>(moved.pod->spec.grace_seconds, INT32_MAX) +
                         kSecondsForReplacement;
  });
}

void MoveLedger::OnPodChanged(const PodPtr& before, const PodPtr& after) {
  if (book_.moves.empty()) return;
  if (!before) Match(after, false);
  if (followed_.contains((after ? after : before)->uid)) ReviewSoon();
}

void MoveLedger::Match(const PodPtr& pod, bool may_be_older) {
  if (!pod->controller || pod->terminating || moving_.contains(pod->uid)) return;
  MovedPod* best = nullptr;
  Arrival arrival;
  // The labels hold a member's index, and so its place among the others.
  const auto likeness = [&](const MovedPod* moved) {
    return std::tuple(moved->pod->name == pod->name,
                      moved->pod->spec.requests.amounts == pod->spec.requests.amounts,
                      moved->pod->labels == pod->labels);
  };
  for (Move& move : book_.moves) {
    if (may_be_older && pod->created_at + kSecondsOfSkew < move.started_at) continue;
    ForEachPodOf(move, [&](const MovedGroup& group, MovedPod& moved) {
      // A controller may make a gang's other members anew before their turn to be evicted has come.
      const bool has_left =
          moved.state == State::kEvicted || (moved.state == State::kRunning && group.has_begun());
      if (!has_left || moved.replacement || !Replaces(*pod, *moved.pod) ||
          (best != nullptr && likeness(best) >= likeness(&moved)))
        return;
      best = &moved;
      arrival = {&move, &group};
    });
  }
  if (best == nullptr) return;
  best->replacement = pod;
  best->awaited = AwaitedBy(arrival);
  arrivals_[pod->uid] = arrival;
  followed_.insert(pod->uid);
  Rest(*pod, profiles_.at(arrival.move->scheduler).args->rest);
  store_.NoteChange(false);
}

void MoveLedger::ReviewSoon() {
  if (std::exchange(is_review_posted_, true)) return;
  review_ = host_.loop().After(Duration::zero(), [this] { Review(); });
}

void MoveLedger::Review() {
  is_review_posted_ = false;
  for (auto move = book_.moves.begin(); move != book_.moves.end();) {
    ReviewJob(*move);
    bool is_over = !move->is_evicting && move->job.empty();
    ForEachPodOf(*move, [&](const MovedGroup& /*group*/, MovedPod& moved) {
      ReviewPod(moved);
      is_over = is_over && moved.state == State::kSettled;
    });
    for (const MovedGroup& group : move->groups) UpdateHolds(group);
    if (!is_over) {
      ++move;
      continue;
    }
    ForEachPodOf(*move, [&](const MovedGroup& /*group*/, const MovedPod& moved) {
      moving_.erase(moved.pod->uid);
      followed_.erase(moved.pod->uid);
    });
    move = book_.moves.erase(move);
    store_.NoteChange(false);
  }
  if (!book_.moves.empty()) review_ = host_.loop().After(kReviewInterval, [this] { Review(); });
}

void MoveLedger::ReviewPod(MovedPod& moved) {
  const PodPtr known = moved.replacement;
  PodPtr replacement = known ? host_.FindPod(known->ns, known->name) : nullptr;
  if (replacement && (replacement->uid != known->uid || replacement->terminating)) replacement = nullptr;
  if (moved.state == State::kEvicted) {
    const PodPtr old = StillThere(moved);
    const bool has_stayed = old && !old->terminating && now() > moved.evicted_at + kSecondsToShowEviction;
    if ((replacement && replacement->bound()) || has_stayed || now() > moved.hold_until)
      moved.state = State::kSettled;
  }
  if (!known) return;
  if (!replacement || moved.state == State::kSettled) {
    arrivals_.erase(known->uid);
    followed_.erase(known->uid);
    moved.replacement = nullptr;
  }
  if (!replacement || replacement->bound()) return;
  // No event tells the queue that what the replacement has waited for is over.
  const Arrival arrival = ArrivalOf(*replacement);
  const Awaited awaited = arrival.move != nullptr ? AwaitedBy(arrival) : Awaited::kNothing;
  if (std::exchange(moved.awaited, awaited) != awaited) host_.internals().RegroupUnitOf(*replacement);
}

Awaited MoveLedger::AwaitedBy(const Arrival& arrival) const {
  const auto runs = [&](const MovedPod& moved) {
    const PodPtr pod = moved.state != State::kSettled ? StillThere(moved) : nullptr;
    return pod && !pod->terminating;
  };
  // Beside members that the watch still shows, it would be placed as a later member of their gang.
  if (arrival.move->is_evicting || std::ranges::any_of(arrival.group->pods, runs)) return Awaited::kEvictions;
  bool is_blocked = false;
  ForEachPodOf(*arrival.move, [&](const MovedGroup& /*group*/, const MovedPod& moved) {
    is_blocked =
        is_blocked || (std::ranges::count(arrival.group->pods, moved.pod->node_name, &MovedPod::to) > 0 &&
                       IsLeaving(moved));
  });
  return is_blocked ? Awaited::kRoom : Awaited::kNothing;
}

bool MoveLedger::IsLeaving(const MovedPod& moved) const {
  const PodPtr pod = StillThere(moved);
  return pod && (pod->terminating ? !IsStuck(*pod, now()) : moved.state != State::kSettled);
}

void MoveLedger::ReviewJob(Move& move) {
  // While pods are being evicted, whoever does that asks whether the move stands.
  if (move.job.empty() || move.is_evicting) return;
  const auto has_node = [&](const PodPtr& nominee) {
    const PodPtr pod = host_.FindPod(nominee->ns, nominee->name);
    const Hold* hold = host_.internals().holds().Find(nominee->uid);
    return (pod && pod->uid == nominee->uid && pod->bound()) ||
           (hold != nullptr && hold->purpose == Hold::Purpose::kAssumed);
  };
  // After a change of leader, a job that has started has no nominees.
  if (move.nominees.empty() || std::ranges::any_of(move.nominees, has_node)) {
    EndJob(move, "started");
    return;
  }
  bool is_leaving = false;
  ForEachPodOf(move, [&](const MovedGroup& /*group*/, const MovedPod& moved) {
    is_leaving = is_leaving || IsLeaving(moved);
  });
  if (is_leaving || move.last_left_at == 0) move.last_left_at = now();
  if (!Stands(move)) {
    EndJob(move, "cancelled");
  } else if (now() > move.last_left_at + kSecondsToStart) {
    EndJob(move, "failed");
  }
}

void MoveLedger::EndJob(Move& move, std::string_view outcome) {
  if (move.job.empty()) return;
  const std::string job = std::exchange(move.job, "");
  kMoves.With({outcome}).Add();
  log::Info("A move has ended", {{"unit", job}, {"outcome", outcome}});
  HoldLedger& holds = host_.internals().holds();
  for (const PodPtr& nominee : std::exchange(move.nominees, {})) {
    followed_.erase(nominee->uid);
    const Hold* hold = holds.Find(nominee->uid);
    if (outcome != "started" && hold != nullptr && hold->purpose == Hold::Purpose::kNomination)
      host_.internals().Nominate(host_.FindPod(nominee->ns, nominee->name), Symbol());
  }
  if (outcome == "started") return;
  holds.Replace(job, Hold::Purpose::kPreemption, {});
  profiles_.at(move.scheduler).on_failed(job);
  host_.RequeueUnit(job);
}

}  // namespace muster::consolidation
