#pragma once

#include <map>
#include <string>
#include <vector>

#include <absl/container/flat_hash_set.h>

#include "base/event_loop.h"
#include "framework/plugin/verdict.h"
#include "plugins/dra/inventory.h"

namespace muster::dra {

// Which devices of a shelf an ask could have if all were idle.
struct Matches {
  Mask selected = 0;  // They pass the selectors and have the capacity.
  Mask usable = 0;    // Of those, the supported ones whose taints are tolerated.
  Mask erring = 0;    // A selector fails on them.
};

// What one look at all devices says of a claim's requests.
struct Survey {
  // A rejection says why no node can serve them.
  Verdict verdict;
  // They may get a device that matters to other nodes too.
  bool wide = false;
  // Where a selector fails on some device.
  std::vector<const Shelf*> erring;
};

// Runs selectors, at most once for an expression and a distinct device while its bounded caches last.
class Matcher {
 public:
  Matcher(const Inventory& inventory, const EventLoop& loop) : inventory_(inventory), loop_(loop) {}

  // Null removes it.
  void SetClass(const Symbol& name, ClassPtr device_class);
  void SetRule(const std::string& name, std::shared_ptr<const TaintRule> rule);
  void InventoryChanged() { surveys_.clear(); }

  // Null if there is none.
  ClassPtr FindClass(const Symbol& name) const;
  const absl::flat_hash_map<Symbol, ClassPtr>& classes() const { return classes_; }

  // Comes before any other use of `requests`, and must have passed. Requests whose selectors take longer than
  // `time_limit`, unless that is zero, are refused from then on. Valid until the next call.
  const Survey& SurveyOf(const Requests& requests, Duration time_limit) const;
  Matches MatchesOf(const Ask& ask, const Shelf& shelf) const;
  // For one of Matches::erring.
  std::string ErrorOn(const Ask& ask, const Device& device) const;

 private:
  enum class Result : uint8_t { kFalse, kTrue, kError };

  Verdict Check(const Requests& requests) const;
  Verdict Check(const Ask& ask) const;
  void Look(const Requests& requests, const Shelf& shelf, Survey& survey) const;
  Result Run(const Expression& expression, const Traits& traits) const;
  Result RunAll(const Selectors& selectors, const Traits& traits) const;
  // The class's selectors, if there is one, and then `selectors`.
  Result Select(const Symbol& class_name, const Selectors& selectors, const Traits& traits) const;
  bool Tolerates(const Ask& ask, const Device& device) const;
  void Invalidate();

  const Inventory& inventory_;
  const EventLoop& loop_;
  absl::flat_hash_map<Symbol, ClassPtr> classes_;
  std::map<std::string, std::shared_ptr<const TaintRule>> rules_;
  // All by serials.
  mutable absl::flat_hash_map<std::pair<uint64_t, uint64_t>, Result> results_;
  mutable absl::flat_hash_map<std::pair<uint64_t, uint64_t>, Matches> matches_;
  mutable absl::flat_hash_map<uint64_t, Survey> surveys_;
  mutable absl::flat_hash_set<uint64_t> too_slow_;
};

// "uses X, which Muster does not support".
std::string Unsupported(std::string_view defect);

}  // namespace muster::dra
