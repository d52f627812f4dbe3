#include "explain/places.h"

#include <map>

#include <absl/container/flat_hash_set.h>

#include "explain/unit_copy.h"

namespace muster::explain {

const Symbol& HostnameLabel() {
  static const Symbol kLabel("kubernetes.io/hostname");
  return kLabel;
}

size_t CountDomains(const ClusterState& cluster, const Symbol& key) {
  const LabelColumn& column = cluster.label(key);
  absl::flat_hash_set<Symbol> values;
  NodeSet(column.labelled).ForEach([&](NodeId node) { values.insert(column.values[node]); });
  return values.size();
}

std::string_view OutageOf(const Node& node) {
  for (const auto& [key, words] : {std::pair("node.kubernetes.io/out-of-service", "out of service"),
                                   std::pair("node.kubernetes.io/unreachable", "unreachable"),
                                   std::pair("node.kubernetes.io/not-ready", "not ready")}) {
    if (std::ranges::any_of(node.taints, [&](const Taint& taint) { return taint.key.text() == key; }))
      return words;
  }
  return {};
}

void NodeLocator::Learn(const Group& group) {
  constexpr size_t kMaxLevels = 4;
  for (const Closeness::Kind kind : {Closeness::Kind::kRequired, Closeness::Kind::kPreferred}) {
    for (const Closeness& request : group.closeness) {
      const Symbol key = LabelOf(request);
      const bool is_new = !key.empty() && key != HostnameLabel() && std::ranges::count(asked_for_, key) == 0;
      if (request.kind == kind && is_new && asked_for_.size() < kMaxLevels) asked_for_.push_back(key);
    }
  }
  for (const Group& subgroup : group.subgroups) Learn(subgroup);
}

Symbol NodeLocator::LabelOf(const Closeness& request) const {
  return networks_.empty() ? request.key : networks_[0]->LabelOf(request);
}

std::vector<Symbol> NodeLocator::LevelsOf(const Node& node) const {
  for (const NetworkPlugin* network : networks_) {
    if (std::vector<Symbol> levels = network->LevelsOf(node); !levels.empty()) return levels;
  }
  return {};
}

std::vector<std::string> NodeLocator::PathOf(const Node& node) const {
  const std::vector<Symbol> levels = LevelsOf(node);
  std::vector<std::string> path;
  for (const Symbol& key : levels.empty() ? asked_for_ : levels) {
    if (const Symbol* value = node.labels.Find(key)) path.push_back(value->text());
  }
  return path;
}

void ListSeats(const ClusterState& cluster, const Profile& profile, const Gang& gang, const Plan& plan,
               bool placed_too, google::protobuf::RepeatedPtrField<v1::Seat>& seats) {
  absl::flat_hash_map<std::string_view, const Symbol*> planned;
  for (const Assignment& assignment : plan) planned[assignment.pod->uid] = &assignment.node_name;
  std::multimap<uint32_t, std::pair<const Pod*, const Symbol*>> by_rank;
  for (const Member& member : gang.members) {
    if (member.pod->expected) continue;
    if (const auto found = planned.find(member.pod->uid); found != planned.end()) {
      by_rank.emplace(member.rank, std::pair(member.pod.get(), found->second));
    } else if (placed_too && member.state == Member::State::kPlaced) {
      by_rank.emplace(member.rank, std::pair(member.pod.get(), &member.node));
    }
  }
  NodeLocator locator(profile);
  locator.Learn(gang.root);
  for (const auto& [rank, place] : by_rank) {
    v1::Seat& seat = *seats.Add();
    seat.set_pod(place.first->name);
    seat.set_rank(Count32(rank));
    seat.set_node(place.second->text());
    if (const std::optional<NodeId> node = cluster.Find(*place.second)) {
      for (std::string& domain : locator.PathOf(cluster.node(*node))) seat.add_domain(std::move(domain));
    }
  }
}

}  // namespace muster::explain
