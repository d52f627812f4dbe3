#include "base/document_builder.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/text.h"

namespace muster::document {

void TreeBuilder::AddScalar(Value value, const std::string& spelling, Anchor anchor) {
  // Long text counts as several values, or aliases could multiply it without bound.
  const size_t size = 1 + (spelling.size() / 64);
  const int line = value.line;
  if (!Admit(size, 0, line)) return;
  const Subtree scalar{.value = std::make_shared<const Value>(std::move(value)), .size = size};
  if (!WantsKey()) {
    Attach(scalar, anchor);
    return;
  }
  if (anchor != 0) anchors_[anchor] = scalar;
  AddKey(spelling, line);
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
    Attach(target, 0);
  } else if (target.value->type == Value::Type::kString) {
    AddKey(target.value->text, line);
  } else {
    Fail(line, "expected a key, found an alias of something other than a string");
  }
}

void TreeBuilder::Open(Value::Type type, int line, Anchor anchor) {
  if (WantsKey()) Fail(line, "expected a key, found a list or a map; is this an unfilled {{ template }}?");
  if (!Admit(1, 1, line)) return;
  open_.push_back({.value = {.type = type, .line = line}, .anchor = anchor, .count_before = count_ - 1});
}

void TreeBuilder::Close() {
  if (problem_) return;
  OpenValue done = std::move(open_.back());
  open_.pop_back();
  // A map's own keys win over merged ones, and earlier merged maps over later ones.
  for (const ValuePtr& source : done.merged) {
    if (source->type != Value::Type::kMap)
      Fail(source->line, "the merge key << takes a map or a list of maps");
    for (const Member& member : source->members) {
      if (done.key_lines.try_emplace(member.key, member.line).second) done.value.members.push_back(member);
    }
  }
  Attach({.value = std::make_shared<const Value>(std::move(done.value)),
          .size = count_ - done.count_before,
          .height = done.height},
         done.anchor);
}

ValuePtr TreeBuilder::TakeRoot() {
  anchors_.clear();
  return std::exchange(root_, nullptr);
}

bool TreeBuilder::WantsKey() const {
  return !open_.empty() && open_.back().value.type == Value::Type::kMap && !open_.back().awaiting_value;
}

void TreeBuilder::AddKey(const std::string& key, int line) {
  OpenValue& map = open_.back();
  const auto [first, is_new] = map.key_lines.try_emplace(key, line);
  if (!is_new && key != "<<") {
    if (!rules_.manifests) Fail(line, Cat("duplicate key ", Quoted(key), ", first on line ", first->second));
    std::erase_if(map.value.members, [&](const Member& member) { return member.key == key; });
  }
  map.awaiting_value = Member{.key = key, .line = line};
}

bool TreeBuilder::Admit(size_t size, size_t height, int line) {
  count_ += size;
  if (count_ > rules_.max_values)
    Fail(line, Cat("more than ", rules_.max_values, " values, counting what aliases repeat"));
  if (open_.size() + height > kMaxDepth) Fail(line, Cat("nested more than ", kMaxDepth, " levels deep"));
  return !problem_;
}

void TreeBuilder::Attach(const Subtree& subtree, Anchor anchor) {
  if (anchor != 0) anchors_[anchor] = subtree;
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
