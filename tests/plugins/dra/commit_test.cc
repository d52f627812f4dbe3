// The writes to claims, and what is left when they fail.
#include <set>

#include "base/metrics.h"
#include "proto/codec/json.h"
#include "proto/meta.pb.h"
#include "tests/plugins/dra/device_fixtures.h"

namespace muster::test {
namespace {

const std::string kAttaching = R"("bindingConditions":["Attached"],"bindingFailureConditions":["Broken"])";

bool WritesStatusOf(const ApiRequest& request, const std::string& claim) {
  return request.type == &kResourceClaims && request.name == claim && request.subresource == "status";
}

std::string DeviceCondition(const std::string& type) {
  return Cat(R"({"devices":[{"driver":"gpu","pool":"n-0","device":"d0","conditions":[{"type":")", type,
             R"(","status":"True"}]}]})");
}

TEST_CASE("a claim costs a finalizer and a status write, both guarded, and the bind comes last") {
  const int pods = GENERATE(1, 5);
  DeviceWorld world({1});
  std::vector<std::string> writes;
  world.Inject([&](const ApiRequest& request) {
    if (request.type == &kResourceClaims)
      CHECK(MetaOf(*request.body).resource_version() == world.ClaimVersion("c"));
    if (request.type != &kEvents && request.verb != Verb::kGet)
      writes.push_back(Cat(request.type->plural, "/", request.subresource));
    return sim::Fault{};
  });
  world.Put(DeviceClaim("c", Exactly(1)));
  for (int i = 0; i < pods; ++i) world.Put(ClaimingPod(Cat("p-", i), {"c"}).Gang("g", pods));
  world.Run();
  std::vector<std::string> expected{"resourceclaims/", "resourceclaims/status"};
  expected.resize(2 + pods, "pods/binding");
  CHECK(writes == expected);
}

TEST_CASE("a claim with a field that Muster does not know is patched, since an update would drop the field") {
  DeviceWorld world({1});
  int patches = 0;
  world.Inject([&](const ApiRequest& request) {
    if (request.type != &kResourceClaims) return sim::Fault{};
    CHECK_THAT(request.patch, HasSubstring(world.ClaimVersion("p")));
    ++patches;
    return sim::Fault{};
  });
  world.Put(DeviceClaim("p", Exactly(1)).Status(R"({"mood":"fine"})"));
  world.Put(ClaimingPod("p", {"p"}));
  world.Run();
  CHECK(patches == 2);
  CHECK(world.Devices("p") == "n-0/d0");
  CHECK(world.Bound() == 1);
}

TEST_CASE("a finalizer that the server refuses as an update is written as a patch") {
  DeviceWorld world({1});
  world.FailIf(422, [](const ApiRequest& request) {
    return request.verb == Verb::kUpdate && request.subresource.empty();
  });
  world.PutUser("p", Exactly(1));
  world.Run(0ms);
  CHECK(world.Bound() == 1);
}

TEST_CASE("N devices and N+1 pods, with the watch of claims delayed, give N distinct devices") {
  constexpr int kDevices = 8;
  DeviceWorld world({4, 4});
  for (int i = 0; i <= kDevices; ++i) world.Put(DeviceClaim(Cat("p-", i), Exactly(1)));
  world.Run();
  for (int i = 0; i <= kDevices; ++i) {
    world.server().PauseWatches(kResourceClaims);
    world.Put(ClaimingPod(Cat("p-", i), {Cat("p-", i)}));
    world.Run();
    // Each pod is decided while the writes of the two before it are still unseen.
    if (i % 3 == 2) world.server().ResumeWatches(kResourceClaims);
    world.Run(0ms);
  }
  world.Run();
  std::set<std::string> devices;
  for (int i = 0; i < kDevices; ++i) devices.insert(world.Devices(Cat("p-", i)));
  CHECK(devices.size() == kDevices);
  CHECK(!devices.contains(""));
  CHECK(world.Bound() == kDevices);
  CHECK(world.Pod("p-8").reason == "Unschedulable");
  CHECK(world.Requests("binding") == kDevices);
}

TEST_CASE("a pod yields a device that another scheduler gave away first, and the overlap is reported") {
  DeviceWorld world({2});
  const double overlaps = metrics::Read("muster_device_overlaps_total");
  bool raced = false;
  world.Inject([&](const ApiRequest& request) {
    if (WritesStatusOf(request, "p") && !std::exchange(raced, true))
      world.Put(HeldClaim("theirs", "n-0", {"d0"}));
    return sim::Fault{};
  });
  world.PutUser("p", Exactly(1));
  world.Run(500ms);
  CHECK(world.Bound() == 0);
  CHECK(world.Devices("p").empty());
  CHECK(world.Pod("p").reason == "SchedulerError");
  CHECK_THAT(world.Pod("p").message,
             HasSubstring(R"(resourceclaim "p" lost device gpu/n-0/d0 to another claim)"));
  CHECK(metrics::Read("muster_device_overlaps_total") == overlaps + 1);
  world.Run();
  CHECK(world.Devices("p") == "n-0/d1");
  CHECK(world.Bound() == 1);
}

TEST_CASE("an overlap that comes after the bind is reported on the pod that caused it") {
  DeviceWorld world({1});
  world.PutUser("p", Exactly(1));
  world.Run();
  world.Put(ClaimingPod("late", {"theirs"}).On("n-0"));
  world.Run();
  world.Put(HeldClaim("theirs", "n-0", {"d0"}, "late"));
  world.Run();
  CHECK(
      world.Events("late") ==
      std::vector<std::string>{
          R"(DeviceOverlap: Device gpu/n-0/d0 of resourceclaim "theirs" is also allocated to another claim)"});
  CHECK(world.Devices("p") == "n-0/d0");
}

TEST_CASE("a claim that someone else allocates meanwhile is followed, not overwritten") {
  DeviceWorld world({1, 1});
  std::string theirs;
  world.Inject([&](const ApiRequest& request) {
    if (WritesStatusOf(request, "p") && theirs.empty()) {
      theirs = ToJson(*request.body).find("n-0") == std::string::npos ? "n-0" : "n-1";
      world.Put(HeldClaim("p", theirs, {"d0"}));
    }
    return sim::Fault{};
  });
  world.PutUser("p", Exactly(1));
  world.Run(5s);
  CHECK(world.Devices("p") == Cat(theirs, "/d0"));
  CHECK(world.Pod("p").node == theirs);
}

TEST_CASE("writes whose replies are lost, or that fail for a while, are repeated") {
  const bool takes_effect = GENERATE(true, false);
  DeviceWorld world({1});
  int requests = 0;
  world.Inject([&](const ApiRequest& request) {
    if (request.type != &kResourceClaims || ++requests % 3 == 0) return sim::Fault{};
    return sim::Fault{.reply = ApiReply{.code = takes_effect ? 0 : 500}, .takes_effect = takes_effect};
  });
  world.PutUser("p", Exactly(1));
  world.Run(5s);
  CHECK(world.Bound() == 1);
  CHECK(world.Consumers("p") == "p");
  CHECK(world.Events("p").size() == 1);
}

TEST_CASE("a device stays taken while a write whose reply was lost may have allocated it") {
  const bool takes_effect = GENERATE(true, false);
  DeviceWorld world({1});
  world.Put(DeviceClaim("q", Exactly(1))
                .Json(R"({"metadata":{"finalizers":["resource.kubernetes.io/delete-protection"]}})"));
  world.Inject([&](const ApiRequest& request) {
    if (!WritesStatusOf(request, "p")) return sim::Fault{};
    world.server().PauseWatches(kResourceClaims);
    return sim::Fault{.reply = ApiReply{}, .takes_effect = takes_effect};
  });
  world.PutUser("p", Exactly(1));
  world.Run(1ms);
  world.DeletePod("p");
  world.Put(ClaimingPod("q", {"q"}));
  world.Run(5s);
  CHECK(world.Devices("q").empty());
  world.Inject(nullptr);
  world.server().ResumeWatches(kResourceClaims);
  world.Run(5s);
  CHECK(world.Devices("p").empty());
  CHECK(world.Devices("q") == "n-0/d0");
}

TEST_CASE("a write that is refused, or keeps failing, is shown on the pod and frees the device") {
  DeviceWorld world({1});
  world.FailIf(GENERATE(403, 503), [](const ApiRequest& request) { return WritesStatusOf(request, "p"); });
  world.PutUser("p", Exactly(1));
  world.Run(200ms);
  world.PutUser("q", Exactly(1));
  world.Run(10s);
  CHECK_THAT(world.Events("p").at(0), HasSubstring(R"(resourceclaim "p" cannot be written: injected)"));
  CHECK(world.Bound("q") == 1);
}

TEST_CASE("a gang that does not fit writes nothing, and after 100 failures one that fits binds") {
  DeviceWorld world({4, 4});
  world.PutGang("large", 5, Exactly(2));
  const std::string version = world.ClaimVersion("large-0");
  world.FailIf(500, [](const ApiRequest& request) {
    CHECK(request.type != &kResourceClaims);
    return false;
  });
  const auto failures = [] {
    return metrics::Read("scheduler_schedule_attempts_total", {{"result", "unschedulable"}});
  };
  const double earlier = failures();
  for (int i = 0; i < 100; ++i) {
    // A change to a member has the gang tried again.
    world.PatchPod("large-0", Cat(R"({"metadata":{"labels":{"try-)", i, R"(":"x"}}})"));
    world.Run(11s);
  }
  CHECK_THAT(world.Pod("large-0").message, HasSubstring("4 of 5 fit"));
  CHECK(failures() >= earlier + 100);
  world.Inject(nullptr);
  world.PutGang("small", 4, Exactly(2));
  world.Run();
  CHECK(world.Bound("small") == 4);
  CHECK(world.Bound("large") == 0);
  CHECK(world.ClaimVersion("large-0") == version);
}

TEST_CASE("a commit that fails midway clears the allocations that it wrote, and no others") {
  DeviceWorld world({4});
  world.Put(HeldClaim("ready", "n-0", {"d0"}));
  world.Put(ClaimingPod("g-0", {"ready"}).Gang("g", 3));
  world.PutUser(ClaimingPod("g-1", {"g-1"}).Gang("g", 3), Exactly(1));
  world.PutUser(ClaimingPod("g-2", {"g-2"}).Gang("g", 3), Exactly(1));
  world.Inject([](const ApiRequest& request) {
    return WritesStatusOf(request, "g-2") ? sim::Fault{.delay = 200ms, .reply = ApiReply{.code = 422}}
                                          : sim::Fault{};
  });
  world.Run(100ms);
  CHECK(world.Consumers("ready") == "g-0");
  CHECK(world.Devices("g-1") == "n-0/d1");
  world.Run(400ms);
  CHECK(world.Devices("ready") == "n-0/d0");
  CHECK(world.Consumers("ready").empty());
  CHECK(world.Devices("g-1").empty());
  CHECK(world.Requests("binding") == 0);
  world.Inject(nullptr);
  world.Run(5s);
  CHECK(world.Bound() == 3);
}

TEST_CASE("a refused bind gives up the pod's reservation, and the allocation unless another pod has it") {
  DeviceWorld world({2});
  world.FailIf(
      403, [](const ApiRequest& request) { return request.subresource == "binding" && request.name == "p"; });
  world.Put(DeviceClaim("shared", Exactly(1)));
  world.Put(ClaimingPod("friend", {"shared"}));
  world.PutUser(ClaimingPod("p", {"p", "shared"}), Exactly(1));
  world.Run(500ms);
  CHECK(world.Devices("p").empty());
  CHECK(world.Consumers("shared") == "friend");
  CHECK(world.Devices("shared") == "n-0/d0");
}

TEST_CASE("after a restart only the allocations for nothing but our unbound pods are cleared") {
  DeviceWorld world({8});
  const auto stuck = [](const std::string& name) { return ClaimingPod(name, {name}).Gang("incomplete", 9); };
  const std::string and_running =
      R"({"reservedFor":[{"resource":"pods","name":"running","uid":"uid-running"}]})";
  world.Put(stuck("ours"));
  world.Put(HeldClaim("ours", "n-0", {"d0"}, "ours"));
  world.Put(ClaimingPod("running", {"running", "mixed"}).On("n-0"));
  world.Put(HeldClaim("running", "n-0", {"d1"}, "running"));
  world.Put(stuck("mixed"));
  world.Put(HeldClaim("mixed", "n-0", {"d2"}, "mixed").Status(and_running));
  world.Put(ClaimingPod("foreign", {"foreign"}).Spec(R"({"schedulerName":"other"})"));
  world.Put(HeldClaim("foreign", "n-0", {"d3"}, "foreign"));
  world.Put(HeldClaim("unreserved", "n-0", {"d4"}));
  world.Put(stuck("just-bound"));
  world.Put(HeldClaim("just-bound", "n-0", {"d5"}, "just-bound"));
  world.Inject([&](const ApiRequest& request) {
    // The old leader's last bind lands, and the watch of pods is late.
    if (request.verb == Verb::kGet && request.name == "just-bound") {
      world.server().PauseWatches(kPods);
      world.PatchPod("just-bound", R"({"spec":{"nodeName":"n-0"}})");
    }
    return sim::Fault{};
  });
  world.Restart();
  world.Run();
  CHECK(world.Devices("ours").empty());
  CHECK(world.Consumers("mixed") == "mixed running");
  for (const char* kept : {"running", "mixed", "foreign", "unreserved", "just-bound"})
    CHECK(!world.Devices(kept).empty());
}

TEST_CASE("a gang whose commit a crash cut short is planned afresh") {
  DeviceWorld world({2, 2});
  world.Inject([](const ApiRequest& request) {
    return sim::Fault{.delay = WritesStatusOf(request, "g-1") ? 1h : 0h};
  });
  world.PutGang("g", 2, Exactly(2));
  world.Run();
  REQUIRE(!world.Devices("g-0").empty());
  world.Put(MakeNode(world.Devices("g-0").substr(0, 3), {}).Spec(R"({"unschedulable":true})"));
  world.Put(MakeNode("spare", {}));
  world.Put(MakeSlice("spare", Gpus(2)));
  world.Inject(nullptr);
  world.Restart();
  world.Run(5s);
  CHECK(world.Bound() == 2);
}

TEST_CASE("a pod is bound only when its device's binding conditions are True") {
  DeviceWorld world({0}, "pluginConfig: [{name: DynamicResources, args: {bindingTimeout: 30s}}]");
  world.Put(MakeSlice("n-0", Gpus(1, kAttaching)));
  world.PutUser("p", Exactly(1));
  world.Run(29s);
  CHECK(world.Bound() == 0);
  CHECK_THAT(world.AllocationJson("p"), HasSubstring(kAttaching));
  CHECK_THAT(world.AllocationJson("p"), HasSubstring("allocationTimestamp"));

  SECTION("in time") {
    world.PatchClaim("p", DeviceCondition("Attached"));
    world.Run(0ms);
    CHECK(world.Bound() == 1);
  }
  SECTION("a failure") {
    world.PatchClaim("p", DeviceCondition("Broken"));
    world.Run(100ms);
    CHECK_THAT(world.Pod("p").message,
               HasSubstring(R"(failed: condition "Broken" of device gpu/n-0/d0 is True)"));
    CHECK(world.Devices("p").empty());
  }
  SECTION("too late") {
    world.Run(1100ms);
    CHECK_THAT(world.Pod("p").message,
               HasSubstring(R"(condition "Attached" of device gpu/n-0/d0, and timed out)"));
    CHECK(world.Devices("p").empty());
  }
}

TEST_CASE("devices that need no waiting are taken first") {
  DeviceWorld world({1});
  world.Put(MakeSlice("a-fabric", Gpus(1, kAttaching), kAllNodes));
  world.PutUser("p", Exactly(1));
  world.Run();
  CHECK(world.Devices("p") == "n-0/d0");
}

}  // namespace
}  // namespace muster::test
