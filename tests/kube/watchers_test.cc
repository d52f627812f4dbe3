// Optional types among the other watches of a client, in virtual time, on a server that the test can break.
#include "kube/watchers.h"

#include <algorithm>
#include <list>
#include <map>
#include <set>
#include <string>

#include "base/text.h"
#include "kube/api_protocol.h"
#include "proto/kinds/kinds.h"
#include "proto/kinds/operator_kinds.h"
#include "sim/virtual_loop.h"
#include "tests/kube/fixtures.h"
#include "tests/support/catch.h"

namespace muster::kube::fixtures {
namespace {

using std::chrono::minutes;
using std::chrono::seconds;
using test::HasSubstring;

// Serves pods and the types in `served`, each as two pages with no objects.
class AddOnServer final : public Transport {
 public:
  static constexpr int kHang = -1;
  // The code with which to fail a request for this target, kHang, or 0 to serve it.
  using Fault = std::function<int(const std::string& target)>;

  void Start(HttpRequest request, BodyHandler /*on_body*/, ResponseHandler on_response) override {
    ++requests;
    const auto call = calls_.insert(calls_.end(), {std::move(request), std::move(on_response)});
    if (call->request.handle)
      call->request.handle->cancel = [this, call] { End(call, absl::CancelledError("")); };
    call->timer = loop.After(std::chrono::milliseconds(5), [this, call] { Serve(call); });
  }
  bool NoticesDeadConnections() const override { return can_ping; }

  // As when the server's cache of a type is built anew.
  void EndWatchesOf(const ResourceType& type) {
    for (auto call = calls_.begin(); call != calls_.end();) {
      const auto each = call++;
      if (IsWatchOf(*each, type)) End(each, absl::OkStatus());
    }
  }
  // The open watches stay silent past their end.
  void SwallowConnections() {
    for (auto call = calls_.begin(); call != calls_.end(); ++call) Hang(call);
  }
  bool Watches(const ResourceType& type) const {
    return std::ranges::any_of(calls_, [&](const Call& call) { return IsWatchOf(call, type); });
  }

  sim::VirtualLoop loop;
  std::set<const ResourceType*> served{&kPods};
  Fault fault = [](const std::string& /*target*/) { return 0; };
  std::string index_type = "application/json;as=APIGroupDiscoveryList";
  bool can_ping = true;
  int requests = 0;
  std::map<const ResourceType*, int> watches_begun;

 private:
  struct Call {
    HttpRequest request;
    ResponseHandler on_response;
    HttpResponse response;
    Timer timer;
  };
  using Place = std::list<Call>::iterator;

  static bool IsWatchOf(const Call& call, const ResourceType& type) {
    return call.request.target.starts_with(Cat(ResourcePath(type), "?watch="));
  }

  void End(Place place, absl::Status error) {
    Call call = std::move(*place);
    calls_.erase(place);
    call.response.error = std::move(error);
    call.on_response(call.response);
  }
  void Hang(Place call) {
    call->timer =
        loop.After(call->request.timeout, [this, call] { End(call, absl::DeadlineExceededError("late")); });
  }

  void Serve(Place call) {
    const int code = fault(call->request.target);
    if (code == kHang) {
      Hang(call);
      return;
    }
    const auto watched =
        std::ranges::find_if(served, [&](const ResourceType* type) { return IsWatchOf(*call, *type); });
    if (code == 0 && watched != served.end()) {
      ++watches_begun[*watched];
      call->response.code = call->request.handle->code = 200;
      call->timer =
          loop.After(call->request.timeout - seconds(5), [this, call] { End(call, absl::OkStatus()); });
      return;
    }
    call->response = code != 0 ? JsonResponse(code, StatusJson(code, "", "webhook is down"))
                               : Answer(call->request.target);
    End(call, absl::OkStatus());
  }

  HttpResponse Answer(const std::string& target) const {
    std::string index;
    std::string resources;
    for (const ResourceType* type : served) {
      index += ResourcePath(*type);
      if (target == GroupVersionPath(*type)) resources += Cat(R"({"name":")", type->plural, R"("},)");
      if (target.starts_with(Cat(ResourcePath(*type), "?")))
        return JsonResponse(200,
                            PodListJson("", "5", target.find("continue=") == std::string::npos ? "two" : ""));
    }
    if (target == "/apis" && !index_type.empty())
      return {.code = 200, .content_type = index_type, .body = index};
    if (!resources.empty()) return JsonResponse(200, Cat(R"({"resources":[)", resources, "{}]}"));
    return JsonResponse(404, StatusJson(404, "NotFound", "not found"));
  }

  std::list<Call> calls_;
};

struct AddOnCluster {
  void Watch(const ResourceType& type) {
    watchers.Add({.type = &type, .optional = &type != &kPods}, 1,
                 [this, &type](Watcher& from, const std::vector<WatchEvent>& events) {
                   for (const WatchEvent& event : events) {
                     if (event.type == WatchEvent::Type::kListEnd) state[&type] = "listed";
                     if (event.type != WatchEvent::Type::kUnavailable) continue;
                     state[&type] = event.message;
                     ++outages[&type];
                   }
                   from.Handled(events.size());
                 });
  }
  void WatchAll() {
    for (const ResourceType* type :
         {&kPods, &kKueueWorkloadsV1beta1, &kKueueWorkloads, &kKueueFlavors, &kKueueFlavorsV1beta1, &kJobSets,
          &kLeaderWorkerSets, &kMpiJobs, &kSparkApplications, &kPodGroups, &kPodGroupsV1alpha3,
          &kPodGroupsV1alpha2, &kVolcanoGroups, &kKaiGroups, &kCoschedulingGroups})
      Watch(*type);
    Run(seconds(1));
  }
  void Fail(const std::string& fragment, int code) {
    server.fault = [=](const std::string& target) {
      return target.find(fragment) != std::string::npos ? code : 0;
    };
  }
  void Run(Duration span) { server.loop.Advance(span); }

  AddOnServer server;
  Watchers watchers{server.loop, server, "application/json", {}};
  std::map<const ResourceType*, std::string> state;
  std::map<const ResourceType*, int> outages;
};

TEST_CASE_METHOD(AddOnCluster,
                 "An optional type that keeps failing is unavailable, once, until it works again") {
  const std::string fragment =
      GENERATE(as<std::string>(), "jobset.x-k8s.io", "jobsets?", "jobsets?limit=500&continue");
  const int code = GENERATE(500, 503, 429, AddOnServer::kHang);
  CAPTURE(fragment, code);
  server.served.insert(&kJobSets);
  Fail(fragment, code);
  WatchAll();
  Run(seconds(8));
  CHECK(state[&kJobSets].empty());
  Run(seconds(3));
  const std::string reason = code == AddOnServer::kHang ? "no answer within 10s" : "webhook is down";
  CHECK(state[&kJobSets] == "requests keep failing: " + reason);

  server.requests = 0;
  Run(minutes(10));
  CHECK(state[&kJobSets] == "requests keep failing: " + reason);
  CHECK(server.requests < 400);
  Fail("nothing", 0);
  Run(seconds(code == AddOnServer::kHang ? 80 : 12));
  CHECK(state[&kJobSets] == "listed");
  CHECK(server.Watches(kJobSets));
}

TEST_CASE_METHOD(AddOnCluster, "A type that fails after it has synced is unavailable too") {
  server.served.insert(&kJobSets);
  WatchAll();
  Run(minutes(1));
  REQUIRE(state[&kJobSets] == "listed");
  Fail(GENERATE(as<std::string>(), "jobsets?", "jobsets?watch"), GENERATE(500, 429, AddOnServer::kHang));
  server.EndWatchesOf(kJobSets);
  Run(seconds(12));
  CHECK(outages[&kJobSets] == 1);
}

TEST_CASE_METHOD(AddOnCluster, "An outage of the whole server, or a short one, makes no type unavailable") {
  server.served.insert(&kJobSets);
  WatchAll();
  const auto [fragment, span] =
      GENERATE(table<std::string, seconds>({{"/", seconds(100)}, {"jobsets", seconds(7)}}));
  Fail(fragment, GENERATE(500, 429));
  server.EndWatchesOf(kPods);
  server.EndWatchesOf(kJobSets);
  Run(span);
  Fail("nothing", 0);
  Run(minutes(30));
  CHECK(outages[&kJobSets] == 0);
  CHECK(server.Watches(kJobSets));
}

TEST_CASE_METHOD(AddOnCluster, "A newer version of which only metadata is read displaces no other") {
  const ResourceType& newer = *std::ranges::find(kKubeflowJobs, kMpiJobs.kind, &ResourceType::kind);
  server.served.insert({&kMpiJobs, &newer});
  Watch(newer);
  WatchAll();
  CHECK(server.Watches(kMpiJobs));
  CHECK(server.Watches(newer));
}

TEST_CASE_METHOD(AddOnCluster, "An older version is watched only while no newer one is served") {
  server.served.insert({&kPodGroupsV1alpha2, &kKueueWorkloads, &kKueueWorkloadsV1beta1});
  Fail("v1beta1/workloads", 500);
  WatchAll();
  CHECK(state[&kKueueWorkloads] == "listed");
  CHECK(state[&kKueueWorkloadsV1beta1] == "a newer version is served: kueue.x-k8s.io/v1beta2");
  CHECK(server.Watches(kPodGroupsV1alpha2));

  server.served.insert({&kPodGroups, &kPodGroupsV1alpha3});
  Run(seconds(5));
  CHECK(server.Watches(kPodGroups));
  CHECK_FALSE(server.Watches(kPodGroupsV1alpha3));
  CHECK_FALSE(server.Watches(kPodGroupsV1alpha2));

  server.served.erase(&kPodGroups);
  server.EndWatchesOf(kPodGroups);
  Run(seconds(3));
  CHECK_THAT(state[&kPodGroups], HasSubstring("does not serve"));
  CHECK(server.Watches(kPodGroupsV1alpha3));
  CHECK_FALSE(server.Watches(kPodGroupsV1alpha2));
}

TEST_CASE_METHOD(AddOnCluster,
                 "Idle watches leave the Lease half of one request a second, and find a new CRD") {
  const auto [index_type, found_within] =
      GENERATE(table<std::string, seconds>({{"application/json;as=APIGroupDiscoveryList", seconds(9)},
                                            {"application/json", seconds(9)},
                                            {"", seconds(70)}}));
  server.index_type = index_type;
  server.can_ping = GENERATE(true, false);
  server.served.insert(&kJobSets);
  WatchAll();
  server.requests = 0;
  Run(seconds(600));
  CHECK(server.requests < 200);
  server.served.insert(&kVolcanoGroups);
  Run(found_within);
  CHECK(state[&kVolcanoGroups] == "listed");
}

TEST_CASE_METHOD(AddOnCluster, "A CRD that is removed and installed again between two polls is found") {
  server.served.insert(&kJobSets);
  WatchAll();
  server.served.erase(&kJobSets);
  server.EndWatchesOf(kJobSets);
  Run(seconds(2));
  REQUIRE_THAT(state[&kJobSets], HasSubstring("does not serve"));
  server.served.insert(&kJobSets);
  Run(seconds(2));
  CHECK(state[&kJobSets] == "listed");
}

TEST_CASE_METHOD(AddOnCluster,
                 "Forbidden types are asked for in turn, and together when a pod may be waiting") {
  const std::set<const ResourceType*> forbidden{&kJobSets, &kMpiJobs, &kKaiGroups, &kVolcanoGroups};
  server.served.insert(forbidden.begin(), forbidden.end());
  server.fault = [](const std::string& target) {
    return target.starts_with("/apis/") && target.ends_with("=500") ? 403 : 0;
  };
  WatchAll();
  server.requests = 0;
  Run(seconds(400));
  CHECK(server.requests <= 101);
  Fail("nothing", 0);
  watchers.RecheckSoon();
  Run(seconds(8));
  for (const ResourceType* type : forbidden) CHECK(state[type] == "listed");
}

TEST_CASE_METHOD(AddOnCluster,
                 "Without pings, the silence of a required watch renews the optional ones too") {
  server.can_ping = false;
  server.served.insert(&kJobSets);
  WatchAll();
  server.SwallowConnections();
  Run(seconds(26));
  CHECK(server.watches_begun[&kJobSets] == 2);
  CHECK(outages[&kJobSets] == 0);
}

}  // namespace
}  // namespace muster::kube::fixtures
