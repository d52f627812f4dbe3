#pragma once

#include <map>
#include <string>
#include <vector>

#include "proto/pod.pb.h"
#include "sim/fake_api_server.h"
#include "sim/virtual_loop.h"
#include "tests/simulation/facts.h"

namespace muster::test {

// All of a cluster but our scheduler: the API server, the jobs' controllers, kubelets, the garbage collectors
// of pods and claims, and another scheduler.
class Controllers {
 public:
  Controllers(const Scenario& scenario, Dice& dice);
  Controllers(const Controllers&) = delete;
  Controllers& operator=(const Controllers&) = delete;
  ~Controllers() { loop_.DropTasks(); }

  void OnSecond(int second);
  // Has `truth` and every watch catch up with the store.
  void Settle() { loop_.RunUntilIdle(); }

  void CreatePod(int job, int index);
  // Faults. The node returns, and a new pod of the same name comes at once.
  void LoseNode();
  void ReplacePod();

  bool all_finished() const;
  std::string Unfinished() const;
  const Facts& truth() const { return truth_; }
  sim::FakeApiServer& server() { return server_; }

 private:
  void Put(const sim::Builder& object);
  void LogChange(const WatchEvent& event) const;
  void RunJob(int job);
  void Advance(const std::string& name, const PodFacts& pod);
  void BindElsewhere(const std::string& name, const Job& job);
  void CollectGarbage();
  void Edit(const std::string& name, const std::function<void(k8s::Pod&)>& edit);

  const Scenario& scenario_;
  Dice& dice_;
  sim::VirtualLoop loop_;
  sim::FakeApiServer server_{loop_};
  std::unique_ptr<ApiServer> client_ = server_.Connect();
  Facts truth_;
  int second_ = 0;
  std::vector<int> seconds_run_;
  // By machine.
  std::map<int, int> returns_at_;
  int claims_made_ = 0;
};

}  // namespace muster::test
