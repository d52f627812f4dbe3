#include "base/document_builder.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/document_packing.h"
#include "base/text.h"

namespace muster::document {

void TreeBuilder::AddScalar(Value value, const std::string& spelling, Anchor anchor) {
  // Long text counts as several values, or aliases could multiply it without bound.
  const size_t size = 1 + (spelling.size() / 16);
  const int line = value.line;
  if (!Admit(size, 0, line)) return;
  const Subtree scalar{.value = std::make_shared<const Value>(std::move(value)), .size = size};
  if (!WantsKey()) {
    Attach(scalar);
  } else {
    AddKey(spelling, line);
  }
  Remember(scalar, anchor);
}

void TreeBuilder::AddAlias(Anchor anchor, int line) {
  const auto found = anchors_.find(anchor);
  if (found == anchors_.end()) {
    Fail(line, "an alias refers to a value that contains it");
    return;
  }
  const Subtree target = found->second;
  if (!Admit(target.size, target.height, line)) return;
  if (!WantsKey()) {
    Attach(target);
  } else if (target.value->type == Value::Type::kString) {
    AddKey(target.value->text, line);
  } else {
    Fail(line, "expected a key, found an alias of something other than a string");
  }
}

void TreeBuilder::Open(Value::Type type, int line, Anchor anchor) {
  if (WantsKey()) Fail(line, "expected a key, found a list or a map; is this an unfilled {{ template }}?");
  if (!Admit(1, 1, line)) return;
  open_.push_back({.value = {.type = type, .line = line},
                   .anchor = anchor,
                   .is_outer = anchor == 0 && IsOuter(type),
                   .count_before = counts_.all - 1});
}

void TreeBuilder::Close() {
  if (problem_) return;
  OpenValue done = std::move(open_.back());
  open_.pop_back();
  std::erase_if(done.value.members, [](const Member& member) { return member.value == nullptr; });
  // A map's own keys win over merged ones, and earlier merged maps over later ones.
  for (const ValuePtr& source : done.merged) {
    if (source->type != Value::Type::kMap)
      Fail(source->line, "the merge key << takes a map or a list of maps");
    for (const Member& member : source->members) {
      if (done.keys.try_emplace(member.key).second) done.value.members.push_back(member);
    }
  }
  const size_t size = counts_.all - done.count_before;
  const bool packs = done.is_outer && done.value.type == Value::Type::kMap && !done.holds_packed;
  if (packs) counts_.packed += size - 1;
  if (!open_.empty() && (packs || done.holds_packed)) open_.back().holds_packed = true;
  const Subtree subtree{
      .value = packs ? Pack(done.value) : std::make_shared<const Value>(std::move(done.value)),
      .size = size,
      .height = done.height};
  Remember(subtree, done.anchor);
  Attach(subtree);
}

ValuePtr TreeBuilder::TakeRoot() {
  anchors_.clear();
  anchored_values_ = 0;
  return std::exchange(root_, nullptr);
}

bool TreeBuilder::WantsKey() const {
  return !open_.empty() && open_.back().value.type == Value::Type::kMap && !open_.back().awaiting_value;
}

bool TreeBuilder::IsOuter(Value::Type type) const {
  if (open_.empty()) return rules_.manifests;
  const OpenValue& parent = open_.back();
  return parent.is_outer &&
         (parent.value.type == Value::Type::kList ||
          (type == Value::Type::kList && parent.awaiting_value && parent.awaiting_value->key == "items"));
}

void TreeBuilder::Remember(const Subtree& subtree, Anchor anchor) {
  if (anchor == 0) return;
  anchors_[anchor] = subtree;
  anchored_values_ += subtree.size;
  if (anchored_values_ > rules_.max_unpacked_values)
    Fail(subtree.value->line, Cat("more than ", rules_.max_unpacked_values,
                                  " values under anchors, counting what aliases repeat"));
}

void TreeBuilder::AddKey(const std::string& key, int line) {
  OpenValue& map = open_.back();
  const KeyPlace place{.line = line, .index = map.value.members.size()};
  const auto [first, is_new] = map.keys.try_emplace(key, place);
  if (!is_new && key != "<<") {
    if (!rules_.manifests)
      Fail(line, Cat("duplicate key ", Quoted(key), ", first on line ", first->second.line));
    // Close() removes it.
    map.value.members[std::exchange(first->second, place).index].value = nullptr;
  }
  map.awaiting_value = Member{.key = key, .line = line};
}

bool TreeBuilder::Admit(size_t size, size_t height, int line) {
  counts_.all += size;
  if (counts_.all > rules_.max_values)
    Fail(line, Cat("more than ", rules_.max_values, " values, counting what aliases repeat"));
  if (counts_.all - counts_.packed > rules_.max_unpacked_values)
    Fail(line, Cat("more than ", rules_.max_unpacked_values, " values in one object, or that many objects"));
  if (open_.size() + height > kMaxDepth) Fail(line, Cat("nested more than ", kMaxDepth, " levels deep"));
  return !problem_;
}

void TreeBuilder::Attach(const Subtree& subtree) {
  if (open_.empty()) {
    root_ = subtree.value;
    return;
  }
  OpenValue& parent = open_.back();
  parent.height = std::max(parent.height, subtree.height + 1);
  std::optional<Member> member = std::exchange(parent.awaiting_value, std::nullopt);
  if (!member) {
    parent.value.items.push_back(subtree.value);
  } else if (member->key != "<<") {
    member->value = subtree.value;
    parent.value.members.push_back(*std::move(member));
  } else if (subtree.value->type == Value::Type::kList) {
    parent.merged.insert(parent.merged.end(), subtree.value->items.begin(), subtree.value->items.end());
  } else {
    parent.merged.push_back(subtree.value);
  }
}

void TreeBuilder::Fail(int line, std::string text) {
  if (!problem_) problem_ = ParseProblem{.line = line, .text = std::move(text)};
}

}  // namespace muster::document
