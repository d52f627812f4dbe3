#include "tests/simulation/odd_objects.h"

#include "base/log.h"
#include "base/text.h"
#include "explain/overview.h"
#include "explain/page/page.h"
#include "explain/questions.h"
#include "framework/holds/hold_ledger.h"
#include "framework/loop/scheduler_view.h"
#include "proto/codec/json.h"
#include "proto/pod.pb.h"
#include "tests/support/catch.h"
#include "tests/support/world.h"

namespace muster::test {
namespace {

constexpr int kOddSteps = 40;

// A cluster in which odd objects come, change and go.
class OddWorld : public World {
 public:
  OddWorld(unsigned seed, bool verbose) : World(ProfileOf(seed)), dice_(seed), verbose_(verbose) {
    log::Configure(log::Format::kText, verbose ? 2 : -1);
    for (int& dialect : dialects_) dialect = dice_.Below(kDialects);
    if (dice_.Percent(30)) server().DeletePodsGracefully();
    for (int i = 0; i < 5; ++i) Show(OddNode(dice_, Cat("n", i)));
    for (int i = dice_.Below(16); i > 0; --i) {
      Show(OddGroup(dice_));
      Show(OddOwner(dice_));
      Show(OddDeviceObject(dice_));
    }
  }

  void Step() {
    const int roll = dice_.Below(100);
    if (roll < 45) {
      AddPods();
    } else if (roll < 65) {
      ChangePod();
    } else if (roll < 85) {
      ChangeObject(roll < 75 ? OddGroup(dice_) : roll < 82 ? OddOwner(dice_) : OddDeviceObject(dice_));
    } else if (roll < 90) {
      ChangeObject(OddNode(dice_, Cat("n", dice_.Below(6))));
    } else if (roll < 97) {
      Ask();
    } else {
      Note("restart");
      Restart();
    }
    if (dice_.Percent(70)) Run(dice_.OneOf<Duration>({1ms, 1ms, 2s, 15s, 16min}));
  }

  std::vector<std::shared_ptr<const k8s::Pod>> Pods() {
    std::vector<std::shared_ptr<const k8s::Pod>> pods;
    for (const Object& object : server().store().List(kPods))
      pods.push_back(std::static_pointer_cast<const k8s::Pod>(object));
    return pods;
  }

 private:
  static std::string ProfileOf(unsigned seed) {
    return Cat("pluginConfig:\n- {name: TopologyPlacement, args: {levels: [block, rack]",
               seed % 3 == 0 ? ", defaultPreferredTopology: rack" : "",
               "}}\n- {name: GangScheduling, args: {admitVolcanoGroups: true, releaseTimeout: ",
               seed % 2 == 0 ? "10s" : "0s", ", checkWholeGroup: ", seed % 7 == 0 ? "false" : "true", "}}");
  }

  void Note(const std::string& what) const {
    if (verbose_) log::Info(what);
  }

  void Show(const Builder& object) {
    if (verbose_) Note(Cat(object.type().kind, " ", ToJson(object.object())));
    Put(object);
  }

  // Look-alikes, as a controller makes them, that agree on some marks and differ in others.
  void AddPods() {
    Builder model = OddPod(dice_, "");
    if (dice_.Percent(10)) JoinDialect(dice_, dice_.Below(kDialects), model);
    for (int i = dice_.Below(3); i >= 0; --i) {
      Builder pod = model;
      for (const int dialect : dialects_) {
        if (dice_.Percent(80)) JoinDialect(dice_, dialect, pod);
      }
      Show(pod.Named(Cat("p", ++pods_made_)));
    }
  }

  void ChangePod() {
    const auto pods = Pods();
    if (pods.empty()) return;
    k8s::Pod pod = *pods[dice_.Below(static_cast<int>(pods.size()))];
    const int roll = dice_.Below(6);
    Note(Cat("change ", roll, " to ", pod.metadata().name()));
    if (roll == 0) {
      DeletePod(pod.metadata().name());
      return;
    }
    pod.mutable_spec()->clear_scheduling_gates();
    if (roll == 1) pod.mutable_metadata()->mutable_deletion_timestamp()->set_seconds(1);
    if (roll == 2 && !pod.metadata().labels().empty()) pod.mutable_metadata()->mutable_labels()->RemoveLast();
    if (roll >= 3 && !pod.spec().node_name().empty()) {
      pod.mutable_status()->set_phase(roll == 3 ? "Failed" : "Succeeded");
      pod.mutable_status()->set_reason(roll == 3 ? "OutOfcpu" : "");
    }
    server().store().Put(kPods, pod);
  }

  void ChangeObject(const Builder& object) {
    const k8s::ObjectMeta& meta = MetaOf(object.object());
    if (dice_.Percent(75)) {
      Show(object);
    } else {
      Note(Cat("delete ", object.type().kind, " ", meta.name()));
      server().store().Delete(object.type(), meta.namespace_(), meta.name());
    }
  }

  void Ask() {
    Run(1ms);
    const SchedulerView view = scheduler().View().value();
    CHECK(explain::ListGangs(view, {}).ok());
    CHECK_FALSE(explain::RenderPage("", explain::TakeOverview(view)).empty());
    // The short cut for lists must agree with a fresh assessment.
    view.units.ForEach([&](const QueuedUnit& queued) {
      CHECK(explain::SummaryOf(queued, view).DebugString() ==
            explain::CopyOf(queued, view).summary.DebugString());
    });
    for (const auto& pod : Pods()) {
      if (!dice_.Percent(30)) continue;
      Note(Cat("explain ", pod->metadata().name()));
      v1::ExplainRequest request;
      request.set_namespace_("default");
      request.set_pod(pod->metadata().name());
      const absl::Status status = explain::Explain(view, {}, request).status();
      CHECK((status.ok() || absl::IsNotFound(status) || absl::IsFailedPrecondition(status)));
    }
  }

  Dice dice_;
  bool verbose_;
  std::array<int, 2> dialects_{};
  int pods_made_ = 0;
};

bool MustSayWhy(const k8s::Pod& pod) {
  return pod.spec().node_name().empty() && pod.spec().scheduler_name() == "muster" &&
         pod.spec().scheduling_gates().empty() && !pod.metadata().has_deletion_timestamp();
}

TEST_CASE("among odd objects the scheduler goes on, says why each pod waits, and keeps nothing held") {
  const auto [first, last] = Seeds("MUSTER_ODD_SEEDS", "1-1000");
  for (unsigned seed = first; seed <= last; ++seed) {
    INFO("To run this alone, with its objects and the log: MUSTER_ODD_SEEDS="
         << seed << " build/bin/simulation_test 'among*'");
    OddWorld world(seed, first == last);
    for (int step = 0; step < kOddSteps; ++step) world.Step();

    world.Put(MakeNode("own", {}).Spec(R"({"taints":[{"key":"own","effect":"NoSchedule"}]})"));
    // On any other node the pod could rightly be preempted.
    world.Put(MakePod("plain").Namespace("other").Spec(
        R"({"nodeSelector":{"kubernetes.io/hostname":"own"},"tolerations":[{"key":"own","operator":"Exists"}]})"));
    world.Run(30s);
    CHECK_FALSE(world.Pod("plain", "other").node.empty());
    for (const auto& pod : world.Pods()) {
      CAPTURE(pod->metadata().name());
      if (MustSayWhy(*pod))
        CHECK_FALSE(world.Pod(pod->metadata().name(), pod->metadata().namespace_()).message.empty());
    }

    for (const auto& pod : world.Pods()) world.DeletePod(pod->metadata().name());
    world.Run(20min);
    CHECK(world.scheduler().View().value().holds.size() == 0);
  }
}

}  // namespace
}  // namespace muster::test
