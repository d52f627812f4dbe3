#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "framework/config/config.h"
#include "framework/holds/hold_ledger.h"
#include "framework/plugin/host.h"
#include "framework/plugin/pod_feed.h"
#include "framework/plugin/profile.h"
#include "framework/plugin/queue_order.h"
#include "framework/plugin/scheduler_internals.h"
#include "tests/support/world.h"

namespace muster::test {

using Scores = std::map<std::string, int64_t>;

// Its UID is its name.
PodPtr ToPod(const Builder& pod);
// "gang g", with these ready members.
Unit GangUnit(std::vector<PodPtr> pods, int64_t min_count);

// A profile's plugins on a cluster that the test changes directly, with no queue and no commits.
class BareEngine final : private PluginHost, private SchedulerInternals {
 public:
  explicit BareEngine(const std::string& profile_yaml = "", const std::vector<PluginInfo>& extra = {});

  void Put(const Builder& node);
  // Shows a change to the plugins that watch the object's type.
  void Deliver(const Builder& object, WatchEvent::Type change = WatchEvent::Type::kUpsert);
  // Tells the plugins that follow the pod watch of a new pod.
  void Announce(const PodPtr& pod) { shared_.Get<PodFeed>(*this).Tell(nullptr, pod); }
  // One plugin's normalised, unweighted score of each feasible node, by name; empty if it skips the pod.
  Scores FinalScores(const std::string& plugin, const Builder& pod);
  const Profile& profile() const { return *profile_; }
  ClusterState& cluster() { return cluster_; }
  const ClusterState& cluster() const override { return cluster_; }
  HoldLedger& holds() override { return holds_; }
  sim::VirtualLoop& virtual_loop() { return loop_; }

 private:
  const Symbol& scheduler_name() const override { return scheduler_name_; }
  EventLoop& loop() override { return loop_; }
  ApiServer& api() override { return *client_; }
  bool leading() const override { return true; }
  PodPtr FindPod(const Symbol& /*ns*/, const std::string& /*name*/) const override { return nullptr; }
  const Unit* GangOf(const Pod& /*pod*/) override { return nullptr; }
  SchedulerInternals& internals() override { return *this; }
  bool HasNoGangs() const override { return true; }
  const LeaderElectionConfig& election() const override { return election_; }
  const QueueOrder& order() const override { return order_.emplace(*profile_->queue_sort); }
  void RequeueAll() override {}
  void Hint(const std::string& /*key*/) override {}
  void Reconsider(const std::string& /*key*/) override {}
  void ForgetMisses() override {}
  Duration plan_interval() const override { return {}; }
  void Offer(const NodeSet& /*nodes*/) override {}
  void Wake() override {}
  void TryOut(const Unit& /*unit*/, uint64_t /*steps*/,
              absl::FunctionRef<void(WhatIf&)> /*trials*/) override {}
  void RegroupUnitOf(const Pod& /*pod*/) override {}
  void ForEachWithoutRoom(absl::FunctionRef<void(const Unit&, TimePoint)> /*visit*/) const override {}
  const Unit* FindWithoutRoom(const std::string& /*key*/) const override { return nullptr; }
  const Unit* FindWaiting(const std::string& /*key*/) const override { return nullptr; }
  const Profile* ProfileNamed(const Symbol& /*scheduler_name*/) const override { return nullptr; }
  void ShowReservedRoom(const Pod& /*pod*/, const Symbol& /*node*/) override {}
  void SetStandIn(const std::string& /*key*/, const PodPtr& /*pod*/) override {}
  Replanned Replan(std::span<const PodPtr> /*stand_ins*/,
                   const absl::flat_hash_map<std::string, Symbol>& /*seats*/, bool /*may_move*/) override {
    return {};
  }
  void ForEachPod(absl::FunctionRef<void(const PodPtr&)> /*visit*/) const override {}
  void Nominate(const PodPtr& /*pod*/, const Symbol& /*node*/) override {}
  void DecideOnlyWhen(std::function<bool()> /*ready*/) override {}
  void RegroupAll() override {}
  void RequeueGangs() override {}
  void Regroup(const std::string& /*key*/) override {}
  StatusWriter& status_writer() override { return status_; }
  EventRecorder& events() override { return events_; }
  bool Withdraw(const Pod& /*pod*/, const std::string& /*why*/) override { return false; }
  SharedParts& shared() override { return shared_; }
  void Watch(const WatchSpec& spec, WatchListener listener) override {
    listeners_.emplace_back(spec.type, std::move(listener));
  }
  void Requeue(const std::function<bool(const Pod&)>& /*helps*/) override {}
  void RequeueUnit(const std::string& /*key*/) override {}
  void RequeueUsersOf(const Symbol& /*volume*/) override {}
  void TouchNode(NodeId node) override { cluster_.Touch(node); }

  Symbol scheduler_name_{"muster"};
  sim::VirtualLoop loop_;
  sim::FakeApiServer server_{loop_};
  std::unique_ptr<ApiServer> client_ = server_.Connect();
  StatusWriter status_{loop_, *client_};
  EventRecorder events_{loop_, *client_, "host"};
  ClusterState cluster_;
  HoldLedger holds_{cluster_, loop_, [](const Hold&) {}};
  SharedParts shared_{cluster_};
  std::vector<std::pair<const ResourceType*, WatchListener>> listeners_;
  LeaderElectionConfig election_;
  mutable std::optional<QueueOrder> order_;
  std::unique_ptr<Profile> profile_;
};

}  // namespace muster::test
