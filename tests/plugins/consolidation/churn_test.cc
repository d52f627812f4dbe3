
#include "framework/loop/scheduler_view.h"
#include "proto/pod.pb.h"
#include "tests/plugins/consolidation/moving_cluster.h"
#include "tests/support/random_objects.h"

namespace muster::test {
namespace {

// Jobs come and go, controllers are slow, requests fail and leaders crash.
class Churn {
 public:
  explicit Churn(unsigned seed)
      : dice_(seed), cluster_(6, MoveArgs("after: 5s, rest: 20s, maxPodsPerHour: 1000")) {
    cluster_.world.Inject([this](const ApiRequest& request) { return FaultFor(request); });
  }

  void Step() {
    const int roll = dice_.Below(100);
    if (roll < 26) {
      Submit();
    } else if (roll < 45) {
      EndAJob();
    } else if (roll < 50) {
      cluster_.world.Restart();
    } else if (roll < 70) {
      cluster_.Replace();
    } else if (roll < 85) {
      cluster_.FinishMove();
    }
    cluster_.world.Run(dice_.OneOf<Duration>({5ms, 300ms, 2s, 8s}));
    for (const std::string& name : cluster_.Evicted()) {
      CHECK(name.starts_with("movable"));
      evicted_.insert(name);
    }
  }

  // Lets all moves end, and checks that they have left nothing behind.
  void Settle() {
    is_calm_ = true;
    for (const auto& pod : Pods()) {
      if (pod->spec().node_name().empty() && !pod->metadata().name().ends_with("-new")) EndJobOf(*pod);
    }
    for (int round = 0; round < 3; ++round) {
      cluster_.world.Run(40s);
      cluster_.FinishMove();
    }
    for (const auto& pod : Pods()) {
      CAPTURE(pod->metadata().name(), cluster_.world.Pod(pod->metadata().name()).message);
      CHECK_FALSE(pod->spec().node_name().empty());
    }
    cluster_.world.Run(15min);
    CHECK(cluster_.world.scheduler().View().value().holds.size() == 0);
  }

  size_t moved() const { return evicted_.size(); }

 private:
  sim::Fault FaultFor(const ApiRequest& request) {
    if (is_calm_ || (request.subresource != "eviction" && request.type != &kLeases)) return {};
    // A leader that cannot read the stored moves schedules without them.
    if (request.verb == Verb::kGet || !dice_.Percent(10))
      return {.delay = dice_.OneOf<Duration>({0s, 200ms})};
    const int code = dice_.OneOf({0, 429, 500});
    return {.reply = ApiReply{.code = code}, .takes_effect = code == 0 && dice_.Percent(50)};
  }

  std::vector<std::shared_ptr<const k8s::Pod>> Pods() {
    std::vector<std::shared_ptr<const k8s::Pod>> pods;
    for (const Object& pod : cluster_.world.server().store().List(kPods))
      pods.push_back(std::static_pointer_cast<const k8s::Pod>(pod));
    return pods;
  }

  void Submit() {
    const bool is_large = dice_.Percent(25);
    const bool is_movable = !is_large && dice_.Percent(85);
    const std::string name = Cat(is_movable ? "movable" : "fixed", ++jobs_);
    Builder pod = CreatedNow(Replica("", is_large ? 8 : 1 + dice_.Below(4), name), cluster_.world);
    if (is_movable) pod.Annotations({{"muster.sched/movable", "true"}});
    const int size = dice_.Percent(25) ? 2 : 1;
    if (size > 1) pod.Gang(name, size);
    cluster_.world.PutMany(size, name, pod);
  }

  void EndJobOf(const k8s::Pod& member) {
    for (const auto& pod : Pods()) {
      if (pod->metadata().owner_references(0).name() == member.metadata().owner_references(0).name())
        cluster_.world.DeletePod(pod->metadata().name());
    }
  }

  void EndAJob() {
    if (const auto pods = Pods(); !pods.empty()) EndJobOf(*pods[dice_.Below(static_cast<int>(pods.size()))]);
  }

  Dice dice_;
  MovingCluster cluster_;
  int jobs_ = 0;
  bool is_calm_ = false;
  Names evicted_;
};

TEST_CASE("Under faults and crashes, every moved pod runs again and no room stays held") {
  const auto [first, last] = Seeds("MUSTER_MOVE_SEEDS", "1-100");
  size_t moved = 0;
  for (unsigned seed = first; seed <= last; ++seed) {
    INFO("MUSTER_MOVE_SEEDS=" << seed);
    Churn churn(seed);
    for (int step = 0; step < 150; ++step) churn.Step();
    churn.Settle();
    moved += churn.moved();
  }
  CHECK(moved >= last - first);
}

}  // namespace
}  // namespace muster::test
