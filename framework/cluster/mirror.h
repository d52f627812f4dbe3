#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "proto/api_server.h"

namespace muster {

// "namespace/name", or the name alone for a cluster-wide object.
std::string ObjectKey(std::string_view ns, std::string_view name);
std::string ObjectKey(const google::protobuf::Message& object);

// Caches the objects of one watch as model values, like an informer's store, and reports plain changes. `T`
// must have a `uid`: a new object under an old name is reported as a deletion and then an addition.
template <typename T>
class Mirror {
 public:
  using Ptr = std::shared_ptr<const T>;
  // `before` is null for a new object and `after` for a deleted one. Find() already gives `after`.
  using OnChange = std::function<void(const Ptr& before, const Ptr& after)>;

  template <typename Wire>
  Mirror(T (*convert)(const Wire&), OnChange on_change)
      : convert_([convert](const google::protobuf::Message& object) {
          return std::make_shared<const T>(convert(dynamic_cast<const Wire&>(object)));
        }),
        on_change_(std::move(on_change)) {}

  void Apply(const WatchEvent& event) {
    switch (event.type) {
      case WatchEvent::Type::kListStart:
        ++listing_;
        break;
      case WatchEvent::Type::kListEnd:
        unavailable_.clear();
        Sweep();
        break;
      case WatchEvent::Type::kUpsert:
        Upsert(ObjectKey(*event.object), convert_(*event.object), listing_);
        break;
      case WatchEvent::Type::kDelete:
        Erase(ObjectKey(*event.object));
        break;
      case WatchEvent::Type::kUnavailable:
        unavailable_ = event.message.empty() ? "it cannot be read" : event.message;
        ++listing_;
        Sweep();
        break;
    }
  }

  // Adds or replaces an object that no watch shows, and that so outlasts a relist. Null removes it.
  void SetLocal(const std::string& key, const Ptr& object) {
    object ? Upsert(key, object, kLocal) : Erase(key);
  }

  // Returns null if there is no object with this ObjectKey.
  Ptr Find(const std::string& key) const {
    const auto found = entries_.find(key);
    return found == entries_.end() ? nullptr : found->second.value;
  }
  // Visits every object, in no particular order.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (const auto& [key, entry] : entries_) visit(entry.value);
  }
  // Why the type cannot be read; empty if it can.
  const std::string& unavailable() const { return unavailable_; }

 private:
  static constexpr uint32_t kLocal = UINT32_MAX;

  struct Entry {
    Ptr value;
    uint32_t listing = 0;
  };

  void Upsert(const std::string& key, const Ptr& after, uint32_t listing) {
    Entry* entry = &entries_[key];
    if (entry->value && entry->value->uid != after->uid) {
      Erase(key);
      entry = &entries_[key];
    }
    entry->listing = listing;
    on_change_(std::exchange(entry->value, after), after);
  }

  void Erase(const std::string& key) {
    if (const auto entry = entries_.extract(key)) on_change_(entry.mapped().value, nullptr);
  }

  void Sweep() {
    std::vector<std::string> gone;
    for (const auto& [key, entry] : entries_) {
      if (entry.listing != listing_ && entry.listing != kLocal) gone.push_back(key);
    }
    std::ranges::sort(gone);
    for (const std::string& key : gone) Erase(key);
  }

  std::function<Ptr(const google::protobuf::Message&)> convert_;
  OnChange on_change_;
  absl::flat_hash_map<std::string, Entry> entries_;
  uint32_t listing_ = 0;
  std::string unavailable_;
};

}  // namespace muster
