#pragma once

#include <deque>
#include <string>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include "plugins/gang/dialects/dialect.h"
#include "plugins/gang/owners/run.h"

namespace muster::gang {

// Collects placeholders for the members of a gang that do not exist yet.
class MissingPods {
 public:
  // At most this many are checked and have room held at a time, and fewer if they have very many rules or
  // labels.
  static constexpr int64_t kMaxPods = 10'000;

  explicit MissingPods(const ParsedGang& parsed) : parsed_(parsed) {}

  bool full() const { return std::ssize(pods_) >= kMaxPods || weight_ >= kMaxWeight; }
  size_t size() const { return pods_.size(); }
  // `id` must be unique in the gang, and stay the same while the pod is missing. `member` has no pod yet.
  void Add(const std::string& id, Pod placeholder, Member member);
  // Returns the placeholders from position `first` on that take room.
  std::vector<Pod*> TakingRoom(size_t first);
  // Adds the placeholders to the gang. Unless they `take_room`, they count as if they had succeeded.
  void MoveTo(Gang& gang, bool take_room);

 private:
  // The weight of 10,000 pods with a few dozen labels and one inter-pod rule each; see WeightOfRules.
  static constexpr int64_t kMaxWeight = 1'500'000;

  const ParsedGang& parsed_;
  int64_t weight_ = 0;
  std::deque<std::pair<Pod, Member>> pods_;
};

// Makes the pods that one role lacks, in the order in which its controller would.
class RolePods {
 public:
  // The pods get the marks of their owners in `owners`.
  RolePods(const Role& role, const Gang& gang, const OwnerIndex& owners);

  // Returns the next pod, and sets `index` to its number.
  Pod Next(int64_t& index);

 private:
  const Role& role_;
  Pod model_;
  absl::flat_hash_set<int64_t> taken_;
  // Pods without a number, such as those of a non-indexed Job, count as having the lowest free ones.
  int64_t unnumbered_ = 0;
  int64_t next_;
};

}  // namespace muster::gang
