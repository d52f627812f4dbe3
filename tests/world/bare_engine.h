#pragma once

#include <memory>
#include <string>
#include <vector>

#include "framework/cycle/profile.h"
#include "framework/plugin/host.h"
#include "tests/world/world.h"

namespace muster::test {

// Its UID is its name.
PodPtr ToPod(const Builder& pod);

// A profile's plugins on a cluster that the test changes directly, with no queue and no commits.
class BareEngine final : private PluginHost {
 public:
  explicit BareEngine(const std::string& profile_yaml = "", const std::vector<PluginInfo>& extra = {});

  void Put(const Builder& node);
  // One plugin's normalised, unweighted score of each feasible node, by name; empty if it skips the pod.
  std::map<std::string, int64_t> FinalScores(const std::string& plugin, const Builder& pod);
  const Profile& profile() const { return *profile_; }
  ClusterState& cluster() { return cluster_; }
  const ClusterState& cluster() const override { return cluster_; }
  HoldLedger& holds() override { return holds_; }
  sim::VirtualLoop& virtual_loop() { return loop_; }

 private:
  EventLoop& loop() override { return loop_; }
  ApiServer& api() override { return *client_; }
  StatusWriter& status_writer() override { return status_; }
  void Watch(const WatchSpec& /*spec*/, WatchListener /*listener*/) override {}
  void Requeue(const std::function<bool(const Pod&)>& /*helps*/) override {}
  void RequeueUnit(const std::string& /*key*/) override {}

  sim::VirtualLoop loop_;
  sim::FakeApiServer server_{loop_};
  std::unique_ptr<ApiServer> client_ = server_.Connect();
  StatusWriter status_{loop_, *client_};
  ClusterState cluster_;
  HoldLedger holds_{cluster_, loop_, [](const Hold&) {}};
  std::unique_ptr<Profile> profile_;
};

}  // namespace muster::test
