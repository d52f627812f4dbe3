#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "base/vectorised.h"

namespace muster {

// A dense index into the cluster's columns. It is reused once its node and that node's pods are gone.
enum class NodeId : uint32_t {};

constexpr size_t IndexOf(NodeId node) { return static_cast<size_t>(node); }

// A subset of the 64 nodes from `first` on, which is a multiple of 64.
struct NodeBlock {
  NodeId first{};
  uint64_t bits = 0;
};

// One value for each NodeId.
template <typename T>
class NodeColumn {
 public:
  // These skip the library's bounds check, which would keep passes from being vectorised.
  T& operator[](NodeId node) { return *(values_.data() + IndexOf(node)); }
  const T& operator[](NodeId node) const { return *(values_.data() + IndexOf(node)); }
  // Returns the values of 64 nodes. The cluster's slots always come in whole blocks.
  std::span<T, kLanes> BlockAt(NodeId first) { return std::span<T, kLanes>(&(*this)[first], kLanes); }
  std::span<const T, kLanes> BlockAt(NodeId first) const {
    return std::span<const T, kLanes>(&(*this)[first], kLanes);
  }
  size_t size() const { return values_.size(); }
  // Never shrinks.
  void Grow(size_t slots, const T& fill = T()) {
    if (slots > values_.size()) values_.resize(slots, fill);
  }
  void Clear() { values_.clear(); }

 private:
  std::vector<T> values_;
};

class NodeSet;

// One bit for each NodeId, for membership tests. Grows as needed.
class NodeBitset {
 public:
  bool Test(NodeId node) const { return ((Word(IndexOf(node) / 64) >> (IndexOf(node) % 64)) & 1U) != 0; }
  void Set(NodeId node, bool value = true);
  void Unite(const NodeSet& nodes);
  void Clear();
  size_t count() const { return count_; }
  uint64_t Word(size_t index) const { return index < words_.size() ? words_[index] : 0; }
  size_t word_count() const { return words_.size(); }

 private:
  std::vector<uint64_t> words_;
  size_t count_ = 0;
};

// A set of nodes, as a bitset that stores only its non-empty words. It is fast both for a pass over the whole
// cluster, in runs of 64 consecutive ids, and for a single changed node. Nodes are visited in the order of
// their ids.
class NodeSet {
 public:
  NodeSet() = default;
  explicit NodeSet(const NodeBitset& nodes);
  // `nodes` may be in any order, and may have repeats.
  explicit NodeSet(std::span<const NodeId> nodes);
  explicit NodeSet(NodeId node) { Add(node); }

  bool empty() const { return words_.empty(); }
  size_t Count() const;
  bool Contains(NodeId node) const;
  bool Intersects(const NodeSet& other) const;
  bool operator==(const NodeSet&) const = default;

  void Clear() { words_.clear(); }
  // Adding is cheapest in ascending order.
  void Add(NodeId node);
  void Unite(const NodeSet& other);
  void Intersect(const NodeSet& other);
  void Intersect(const NodeBitset& other);
  void Subtract(const NodeSet& other);
  void Subtract(const NodeBitset& other);

  template <typename Visit>
  void ForEach(Visit visit) const {
    for (const Word& word : words_) {
      ForEachBit(word.bits, [&](uint32_t bit) { visit(NodeId{(word.index * 64) + bit}); });
    }
  }

  // Calls `visit_block` for each block that has many nodes. The nodes of the other blocks, and of those for
  // which it returns false, go to `visit` one by one.
  template <typename VisitBlock, typename Visit>
  void ForEachBlockOrNode(VisitBlock visit_block, Visit visit) const {
    for (const Word& word : words_) {
      if (word.dense() && visit_block(NodeBlock{word.first(), word.bits})) continue;
      ForEachBit(word.bits, [&](uint32_t bit) { visit(NodeId{(word.index * 64) + bit}); });
    }
  }

  // A predicate may have a member `uint64_t InBlock(NodeId first)`, which answers for 64 nodes at once.
  template <typename Predicate>
  void RemoveIf(Predicate remove) {
    Mask([&](const Word& word) { return ~BitsWhere(word, remove); });
  }

  template <typename Predicate>
  NodeSet Where(Predicate keep) const {
    NodeSet kept = *this;
    kept.Mask([&](const Word& word) { return BitsWhere(word, keep); });
    return kept;
  }

 private:
  friend class NodeBitset;

  struct Word {
    bool operator==(const Word&) const = default;
    NodeId first() const { return NodeId{index * 64}; }
    // Whether one pass over all 64 lanes is faster than a visit to each node.
    bool dense() const { return (bits & (bits - 1)) != 0 && std::popcount(bits) >= 8; }

    uint32_t index = 0;
    uint64_t bits = 0;
  };

  template <typename Visit>
  static void ForEachBit(uint64_t bits, Visit visit) {
    if (bits == ~uint64_t{0}) {
      // A fixed trip count over consecutive ids lets the compiler unroll and vectorise.
      for (uint32_t bit = 0; bit < 64; ++bit) visit(bit);
      return;
    }
    for (; bits != 0; bits &= bits - 1) visit(static_cast<uint32_t>(std::countr_zero(bits)));
  }

  template <typename Predicate>
  static uint64_t BitsWhere(const Word& word, Predicate& holds) {
    if constexpr (requires { holds.InBlock(NodeId{}); }) {
      if (word.dense()) return holds.InBlock(word.first());
    }
    uint64_t bits = 0;
    ForEachBit(word.bits, [&](uint32_t bit) {
      bits |= static_cast<uint64_t>(holds(NodeId{(word.index * 64) + bit})) << bit;
    });
    return bits;
  }

  // ANDs each word with `mask_of(word)` and drops those left empty.
  template <typename MaskOf>
  void Mask(MaskOf mask_of) {
    size_t kept = 0;
    for (const Word word : words_) {
      const uint64_t bits = word.bits & mask_of(word);
      if (bits != 0) words_[kept++] = {word.index, bits};
    }
    words_.resize(kept);
  }

  uint64_t BitsAt(uint32_t index) const;

  absl::InlinedVector<Word, 2> words_;
};

}  // namespace muster
