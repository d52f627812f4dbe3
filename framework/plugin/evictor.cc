#include "framework/plugin/evictor.h"

#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "framework/report/condition.h"
#include "proto/disruption.pb.h"
#include "proto/disruption_types.h"
#include "proto/json.h"
#include "proto/pod.pb.h"

namespace muster {
namespace {

// Long enough for the watch to show a deletion.
constexpr Duration kRememberEviction = std::chrono::minutes(5);
constexpr Duration kPauseAfterFailure = std::chrono::seconds(5);

const metrics::Counters kEvictions("muster_evictions_total",
                                   "Evictions that the API server has answered, or failed to.", {"result"});
const metrics::Counter kEvictionsDeleted = kEvictions.With({"deleted"});
const metrics::Counter kEvictionsFailed = kEvictions.With({"failed"});

// A conflict is the UID precondition: another pod has the name now.
bool VictimIsGone(const ApiReply& reply) { return reply.code == 404 || reply.code == 409; }

std::string DisruptionPatch(const Pod& victim, const Evictor::Cause& cause, absl::Time now) {
  k8s::Pod patch;
  patch.mutable_metadata()->set_uid(victim.uid);
  const Condition marked{Symbol("True"), Symbol(cause.reason), Symbol(cause.message)};
  FillCondition("DisruptionTarget", {}, marked, victim.generation, now,
                *patch.mutable_status()->add_conditions());
  return ToJson(patch);
}

}  // namespace

void Evictor::Evict(const PodPtr& victim, const Cause& cause) {
  if (forbidden_) return;
  if (victim->terminating || evictions_.contains(victim->uid) || host_.Withdraw(*victim, cause.message))
    return;
  log::Info("Evicting pod", {{"victim", victim->Key()}, {"reason", cause.reason}, {"note", cause.note}});
  evictions_[victim->uid];
  host_.api().Send({.verb = Verb::kStrategicPatch,
                    .type = &kPods,
                    .ns = victim->ns.text(),
                    .name = victim->name,
                    .subresource = "status",
                    .patch = DisruptionPatch(*victim, cause, host_.loop().WallNow())},
                   [this, job = Job{victim, cause}](const ApiReply& reply) {
                     if (reply.ok()) {
                       Delete(job);
                     } else {
                       Finish(job, reply);
                     }
                   });
}

const std::string* Evictor::FailureOf(const Pod& pod) const {
  const auto found = evictions_.find(pod.uid);
  return found == evictions_.end() || found->second.failure.empty() ? nullptr : &found->second.failure;
}

void Evictor::Delete(const Job& job) {
  auto options = std::make_shared<k8s::DeleteOptions>();
  options->mutable_preconditions()->set_uid(job.victim->uid);
  host_.api().Send({.verb = Verb::kDelete,
                    .type = &kPods,
                    .ns = job.victim->ns.text(),
                    .name = job.victim->name,
                    .body = std::move(options),
                    .body_type = &kDeleteOptions},
                   [this, job](const ApiReply& reply) { Finish(job, reply); });
}

void Evictor::Finish(const Job& job, const ApiReply& reply) {
  const bool failed = !reply.ok() && !VictimIsGone(reply);
  Eviction& eviction = evictions_[job.victim->uid];
  eviction.forget = host_.loop().After(failed ? kPauseAfterFailure : kRememberEviction,
                                       [this, uid = job.victim->uid, key = job.cause.unit_key] {
                                         evictions_.erase(uid);
                                         host_.RequeueUnit(key);
                                       });
  if (reply.ok()) host_.events().Record(*job.cause.event, *job.victim, job.cause.note, job.cause.related);
  if (reply.ok()) kEvictionsDeleted.Add();
  if (!failed) return;
  kEvictionsFailed.Add();
  log::Warning("Cannot evict a pod",
               {{"victim", job.victim->Key()}, {"code", reply.code}, {"error", reply.message}});
  // The server's own words name the victim, which may be of another namespace.
  eviction.failure =
      reply.code == 0 ? "the API server did not answer" : Cat("the API server answered ", reply.code);
  host_.RequeueUnit(job.cause.unit_key);
}

}  // namespace muster
