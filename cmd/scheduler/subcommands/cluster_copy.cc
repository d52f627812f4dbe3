#include "cmd/scheduler/subcommands/cluster_copy.h"

#include <map>

#include "base/text.h"
#include "base/thread_loop.h"
#include "cmd/scheduler/options/version.h"
#include "kube/client.h"
#include "proto/kinds/kinds.h"
#include "proto/unavailable.h"

namespace muster {
namespace {

class Copier {
 public:
  Copier(const kube::ClusterConfig& cluster, const CopyOptions& options, sim::FakeApiServer& server)
      : cluster_(cluster), options_(options), server_(server) {}

  absl::StatusOr<HiddenResources> Run() {
    auto api = kube::Connect(cluster_, {.user_agent = Cat("muster/", Version())}, loop_);
    if (!api.ok()) return api.status();
    api_ = *std::move(api);
    ResetTimeout();
    Greet(*api_, cluster_, [this](const absl::Status& greeted) {
      if (!greeted.ok()) {
        End(greeted);
      } else {
        for (const WatchSpec& spec : server_.watches()) lists_.try_emplace(spec.type);
        for (const ResourceType* type : options_.further_types) lists_.try_emplace(type);
        for (const auto& [type, list] : lists_) List(*type, "");
      }
    });
    loop_.Run();
    if (!outcome_.ok()) return outcome_;
    for (auto& [type, list] : lists_) Put(*type, list);
    return hidden_;
  }

 private:
  struct Listing {
    std::vector<Object> objects;
    std::string ns;
    bool done = false;
    std::string unavailable;
  };

  void End(absl::Status outcome) {
    outcome_.Update(std::move(outcome));
    loop_.Stop();
  }

  void ResetTimeout() {
    timeout_ = loop_.After(options_.timeout, [this] {
      const auto open = std::ranges::find_if(lists_, [](const auto& entry) { return !entry.second.done; });
      End(absl::DeadlineExceededError(
          Cat(cluster_.server,
              open == lists_.end() ? " did not answer" : Cat(" did not list ", open->first->plural),
              " in time")));
    });
  }

  void List(const ResourceType& type, const std::string& ns) {
    lists_.at(&type).ns = ns;
    api_->Watch({.type = &type, .optional = true, .ns = ns},
                [this, &type, ns](const std::vector<WatchEvent>& events) {
                  Listing& list = lists_.at(&type);
                  for (const WatchEvent& event : events) {
                    if (!list.done && list.ns == ns) Take(type, event, list);
                  }
                  if (std::ranges::all_of(lists_, [](const auto& entry) { return entry.second.done; }))
                    End(absl::OkStatus());
                });
  }

  void Take(const ResourceType& type, const WatchEvent& event, Listing& list) {
    if (event.type != WatchEvent::Type::kUpsert || list.objects.size() % 100 == 0) ResetTimeout();
    if (event.type == WatchEvent::Type::kListStart) list.objects.clear();
    if (event.type == WatchEvent::Type::kUpsert) list.objects.push_back(event.object);
    if (event.type == WatchEvent::Type::kListEnd) list.done = true;
    if (event.type != WatchEvent::Type::kUnavailable) return;

    if (!unavailable::IsNotServed(event.message) && !unavailable::IsSuperseded(event.message))
      hidden_.resources.emplace(type.plural);
    if (&type != &kPods) {
      list = {.done = true, .unavailable = event.message};
    } else if (list.ns.empty() && !options_.fallback_namespace.empty()) {
      List(kPods, options_.fallback_namespace);
    } else {
      End(absl::PermissionDeniedError(event.message));
    }
  }

  void Put(const ResourceType& type, Listing& list) {
    for (Object& object : list.objects) server_.store().Put(type, *std::exchange(object, nullptr));
    // A required kind is left served and empty, or the scheduler would wait for it for ever.
    const auto is_required = [&](const WatchSpec& spec) { return spec.type == &type && !spec.optional; };
    if (!list.unavailable.empty() && std::ranges::none_of(server_.watches(), is_required))
      server_.SetServed(type, false, list.unavailable);
  }

  const kube::ClusterConfig& cluster_;
  const CopyOptions& options_;
  sim::FakeApiServer& server_;
  ThreadLoop loop_;
  std::map<const ResourceType*, Listing> lists_;
  HiddenResources hidden_;
  absl::Status outcome_;
  Timer timeout_;
  std::unique_ptr<ApiServer> api_;
};

}  // namespace

std::string NamespaceToUse(const CommonArguments& arguments, const kube::ClusterConfig& cluster) {
  return !arguments.ns.empty() ? RepairedUtf8(arguments.ns) : !cluster.ns.empty() ? cluster.ns : "default";
}

absl::Status GreetingIn(const ApiReply& reply, const kube::ClusterConfig& cluster) {
  if (reply.code == 0)
    return absl::UnavailableError(Cat("cannot reach ", cluster.server, ": ", reply.message));
  return reply.code == 401
             ? absl::UnauthenticatedError(Cat(cluster.server, " does not accept your credentials"))
             : absl::OkStatus();
}

void Greet(ApiServer& api, const kube::ClusterConfig& cluster,
           std::function<void(const absl::Status&)> done) {
  api.Send({.type = &kNamespaces, .name = "default"},
           [&cluster, done = std::move(done)](const ApiReply& reply) { done(GreetingIn(reply, cluster)); });
}

absl::StatusOr<HiddenResources> CopyCluster(const kube::ClusterConfig& cluster, const CopyOptions& options,
                                            sim::FakeApiServer& server) {
  return Copier(cluster, options, server).Run();
}

}  // namespace muster
