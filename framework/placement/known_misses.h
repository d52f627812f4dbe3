#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "framework/placement/rejections.h"
#include "framework/placement/unit_shape.h"

namespace muster {

// Whose holds keep a unit waiting that would fit without them.
struct HoldBlame {
  std::string SayTo(const Unit& unit) const;

  // Both are empty if the hold is on none of the nodes that the unit would take.
  Symbol ns;
  std::string title;
};

// Returns what a unit's message says after its nodes' reasons. There is a verdict for each PostFilter plugin
// that ran.
std::string AddendumOf(const Unit& unit, const std::optional<HoldBlame>& blame,
                       std::span<const Verdict> verdicts);

// Returns the plugins whose hints may end a wait: those that reject nodes, offer placements, or did not skip
// the unit at PostFilter.
std::vector<size_t> AwaitedPluginsOf(const Profile& profile, std::vector<size_t> rejecting,
                                     std::span<const Verdict> verdicts);

// The last decision for each shape of unit that found no room and made none. Until the cluster changes, it
// also stands for the units of that shape behind it in the queue.
class KnownMisses {
 public:
  struct Miss {
    Unit unit;
    Wording wording;
    std::optional<HoldBlame> blame;
    std::vector<Verdict> verdicts;  // One for each PostFilter plugin.
    std::vector<size_t> rejecting_first_member;
    std::vector<size_t> rejecting_any_member;
  };

  KnownMisses(const ClusterState& cluster, const HoldLedger& holds) : cluster_(cluster), holds_(holds) {}

  // Call these two outside of any trial.
  void Add(const Profile& profile, Miss miss);
  std::optional<Decision> Repeat(const Unit& unit, const Profile& profile);
  // Call this when something has changed that the cluster's version does not cover.
  void Forget();

 private:
  const ClusterState& cluster_;
  const HoldLedger& holds_;
  uint64_t version_ = 0;
  absl::flat_hash_map<std::string, Miss> by_shape_;
};

}  // namespace muster
