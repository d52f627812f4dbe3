#pragma once

#include "framework/plugin/cycle_points.h"

// For a built-in scorer that tells more nodes apart than a score has points. This header is not installed.
namespace muster {

inline constexpr uint32_t kRankBits = 36;

// A ScorePlugin that also gives a bonus to the feasible nodes of the lowest rank. Unlike normalising a score
// with as many values, that costs a look-alike pod no pass over them. A profile's first one counts.
class RankPlugin : public virtual Plugin {
 public:
  // Returns the bonus, to which the plugin's weight applies; 0 if the nodes are not ranked for this pod.
  // Otherwise it adds to `key` all that Rank reads, besides a node and its pods.
  virtual int64_t SignRank(const PodContext& context, ShapeKey& key) const = 0;
  // Sets a rank of up to kRankBits bits for each of `nodes`.
  virtual void Rank(const PodContext& context, const NodeSet& nodes, NodeColumn<int64_t>& ranks) const = 0;
};

// A ScorePlugin that says how its score stands to the bonus, for a pod that it does not skip.
class RankRivalPlugin : public virtual Plugin {
 public:
  enum class Wish : uint8_t {
    kNone,
    kDefault,  // Nobody has asked for this score, so the bonus grows to outweigh it.
    kAsked,    // It must outweigh the bonus, which therefore does not grow.
  };
  virtual Wish WishFor(const Pod& pod) const = 0;
};

}  // namespace muster
