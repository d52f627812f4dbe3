#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>

#include "framework/model/symbol.h"

namespace muster {

// Numbered things in one line for each namespace: the highest priority first, then the lowest number.
class NamespaceLines {
 public:
  struct Place {
    bool operator<(const Place& other) const {
      return priority != other.priority ? priority > other.priority : number < other.number;
    }

    int32_t priority = 0;
    uint64_t number = 0;
  };

  size_t size() const { return places_.size(); }

  // Does nothing if the number is in a line.
  void Add(const Symbol& ns, Place place) {
    if (places_.try_emplace(place.number, ns, place).second) lines_[ns].insert(place);
  }

  // False if the number is in no line.
  bool Remove(uint64_t number) {
    const auto entry = places_.extract(number);
    if (!entry) return false;
    const auto line = lines_.find(entry.mapped().first);
    line->second.erase(entry.mapped().second);
    if (line->second.empty()) lines_.erase(line);
    return true;
  }

  std::optional<Place> First(const Symbol& ns) const {
    const auto line = lines_.find(ns);
    return line == lines_.end() ? std::nullopt : std::optional(*line->second.begin());
  }

  // Whether some line has a higher priority than all in the line of its namespace in `other`.
  bool AnyOutranks(const NamespaceLines& other) const {
    return std::ranges::any_of(lines_, [&](const auto& line) {
      const std::optional<Place> rival = other.First(line.first);
      return !rival || rival->priority < line.second.begin()->priority;
    });
  }

 private:
  absl::flat_hash_map<Symbol, absl::btree_set<Place>> lines_;
  absl::flat_hash_map<uint64_t, std::pair<Symbol, Place>> places_;
};

}  // namespace muster
