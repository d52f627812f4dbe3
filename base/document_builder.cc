#include "base/document_builder.h"

#include <algorithm>
#include <iterator>
#include <memory>
#include <utility>

#include "base/text.h"

namespace muster::document {

void TreeBuilder::AddScalar(Value value, Anchor anchor) {
  // Long text counts as several values, or aliases could multiply it without bound.
  const size_t size = 1 + (value.text.size() / 16);
  if (CountWithinLimits(size, 0, value.line)) Finish({.value = std::move(value), .size = size}, anchor);
}

void TreeBuilder::AddAlias(Anchor anchor, int line) {
  const auto found = anchors_.find(anchor);
  if (found == anchors_.end()) {
    Fail(line, "an alias refers to a value that contains it");
    return;
  }
  const Subtree& target = found->second;
  if (WantsKey() && target.value.type != Value::Type::kString) {
    Fail(line, "expected a key, found an alias of something other than a string");
  }
  if (!CountWithinLimits(target.size, target.height, line)) return;
  Subtree copy = target;
  if (WantsKey()) copy.value.line = line;
  Finish(std::move(copy), 0);
}

void TreeBuilder::Open(Value::Type type, int line, Anchor anchor) {
  if (WantsKey()) Fail(line, "expected a key, found a list or a map; is this an unfilled {{ template }}?");
  if (!CountWithinLimits(1, 1, line)) return;
  open_.push_back({.value = {.type = type, .line = line},
                   .anchor = anchor,
                   .is_outer = anchor == 0 && IsOuter(type),
                   .count_before = counts_.all - 1});
}

void TreeBuilder::Close() {
  if (problem_) return;
  OpenValue done = std::move(open_.back());
  open_.pop_back();
  // A map's own keys win over merged ones, and earlier merged maps over later ones.
  for (Value& source : done.merged) {
    if (source.type != Value::Type::kMap) Fail(source.line, "the merge key << takes a map or a list of maps");
    for (Value& member : source.children) {
      if (done.indices.try_emplace(member.key).second) done.value.children.push_back(std::move(member));
    }
  }
  const size_t size = counts_.all - done.count_before;
  const bool packs = done.is_outer && done.value.type == Value::Type::kMap && !done.holds_packed;
  if (packs) counts_.packed += size - 1;
  if (!open_.empty() && (packs || done.holds_packed)) open_.back().holds_packed = true;
  Finish({.value = packs ? Pack(done.value) : std::move(done.value), .size = size, .height = done.height},
         done.anchor);
}

ValuePtr TreeBuilder::TakeRoot() {
  anchors_.clear();
  anchored_values_ = 0;
  return std::exchange(root_, nullptr);
}

bool TreeBuilder::WantsKey() const {
  return !open_.empty() && open_.back().value.type == Value::Type::kMap && !open_.back().key;
}

bool TreeBuilder::IsOuter(Value::Type type) const {
  if (open_.empty()) return rules_.manifests;
  const OpenValue& parent = open_.back();
  return parent.is_outer && (parent.value.type == Value::Type::kList ||
                             (type == Value::Type::kList && parent.key && parent.key->text == "items"));
}

bool TreeBuilder::CountWithinLimits(size_t size, size_t height, int line) {
  counts_.all += size;
  if (counts_.all > rules_.max_values)
    Fail(line, Cat("more than ", rules_.max_values, " values, counting what aliases repeat"));
  if (counts_.all - counts_.packed > rules_.max_unpacked_values)
    Fail(line, Cat("more than ", rules_.max_unpacked_values, " values in one object, or that many objects"));
  if (open_.size() + height > kMaxDepth) Fail(line, Cat("nested more than ", kMaxDepth, " levels deep"));
  return !problem_;
}

void TreeBuilder::Finish(Subtree subtree, Anchor anchor) {
  Value& value = subtree.value;
  if (anchor != 0) {
    anchors_[anchor] = subtree;
    anchored_values_ += subtree.size;
    if (anchored_values_ > rules_.max_unpacked_values) {
      Fail(value.line, Cat("more than ", rules_.max_unpacked_values,
                           " values under anchors, counting what aliases repeat"));
    }
  }
  if (open_.empty()) {
    root_ = std::make_shared<const Value>(std::move(value));
    return;
  }
  OpenValue& parent = open_.back();
  parent.height = std::max(parent.height, subtree.height + 1);
  if (WantsKey()) {
    parent.key = std::move(value);
  } else if (std::optional<Value> key = std::exchange(parent.key, std::nullopt)) {
    value.key = key->type == Value::Type::kNull ? "null" : std::move(key->text);
    value.key_line = key->line;
    AddMember(parent, std::move(value));
  } else {
    parent.value.children.push_back(std::move(value));
  }
}

void TreeBuilder::AddMember(OpenValue& map, Value member) {
  std::vector<Value>& members = map.value.children;
  if (member.key == "<<" && member.type == Value::Type::kList) {
    std::ranges::move(member.children, std::back_inserter(map.merged));
  } else if (member.key == "<<") {
    map.merged.push_back(std::move(member));
  } else if (const auto [first, is_new] = map.indices.try_emplace(member.key, members.size()); is_new) {
    members.push_back(std::move(member));
  } else if (const Value& earlier = members[first->second];
             rules_.last_key_wins && (rules_.must_stay == nullptr || !rules_.must_stay(earlier) ||
                                      ToJson(earlier) == ToJson(member))) {
    members[first->second] = std::move(member);
  } else {
    Fail(member.key_line, Cat("duplicate key ", Quoted(member.key), ", first on line ", earlier.key_line,
                              map.is_outer ? "; is a line with --- missing between two objects?" : ""));
  }
}

void TreeBuilder::Fail(int line, std::string text) {
  if (!problem_) problem_ = ParseProblem{.line = line, .text = std::move(text)};
}

}  // namespace muster::document
