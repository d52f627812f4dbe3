#include "cmd/scheduler/shadow/shadow_api_server.h"

#include "base/log.h"
#include "framework/model/from_wire.h"
#include "proto/codec/json.h"
#include "proto/kinds/disruption.pb.h"

namespace muster {
namespace {

// The other scheduler has usually bound the shadow's own choices by then, so few need deciding again.
constexpr Duration kReviewInterval = std::chrono::seconds(1);

}  // namespace

void ShadowApiServer::Watch(WatchSpec spec, WatchHandler handler) {
  if (spec.type == &kPods && !spec.whole && spec.field_selector == kUnfinishedPods)
    handler = pods_.Intercept(std::move(handler));
  api_.Watch(std::move(spec), std::move(handler));
}

void ShadowApiServer::Send(ApiRequest request, ReplyHandler on_reply) {
  if (request.verb == Verb::kGet) {
    api_.Send(std::move(request), std::move(on_reply));
    return;
  }
  // An event only repeats a bind or a status.
  if (request.lane != Lane::kEvent && !has_summarized_) Record(request);
  loop_.Post([on_reply = std::move(on_reply)]() mutable { on_reply({.code = 200}); });
}

void ShadowApiServer::Record(const ApiRequest& request) {
  const std::string object = ObjectKey(request.ns, request.name);
  if (const auto* binding = dynamic_cast<const k8s::Binding*>(request.body.get())) {
    log::Info("Would bind", {{"pod", object}, {"node", binding->target().name()}});
    pods_.WouldBind(object, binding->target().name());
  } else if (const auto* eviction = dynamic_cast<const k8s::Eviction*>(request.body.get())) {
    if (!eviction->delete_options().dry_run().empty()) return;
    log::Info("Would evict", {{"pod", object}});
    pods_.WouldDelete(object, "moved to make room");
  } else if (request.verb == Verb::kDelete) {
    log::Info("Would delete", {{"resource", request.type->plural}, {"object", object}});
    if (request.type == &kPods) pods_.WouldDelete(object, "preempted, or released with its gang");
  } else {
    log::Info("Would write",
              {{"resource", request.type->plural}, {"object", object}, {"patch", request.patch}});
    k8s::Pod patch;
    if (request.type != &kPods || !FromJson(request.patch, patch).ok()) return;
    for (const k8s::PodCondition& condition : patch.status().conditions()) {
      if (condition.type() == "PodScheduled") pods_.WouldKeepWaiting(object, condition);
    }
  }
}

void ShadowApiServer::Observe(Scheduler& scheduler) {
  scheduler_ = &scheduler;
  ReviewRegularly();
}

void ShadowApiServer::ReviewRegularly() {
  review_ = loop_.After(kReviewInterval, [this] {
    Review();
    ReviewRegularly();
  });
}

void ShadowApiServer::Review() {
  if (const std::optional<SchedulerView> view = scheduler_->View()) pods_.Review(*view);
}

void ShadowApiServer::Summarize(Task on_done) {
  Review();
  const Duration wait = pods_.keeps_binds_back() ? PodComparison::kMaxDelay : Duration::zero();
  summary_ = loop_.After(wait, [this, on_done = std::move(on_done)]() mutable {
    review_.Cancel();
    pods_.ReleaseAll();
    Review();
    pods_.LogSummary(scheduler_->View());
    has_summarized_ = true;
    on_done();
  });
}

}  // namespace muster
