#pragma once

#include <string>
#include <vector>

#include "framework/plugin/profile.h"
#include "framework/plugin/question_points.h"
#include "proto/scheduler.pb.h"

namespace muster::explain {

// Returns the profile's plugins that implement one of the points in question_points.h, in their order.
template <typename Point>
std::vector<Point*> PluginsAt(const Profile& profile) {
  std::vector<Point*> found;
  for (const Profile::Instance& instance : profile.plugins) {
    if (auto* plugin = dynamic_cast<Point*>(instance.plugin.get())) found.push_back(plugin);
  }
  return found;
}

const Symbol& HostnameLabel();

// Returns how many values the nodes have for a label.
size_t CountDomains(const ClusterState& cluster, const Symbol& key);

// Returns how Kubernetes has marked a node that is down, as LostMember.node_state; empty if it is up.
std::string_view OutageOf(const Node& node);

// Says where nodes are in the network.
class NodeLocator {
 public:
  explicit NodeLocator(const Profile& profile) : networks_(PluginsAt<NetworkPlugin>(profile)) {}

  // Notes the topology keys that the group asks for. They locate the nodes that are in no hierarchy.
  void Learn(const Group& group);
  const std::vector<Symbol>& asked_for() const { return asked_for_; }

  // Returns the label key that a request means; empty if it names a tier by number.
  Symbol LabelOf(const Closeness& request) const;
  // Returns the label keys of the node's levels in the profile's hierarchy, the widest first.
  std::vector<Symbol> LevelsOf(const Node& node) const;
  // Returns the node's domain at each level, the widest first.
  std::vector<std::string> PathOf(const Node& node) const;

 private:
  std::vector<NetworkPlugin*> networks_;
  std::vector<Symbol> asked_for_;
};

// Adds, by rank, the members that `plan` places, and with `placed_too` those that have a node already.
void ListSeats(const ClusterState& cluster, const Profile& profile, const Gang& gang, const Plan& plan,
               bool placed_too, google::protobuf::RepeatedPtrField<v1::Seat>& seats);

}  // namespace muster::explain
