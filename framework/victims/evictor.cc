#include "framework/victims/evictor.h"

#include <algorithm>

#include "base/check.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "framework/holds/hold_ledger.h"
#include "framework/plugin/scheduler_internals.h"
#include "framework/plugin/unit.h"
#include "proto/kinds/disruption.pb.h"
#include "proto/kinds/kinds.h"
#include "proto/pod.pb.h"

namespace muster {
namespace {

// An eviction is remembered long enough for the watch to show its deletions.
constexpr Duration kRememberEviction = std::chrono::minutes(5);
constexpr Duration kWatchPollInterval = std::chrono::milliseconds(250);
constexpr Duration kPauseAfterFailure = std::chrono::seconds(5);
// The watch may not yet show why an eviction was called off, so the same plan would be made again at once.
constexpr Duration kPauseAfterCallingOff = std::chrono::seconds(1);
// Few are sent at once, because a request in the client's queue cannot be cancelled if its preemptor goes.
constexpr int kMaxPendingFirsts = 4;
// Making all the patches of a large eviction at once would hold up the loop.
constexpr int kMaxPendingMarks = 256;

constexpr EventRecorder::Kind kEvictionResumed{"Normal", "EvictionResumed", "Evicting"};

const metrics::Counters kEvictionResults("muster_evictions_total",
                                         "Evictions that the API server has answered, or failed to.",
                                         {"result"});
const metrics::Counter kEvictionsDeleted = kEvictionResults.With({"deleted"});
const metrics::Counter kEvictionsFailed = kEvictionResults.With({"failed"});

// A conflict is the UID precondition: another pod has the name now.
bool VictimIsGone(const ApiReply& reply) { return reply.code == 404 || reply.code == 409; }

std::string NoteFor(const Evictor::Cause& cause, const Pod& victim, const EvictionMark& mark) {
  const bool may_know = !cause.note_in_namespace.empty() && cause.preemptor->ns == victim.ns;
  return Cat(may_know ? cause.note_in_namespace : cause.note, mark.first ? cause.group_note : "");
}

bool StillWaits(const Pod& preemptor, const k8s::Pod& now) {
  return now.metadata().uid() == preemptor.uid && !now.metadata().has_deletion_timestamp() &&
         now.spec().node_name().empty() && now.status().phase() != "Failed";
}

}  // namespace

Evictor::Evictor(PluginHost& host)
    : host_(host),
      recovery_(host, {.is_busy = [this](const std::string& uid) { return leaving_.contains(uid); },
                       .finish = [this](Victims pods,
                                        const EvictionMark& mark) { Resume(std::move(pods), mark); }}) {}

void Evictor::StartLeading(const Symbol& scheduler_name) {
  if (!forbidden_) recovery_.Adopt(scheduler_name);
}

void Evictor::Evict(std::vector<Victims> groups, const Cause& cause) {
  if (forbidden_) return;
  std::vector<Batch> batches;
  for (Victims& pods : groups) {
    if (pods.empty()) continue;
    // The gang is looked up before any pod is withdrawn, which would outdate its description.
    const Unit* gang = host_.GangOf(*pods.front());
    const std::string gang_key = gang != nullptr ? gang->key : "";
    std::erase_if(pods, [&](const PodPtr& pod) {
      if (!recovery_.IsLeftToDelete(*pod))
        return pod->terminating ||
               host_.internals().Withdraw(*pod, Cat(cause.scheduler.text(), ": ", cause.message));
      recovery_.Await(*pod, cause.unit_key);
      return true;
    });
    const auto rank = [&](const PodPtr& pod) {
      return std::pair(leaving_.contains(pod->uid), std::string_view(pod->name));
    };
    std::ranges::sort(pods, {}, rank);
    if (pods.empty() || leaving_.contains(pods.front()->uid)) {
      for (const PodPtr& pod : pods) leaving_.at(pod->uid).back()->waiting.insert(cause.unit_key);
      continue;
    }
    Batch batch{.pods = std::move(pods), .mark = {cause.scheduler.text(), cause.reason}, .gang = gang_key};
    if (batch.pods.size() > 1) {
      batch.mark.first = {batch.pods.front()->name, batch.pods.front()->uid};
      recovery_.SetNeverBegun(batch.pods.front()->uid, false);
    }
    batches.push_back(std::move(batch));
  }
  if (!batches.empty()) Mark(Open(cause, std::move(batches)));
}

void Evictor::AskToEvict(const Pod& pod, bool dry_run, ReplyHandler on_reply) {
  Check(!forbidden_, "a plugin asks whether deletions are forbidden before it plans any");
  auto eviction = std::make_shared<k8s::Eviction>();
  eviction->mutable_metadata()->set_namespace_(pod.ns.text());
  eviction->mutable_metadata()->set_name(pod.name);
  eviction->mutable_delete_options()->mutable_preconditions()->set_uid(pod.uid);
  if (dry_run) eviction->mutable_delete_options()->add_dry_run("All");
  host_.api().Send({.verb = Verb::kCreate,
                    .type = &kPods,
                    .ns = pod.ns.text(),
                    .name = pod.name,
                    .subresource = "eviction",
                    .body = std::move(eviction),
                    .body_type = &kEvictions},
                   std::move(on_reply));
}

void Evictor::Resume(Victims pods, const EvictionMark& mark) {
  const Unit* gang = host_.GangOf(*pods.front());
  const auto eviction = Open(
      {.scheduler = Symbol(mark.scheduler),
       .reason = mark.reason,
       .message = "finishing the eviction of a gang that has lost other members to it",
       .event = &kEvictionResumed,
       .note = "Deleted with the rest of its gang, whose eviction had begun"},
      {{.pods = std::move(pods), .mark = mark, .gang = gang != nullptr ? gang->key : "", .begun = true}});
  std::erase_if(eviction->unmarked,
                [&](const auto& victim) { return recovery_.HasDisruptionTarget(*victim.first); });
  Mark(eviction);
}

Evictor::Handle Evictor::Open(const Cause& cause, std::vector<Batch> batches) {
  const auto eviction = evictions_.insert(evictions_.end(), {.cause = cause, .batches = std::move(batches)});
  eviction->waiting.insert(cause.unit_key);
  for (const Batch& batch : eviction->batches) {
    if (!batch.gang.empty() && ++gangs_under_eviction_[batch.gang] == 1) host_.RequeueUnit(batch.gang);
    for (const PodPtr& pod : batch.pods) {
      leaving_[pod->uid].push_back(eviction);
      eviction->unmarked.emplace_back(pod, &batch);
    }
  }
  return eviction;
}

void Evictor::Mark(Handle eviction) {
  if (eviction->unmarked.empty()) {
    Confirm(eviction);
    return;
  }
  // Rounds go on while they get further, so that a few failures do not stop a large eviction.
  if (std::exchange(eviction->last_round, eviction->unmarked.size()) == eviction->unmarked.size()) {
    Conclude(eviction);
    return;
  }
  eviction->failure.clear();
  eviction->to_mark.assign(eviction->unmarked.rbegin(), eviction->unmarked.rend());
  eviction->unmarked.clear();
  SendMarks(eviction);
}

void Evictor::SendMarks(Handle eviction) {
  for (; !eviction->to_mark.empty() && eviction->pending < kMaxPendingMarks; eviction->to_mark.pop_back()) {
    const auto victim = eviction->to_mark.back();
    const Pod& pod = *victim.first;
    ++eviction->pending;
    host_.api().Send(
        {.verb = Verb::kStrategicPatch,
         .type = &kPods,
         .ns = pod.ns.text(),
         .name = pod.name,
         .subresource = "status",
         .patch = MarkingPatch(pod, victim.second->mark, eviction->cause.message, host_.loop().WallNow())},
        [this, eviction, victim](const ApiReply& reply) {
          if (!reply.ok() && !VictimIsGone(reply)) {
            Fail(eviction, *victim.first, reply);
            eviction->unmarked.push_back(victim);
          }
          --eviction->pending;
          SendMarks(eviction);
          if (eviction->pending == 0) Mark(eviction);
        });
  }
}

void Evictor::Confirm(Handle eviction) {
  const PodPtr& preemptor = eviction->cause.preemptor;
  if (!preemptor || preemptor->stand_in) {
    DeleteBatches(eviction);
    return;
  }
  // The preemptor is read from the API server, because the watch may be behind.
  host_.api().Send(
      {.type = &kPods, .ns = preemptor->ns.text(), .name = preemptor->name, .decode_reply = true},
      [this, eviction](const ApiReply& reply) {
        const Pod& asked = *eviction->cause.preemptor;
        const auto* now = dynamic_cast<const k8s::Pod*>(reply.object.get());
        if (now == nullptr && reply.code != 404) Fail(eviction, asked, reply);
        eviction->called_off = now == nullptr || !StillWaits(asked, *now);
        DeleteBatches(eviction);
      });
}

void Evictor::DeleteBatches(Handle eviction) {
  const Cause& cause = eviction->cause;
  while (!eviction->called_off && eviction->next < eviction->batches.size() &&
         eviction->pending_firsts < kMaxPendingFirsts) {
    Batch& batch = eviction->batches[eviction->next];
    if (batch.begun) {
      for (size_t i = 1; i < batch.pods.size(); ++i) Delete(eviction, batch, i);
    } else if (!host_.leading() || (cause.stands && !cause.stands())) {
      eviction->called_off = true;
      break;
    }
    ++eviction->next;
    Delete(eviction, batch, 0);
    batch.begun = true;
  }
  if (eviction->pending == 0) Conclude(eviction);
}

void Evictor::Delete(Handle eviction, const Batch& batch, size_t index) {
  const Pod& victim = *batch.pods[index];
  log::Info("Evicting pod",
            {{"victim", victim.Key()}, {"reason", eviction->cause.reason}, {"note", eviction->cause.note}});
  const bool begins = !batch.begun;
  auto options = std::make_shared<k8s::DeleteOptions>();
  options->mutable_preconditions()->set_uid(victim.uid);
  ++eviction->pending;
  if (begins) ++eviction->pending_firsts;
  host_.api().Send({.verb = Verb::kDelete,
                    .type = &kPods,
                    .ns = victim.ns.text(),
                    .name = victim.name,
                    .body = std::move(options),
                    .body_type = &kDeleteOptions},
                   [this, eviction, &batch, &victim, begins](const ApiReply& reply) {
                     const Cause& cause = eviction->cause;
                     if (reply.ok()) {
                       kEvictionsDeleted.Add();
                       host_.events().Record(*cause.event, victim, NoteFor(cause, victim, batch.mark),
                                             cause.preemptor);
                     } else if (!VictimIsGone(reply)) {
                       Fail(eviction, victim, reply);
                     }
                     if (begins && (reply.ok() || VictimIsGone(reply))) {
                       for (size_t i = 1; i < batch.pods.size(); ++i) Delete(eviction, batch, i);
                     }
                     if (begins) --eviction->pending_firsts;
                     --eviction->pending;
                     DeleteBatches(eviction);
                   });
}

void Evictor::Fail(Handle eviction, const Pod& pod, const ApiReply& reply) {
  kEvictionsFailed.Add();
  log::Warning("Cannot evict a pod", {{"pod", pod.Key()}, {"code", reply.code}, {"error", reply.message}});
  // The server's own words name the victim, which may be of another namespace.
  eviction->failure =
      reply.code == 0 ? "the API server did not answer" : Cat("the API server answered ", reply.code);
}

void Evictor::Conclude(Handle eviction) {
  const bool failed = !eviction->failure.empty();
  if (!failed && !eviction->called_off) {
    AwaitWatch(eviction, host_.loop().Now() + kRememberEviction);
    return;
  }
  for (Batch& batch : eviction->batches) {
    if (batch.mark.first && !batch.begun) recovery_.SetNeverBegun(batch.mark.first->uid, true);
    // New members may make the gang whole again while its deletion fails.
    Unblock(batch);
  }
  if (failed) host_.RequeueUnit(eviction->cause.unit_key);
  eviction->timer = host_.loop().After(failed ? kPauseAfterFailure : kPauseAfterCallingOff,
                                       [this, eviction] { Close(eviction); });
}

void Evictor::AwaitWatch(Handle eviction, TimePoint until) {
  const auto is_shown = [&](const PodPtr& victim) {
    const PodPtr now = host_.FindPod(victim->ns, victim->name);
    return now && now->uid == victim->uid && !now->terminating;
  };
  const bool any_shown = std::ranges::any_of(
      eviction->batches, [&](const Batch& batch) { return std::ranges::any_of(batch.pods, is_shown); });
  if (any_shown && host_.loop().Now() < until) {
    eviction->timer =
        host_.loop().After(kWatchPollInterval, [this, eviction, until] { AwaitWatch(eviction, until); });
    return;
  }
  eviction->waiting.clear();
  if (any_shown) eviction->waiting.insert(eviction->cause.unit_key);
  Close(eviction);
}

void Evictor::Close(Handle eviction) {
  const bool unfinished = eviction->called_off || !eviction->failure.empty();
  for (Batch& batch : eviction->batches) {
    Unblock(batch);
    for (const PodPtr& pod : batch.pods) {
      const auto entry = leaving_.find(pod->uid);
      std::erase(entry->second, eviction);
      if (entry->second.empty()) leaving_.erase(entry);
      if (!unfinished) continue;
      // Other preemptors may have counted on the pod's leaving.
      for (const Hold* hold : host_.internals().holds().PromisedOn(pod->node_name))
        eviction->waiting.insert(hold->owner);
    }
  }
  for (const std::string& key : eviction->waiting) host_.RequeueUnit(key);
  evictions_.erase(eviction);
}

void Evictor::Unblock(Batch& batch) {
  const std::string gang = std::exchange(batch.gang, "");
  if (gang.empty() || --gangs_under_eviction_.at(gang) > 0) return;
  gangs_under_eviction_.erase(gang);
  host_.RequeueUnit(gang);
}

const std::string* Evictor::FailureOf(const Pod& pod) const {
  const auto found = leaving_.find(pod.uid);
  if (found == leaving_.end()) return nullptr;
  const Eviction& eviction = *found->second.back();
  return eviction.failure.empty() || !eviction.timer.pending() ? nullptr : &eviction.failure;
}

}  // namespace muster
