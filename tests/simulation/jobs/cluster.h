#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "base/text.h"
#include "proto/pod.pb.h"
#include "sim/fake_api_server.h"
#include "sim/virtual_loop.h"
#include "tests/simulation/jobs/plan.h"
#include "tests/simulation/jobs/room.h"

namespace muster::test::jobs {

// The truth about a pod. It stays after the pod is gone.
struct PodRecord : Template {
  bool ended() const { return succeeded || failed; }
  bool active() const { return !gone && !terminating && !ended(); }
  bool running() const { return active() && node.has_value(); }
  bool is_ready() const { return active() && ready; }
  bool waits() const { return active() && !node && gate.empty(); }
  bool takes_room() const { return node && !gone && !ended(); }
  Need need() const { return {shape, rack_of}; }

  // Null for a filler.
  const JobPlan* job = nullptr;
  // The runs that it is a member of: one, or a group and the larger gang around it.
  std::vector<std::string> runs;
  std::string rack_of;
  int index = 0;

  std::optional<int> node;
  Duration bound_at{};
  bool ready = false;
  bool working = false;
  bool succeeded = false;
  bool failed = false;
  bool terminating = false;
  bool gone = false;
  // The reason of its DisruptionTarget condition when Muster deleted it.
  std::string disruption;
  // Its Job has dealt with its end.
  bool counted = false;
  std::string message;
};

// The API server, the kubelets and the clock.
class Cluster {
 public:
  struct Published {
    const JobPlan* job = nullptr;
    Meta meta;
    std::string spec;
    std::string status;
    int64_t generation = 0;
  };

  // `trace` may be null.
  Cluster(const Plan& plan, std::ostream* trace);

  Duration now() const { return loop_.Now() - began_; }
  std::string Timestamp() const;
  void After(Duration delay, std::function<void()> action) {
    agenda_.emplace(now() + delay, std::move(action));
  }
  std::optional<Duration> NextAction() const;
  // Does the next thing that is due. False if there is none.
  bool Step();
  void AdvanceTo(Duration time) { loop_.Advance(time - now()); }

  // Gives an object its UID and creation time.
  Meta NewMeta(const std::string& api_version, const std::string& kind, const std::string& name);
  // Creates or updates an object other than a pod, unless nothing has changed.
  void Publish(const JobPlan* job, const Meta& meta, const std::string& spec, const std::string& status = "");
  void Withdraw(const Meta& meta);
  // Objects are decoded only once a client asks for their type, so the models need no list of the types.
  void Serve(const ResourceType& type);

  // `pod` has a name; this gives it the rest of its identity.
  PodRecord& Create(PodRecord pod);
  // Lifts the pod's gate, and writes its labels and annotations.
  void Ungate(PodRecord& pod);
  // A Ready pod succeeds after `time`. Later calls do nothing.
  void Work(PodRecord& pod, Duration time);
  void Fail(PodRecord& pod);
  // A pod on a node terminates first.
  void Delete(PodRecord& pod);
  // Deletes all objects and pods of a job.
  void DeleteJob(const JobPlan& job);
  // Another scheduler fills each node for this long.
  void FillFreeRoom(Duration time);
  // Carries out a request of the scheduler.
  ApiReply Execute(const ApiRequest& request);

  template <typename... Parts>
  void Note(const Parts&... parts) const {
    if (trace_ != nullptr) *trace_ << Cat(SecondsText(now()), " ", parts..., "\n") << std::flush;
  }

  // Null if no pod has the name now.
  PodRecord* Find(const std::string& name);
  std::deque<PodRecord>& pods() { return pods_; }
  const std::map<std::string, Published>& objects() const { return objects_; }
  const Plan& plan() const { return plan_; }
  const EventLoop& clock() const { return loop_; }
  sim::FakeApiServer& server() { return server_; }

  // Hears of each step in a pod's life.
  std::function<void(const PodRecord&)> on_change = [](const PodRecord&) {};

 private:
  PodRecord& AddFiller(const FillerPlan& filler);
  const ResourceType* TypeOf(const Meta& meta) const;
  void Store(const ResourceType& type, const Published& object);
  void Edit(const PodRecord& pod, const std::function<void(k8s::Pod&)>& edit);
  void Changed(const PodRecord& pod, std::string_view how) const;
  void End(PodRecord& pod, bool succeeded);
  void OnBound(PodRecord& pod, const k8s::Binding& binding);
  void Terminate(PodRecord& pod);
  void Remove(PodRecord& pod);

  const Plan& plan_;
  std::ostream* trace_;
  sim::VirtualLoop loop_;
  TimePoint began_ = loop_.Now();
  sim::FakeApiServer server_{loop_};
  std::multimap<Duration, std::function<void()>> agenda_;
  std::deque<PodRecord> pods_;
  std::map<std::string, PodRecord*> pods_by_name_;
  // By UID.
  std::map<std::string, Published> objects_;
  std::map<std::string, const ResourceType*> served_;
  int uids_ = 0;
};

}  // namespace muster::test::jobs
