#pragma once

#include <algorithm>

#include <absl/container/flat_hash_set.h>

#include "framework/model/labels.h"

namespace muster {

// The keys of the node labels that something has read, so that it can ignore changes to all others.
class ReadLabels {
 public:
  void Add(const Symbol& key) {
    if (keys_.size() < kMaxKeys) keys_.insert(key);
  }

  bool DifferIn(const Labels& before, const Labels& after) const {
    const auto has_more = [&](const Labels& labels, const Labels& other) {
      return std::ranges::any_of(labels, [&](const Labels::Entry& label) {
        const Symbol* value = other.Find(label.key);
        return (value == nullptr || *value != label.value) &&
               (keys_.size() == kMaxKeys || keys_.contains(label.key));
      });
    };
    return has_more(before, after) || has_more(after, before);
  }

 private:
  // Pods choose the keys, so there is a limit, at which every label counts as read.
  static constexpr size_t kMaxKeys = 1024;

  absl::flat_hash_set<Symbol> keys_;
};

}  // namespace muster
