#pragma once

#include <optional>
#include <span>
#include <string>

#include <absl/container/node_hash_map.h>

#include "framework/victims/evictor.h"
#include "framework/victims/victim_policy.h"

namespace muster::preemption {

// Remembers how each unit's recent preemptions went, and wakes the unit when it should plan again.
class History {
 public:
  explicit History(PluginHost& host) : host_(host), evictor_(host.shared().Get<Evictor>(host)) {}

  // Returns why the preemptor must still wait for earlier victims on its nominated `nodes`: `waiting`, or how
  // an eviction failed. Returns nothing once they have all left or are stuck.
  std::string AwaitVictims(const VictimPolicy& policy, std::span<const NodeId> nodes,
                           std::string_view waiting);
  void NoteEviction(const std::string& key, const std::vector<PodPtr>& victims);
  // Returns whether the unit has replaced stuck victims so often that the next ones would be stuck too.
  bool MustWaitForStuck(const std::string& key) const;

  bool Knows(const std::string& key) const { return records_.contains(key); }

  // Returns true until the unit has sat out a pause. Each pause is longer than the last.
  bool MustPause(const std::string& key);

  // These two keep a unit away from the nodes on which an extender has refused its victims.
  void NoteRefusal(const std::string& key, const Symbol& node) { RecordOf(key).refused_nodes.insert(node); }
  void RemoveRefused(const std::string& key, NodeSet& nodes) const;

 private:
  struct Record {
    int pauses = 0;
    std::optional<TimePoint> paused_until;
    bool found_stuck = false;  // A victim of the last preemption is stuck.
    int stuck_preemptions = 0;
    absl::flat_hash_set<Symbol> refused_nodes;
    Timer wake;
    Timer forget;
  };

  Record& RecordOf(const std::string& key);
  void WakeWhenStuck(const std::string& key, std::vector<PodPtr> victims);

  PluginHost& host_;
  const Evictor& evictor_;
  absl::node_hash_map<std::string, Record> records_;
};

}  // namespace muster::preemption
