#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "framework/config/config.h"
#include "framework/loop/scheduler.h"
#include "sim/builders.h"
#include "sim/fake_api_server.h"
#include "sim/virtual_loop.h"

namespace muster::test {

using sim::Builder;
using sim::MakeNode;
using sim::MakePod;
using std::chrono_literals::operator""h;
using std::chrono_literals::operator""min;
using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;

// The configuration for one profile `muster` with this YAML in it, or the error's message.
absl::StatusOr<SchedulerConfig> ProfileWith(const std::string& profile_yaml,
                                            const std::vector<PluginInfo>& extra = {});

// What a user sees of a pod.
struct Seen {
  std::string node;
  std::string reason;
  std::string message;
  std::string nominated;
  std::map<std::string, std::string> annotations;
};

// The real scheduler on a simulated cluster, in virtual time. It acts only inside Run().
class World {
 public:
  // `extra` plugins are on by default.
  explicit World(const std::string& profile_yaml = "", const std::vector<PluginInfo>& extra = {});
  explicit World(SchedulerConfig config);
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  void Put(const Builder& object);
  // Copies named prefix-0, prefix-1 and so on.
  void PutMany(int count, const std::string& prefix, const Builder& object);
  // Nodes n-0, n-1 and so on.
  void PutNodes(int count, sim::Pairs allocatable);
  // Merges JSON into a stored pod.
  void PatchPod(const std::string& name, const std::string& json);
  void DeletePod(const std::string& name) { server_.store().Delete(kPods, "default", name); }
  void DeleteNode(const std::string& name) { server_.store().Delete(kNodes, "", name); }

  // The default is long enough for a waiting gang to have been reported.
  void Run(Duration span = 2s) { loop_.Advance(span); }
  // Runs one task that is ready, and returns whether there was one.
  bool Step() { return loop_.Step(); }
  // Kills the scheduler with all that it has under way, and starts a new one.
  void Restart(const Scheduler::Options& options = {.instance = "host"});

  Seen Pod(const std::string& name, const std::string& ns = "default") const;
  // How many pods whose name starts with `prefix` are bound.
  int Bound(const std::string& prefix = "") const;
  // "REASON: NOTE" of the pod's events, oldest first.
  std::vector<std::string> Events(const std::string& pod) const;
  // How many writes went to a subresource, such as "binding" or "status".
  int Requests(const std::string& subresource) const;
  void Inject(std::function<sim::Fault(const ApiRequest&)> inject) { inject_ = std::move(inject); }

  EventLoop& loop() { return loop_; }
  sim::FakeApiServer& server() { return server_; }
  Scheduler& scheduler() { return *scheduler_; }

 private:
  sim::VirtualLoop loop_;
  sim::FakeApiServer server_{loop_};
  SchedulerConfig config_;
  std::function<sim::Fault(const ApiRequest&)> inject_;
  std::map<std::string, int> requests_;
  std::unique_ptr<ApiServer> client_;
  std::unique_ptr<Scheduler> scheduler_;
};

// Returns the object with the creation time that an API server would give it.
Builder CreatedNow(Builder object, World& world);

}  // namespace muster::test
