#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "framework/model/labels.h"
#include "framework/plugin/quota_inputs.h"

// One form for a queue, whether the profile or another scheduler's object defines it.
namespace muster::queues {

inline constexpr int64_t kUnlimited = INT64_MAX;

// The node pools that a node is in, as one bit for each.
using PoolMask = uint64_t;
inline constexpr size_t kMaxPools = 64;
inline constexpr int kWholeCluster = -1;

// One resource, on the nodes of one pool or on all.
struct Dimension {
  bool operator==(const Dimension&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Dimension& dimension) {
    return Hash::combine(std::move(hash), dimension.resource, dimension.pool);
  }

  bool AppliesTo(PoolMask pools) const {
    return pool == kWholeCluster || (pools >> static_cast<unsigned>(pool) & 1U) != 0;
  }

  Symbol resource;
  int pool = kWholeCluster;
};

// What a queue is promised of one dimension.
struct Terms {
  bool operator==(const Terms&) const = default;

  Dimension of;
  int64_t guarantee = 0;  // The queue may reclaim up to this, and lends it while idle.
  int64_t floor = 0;      // Reclaim never takes the queue below this. It is at most `guarantee`.
  int64_t withheld = 0;   // Its siblings may not use this much even while it is idle.
  int64_t limit = kUnlimited;
  std::optional<double> weight;  // It replaces the queue's own in the fair share.
};

struct QueueSpec {
  bool operator==(const QueueSpec&) const = default;

  // Returns the terms, which are added if there are none.
  Terms& TermsOf(const Dimension& dimension);
  const Terms* FindTerms(const Dimension& dimension) const;

  QueueDialect dialect = QueueDialect::kMuster;
  Symbol key;     // See KeyOf.
  Symbol parent;  // A key; empty at the top.
  std::string title;
  std::vector<Symbol> namespaces;
  std::vector<Terms> terms;
  double weight = 1;
  // As in Volcano, the weight divides the whole, and not only what is beyond the guarantees.
  bool weight_covers_guarantee = false;
  int32_t priority = 0;  // A higher one gets its surplus before its siblings get any.
  bool reclaimable = true;
  std::optional<Duration> reclaim_min_runtime;
  std::optional<Duration> preempt_min_runtime;
  std::optional<Duration> default_time_limit;
  int64_t created_at = 0;
  bool closed = false;
  std::string problem;  // Why the definition is invalid; empty if it is valid.
};

// Returns the entry of `namespaces` that stands for all those that no queue lists.
const Symbol& AnyNamespace();

// Returns what identifies a queue among all dialects: "team-a" for one of the profile, and else such as
// "volcano/team-a".
Symbol KeyOf(QueueDialect dialect, std::string_view name);
// Returns the name that KeyOf was given.
std::string_view NameIn(const Symbol& key);
// Returns such as `Volcano queue "team-a"`.
std::string TitleOf(QueueDialect dialect, std::string_view name);

struct Pool {
  std::string name;
  Labels selector;
};

enum class ReclaimUpTo : uint8_t { kNothing, kGuarantee, kFairShare };

struct QueueArgs {
  ReclaimUpTo ReclaimOf(QueueDialect dialect) const { return reclaim[static_cast<size_t>(dialect)]; }

  std::vector<QueueSpec> queues;
  std::vector<Pool> pools;
  Duration min_runtime{};
  Duration half_life = std::chrono::hours(24);
  // By dialect. Each default is what that scheduler does as it is shipped.
  std::array<ReclaimUpTo, 4> reclaim{ReclaimUpTo::kGuarantee, ReclaimUpTo::kNothing, ReclaimUpTo::kFairShare,
                                     ReclaimUpTo::kGuarantee};
};

}  // namespace muster::queues
