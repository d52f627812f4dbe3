#include "cmd/scheduler/options/shadow.h"

#include "base/log.h"
#include "framework/cluster/mirror.h"
#include "plugins/builtin.h"
#include "proto/kinds/disruption.pb.h"
#include "proto/pod.pb.h"

namespace muster {
namespace {

void LogWrite(const ApiRequest& request) {
  // An event only repeats a bind or a status.
  if (request.lane == Lane::kEvent) return;
  const std::string object = ObjectKey(request.ns, request.name);
  if (const auto* binding = dynamic_cast<const k8s::Binding*>(request.body.get())) {
    log::Info("Would bind", {{"pod", object}, {"node", binding->target().name()}});
  } else if (const auto* eviction = dynamic_cast<const k8s::Eviction*>(request.body.get())) {
    if (eviction->delete_options().dry_run().empty()) log::Info("Would evict", {{"pod", object}});
  } else if (request.verb == Verb::kDelete) {
    log::Info("Would delete", {{"resource", request.type->plural}, {"object", object}});
  } else {
    log::Info("Would write",
              {{"resource", request.type->plural}, {"object", object}, {"patch", request.patch}});
  }
}

class ShadowApiServer final : public ApiServer {
 public:
  ShadowApiServer(ApiServer& api, EventLoop& loop) : api_(api), loop_(loop) {}

  void Watch(WatchSpec spec, WatchHandler handler) override {
    api_.Watch(std::move(spec), std::move(handler));
  }
  void Send(ApiRequest request, ReplyHandler on_reply) override {
    if (request.verb == Verb::kGet) {
      api_.Send(std::move(request), std::move(on_reply));
      return;
    }
    LogWrite(request);
    loop_.Post([on_reply = std::move(on_reply)]() mutable { on_reply({.code = 200}); });
  }

 private:
  ApiServer& api_;
  EventLoop& loop_;
};

}  // namespace

void MakeShadow(SchedulerConfig& config) {
  config.leader_election.enabled = false;
  const PluginInfo binder = DefaultBinderInfo();
  for (ProfileConfig& profile : config.profiles) {
    profile.order.at(static_cast<size_t>(ExtensionPoint::kPreBind)).clear();
    profile.order.at(static_cast<size_t>(ExtensionPoint::kPostBind)).clear();
    profile.order.at(static_cast<size_t>(ExtensionPoint::kBind)) = {profile.plugins.size()};
    profile.plugins.push_back({.name = binder.name, .make = binder.configure(Field())});
  }
}

std::unique_ptr<ApiServer> ShadowOf(ApiServer& api, EventLoop& loop) {
  return std::make_unique<ShadowApiServer>(api, loop);
}

}  // namespace muster
