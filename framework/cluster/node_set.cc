#include "framework/cluster/node_set.h"

#include <algorithm>

namespace muster {
namespace {

uint32_t WordIndexOf(NodeId node) { return static_cast<uint32_t>(IndexOf(node) / 64); }
uint64_t BitOf(NodeId node) { return uint64_t{1} << (IndexOf(node) % 64); }

}  // namespace

void NodeBitset::Set(NodeId node, bool value) {
  if (Test(node) == value) return;
  if (WordIndexOf(node) >= words_.size()) words_.resize(WordIndexOf(node) + 1);
  words_[WordIndexOf(node)] ^= BitOf(node);
  count_ = value ? count_ + 1 : count_ - 1;
}

void NodeBitset::Unite(const NodeSet& nodes) {
  for (const auto& [index, bits] : nodes.words_) {
    if (index >= words_.size()) words_.resize(index + 1);
    count_ += std::popcount(bits & ~words_[index]);
    words_[index] |= bits;
  }
}

void NodeBitset::Clear() {
  words_.clear();
  count_ = 0;
}

NodeSet::NodeSet(const NodeBitset& nodes) {
  words_.reserve(nodes.word_count());
  for (uint32_t index = 0; index < nodes.word_count(); ++index) {
    if (nodes.Word(index) != 0) words_.push_back({index, nodes.Word(index)});
  }
}

NodeSet::NodeSet(std::span<const NodeId> nodes) {
  absl::InlinedVector<NodeId, 16> sorted(nodes.begin(), nodes.end());
  std::ranges::sort(sorted);
  for (const NodeId node : sorted) Add(node);
}

size_t NodeSet::Count() const {
  size_t count = 0;
  for (const Word& word : words_) count += std::popcount(word.bits);
  return count;
}

bool NodeSet::Contains(NodeId node) const { return (BitsAt(WordIndexOf(node)) & BitOf(node)) != 0; }

void NodeSet::Add(NodeId node) {
  const uint32_t index = WordIndexOf(node);
  if (words_.empty() || words_.back().index < index) {
    words_.push_back({index, BitOf(node)});
    return;
  }
  auto* word = words_.back().index == index ? &words_.back()
                                            : std::ranges::lower_bound(words_, index, {}, &Word::index);
  if (word->index != index) word = words_.insert(word, {index, 0});
  word->bits |= BitOf(node);
}

void NodeSet::Unite(const NodeSet& other) {
  decltype(words_) merged;
  merged.resize(words_.size() + other.words_.size());
  std::ranges::merge(words_, other.words_, merged.begin(), {}, &Word::index, &Word::index);
  words_.clear();
  for (const Word& word : merged) {
    if (words_.empty() || words_.back().index != word.index) words_.push_back(word);
    words_.back().bits |= word.bits;
  }
}

bool NodeSet::Intersects(const NodeSet& other) const {
  return std::ranges::any_of(words_,
                             [&](const Word& word) { return (word.bits & other.BitsAt(word.index)) != 0; });
}

void NodeSet::Intersect(const NodeSet& other) {
  Mask([&](const Word& word) { return other.BitsAt(word.index); });
}

void NodeSet::Intersect(const NodeBitset& other) {
  Mask([&](const Word& word) { return other.Word(word.index); });
}

void NodeSet::Subtract(const NodeSet& other) {
  if (!other.empty()) Mask([&](const Word& word) { return ~other.BitsAt(word.index); });
}

void NodeSet::Subtract(const NodeBitset& other) {
  Mask([&](const Word& word) { return ~other.Word(word.index); });
}

uint64_t NodeSet::BitsAt(uint32_t index) const {
  // A set with no gaps has each word at its own index.
  if (index < words_.size() && words_[index].index == index) return words_[index].bits;
  const auto* word = std::ranges::lower_bound(words_, index, {}, &Word::index);
  return word != words_.end() && word->index == index ? word->bits : 0;
}

}  // namespace muster
