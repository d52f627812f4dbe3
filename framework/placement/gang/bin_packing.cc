#include "framework/placement/gang/bin_packing.h"

#include <algorithm>
#include <cmath>

namespace muster::bin_packing {
namespace {

constexpr int kMaxRounds = 24;
constexpr uint64_t kMaxSteps = 500'000;
constexpr size_t kMaxPatterns = 2048;
// A kind of which more is left is worth a little more, which mixes the patterns.
constexpr double kWeightOfLag = 0.3;
// A pattern is used for this share of the bins that it could fill, and then the next is chosen.
constexpr int64_t kBatches = 16;

// Sequential value correction: each bin gets the pattern that is worth the most, and after each round a kind
// is worth what its items took of their bins, waste included.
class Packer {
 public:
  Packer(std::span<const Kind> kinds, std::span<const Bins> bins)
      : kinds_(kinds), bins_(bins), patterns_(bins.size()) {
    for (size_t resource = 0; resource < kinds[0].size.size(); ++resource) {
      double demand = 0;
      double supply = 1;
      for (const Kind& kind : kinds) demand += Real(kind.size[resource]) * Real(kind.count);
      for (const Bins& each : bins) supply += Real(each.free[resource]) * Real(each.count);
      // The scarcest resource counts the most.
      prices_.push_back(std::pow(demand / supply, 2) / supply);
    }
    for (const Kind& kind : kinds) values_.push_back(PriceOf(kind.size));
  }

  Packing Run() {
    int64_t all = 0;
    for (const Kind& kind : kinds_) all += kind.count;
    Packing best;
    for (int round = 0; round < kMaxRounds && best.items < all && steps_ < kMaxSteps; ++round) {
      if (Packing packing = Round(); packing.items > best.items) best = std::move(packing);
    }
    best.steps = steps_;
    return best;
  }

 private:
  static double Real(int64_t number) { return static_cast<double>(number); }

  double PriceOf(const Amounts& amounts) const {
    double price = 1e-12;
    for (size_t resource = 0; resource < amounts.size(); ++resource)
      price += prices_[resource] * Real(amounts[resource]);
    return price;
  }

  int64_t MostOf(size_t kind, const Bins& bins, const Amounts& free) const {
    int64_t most = std::min(bins.most[kind], kinds_[kind].count);
    for (size_t resource = 0; resource < free.size(); ++resource) {
      if (const int64_t size = kinds_[kind].size[resource]; size > 0)
        most = std::min(most, free[resource] / size);
    }
    return most;
  }

  // Lists the ways to fill a bin that has the items of `pattern`, the largest kinds first. The last kind
  // takes what is left.
  void ListPatterns(size_t bins, Amounts& pattern, const Amounts& free) {
    const size_t kind = pattern.size();
    std::vector<Amounts>& patterns = patterns_[bins];
    ++steps_;
    if (kind == kinds_.size()) {
      patterns.push_back(pattern);
      return;
    }
    const int64_t most = MostOf(kind, bins_[bins], free);
    Amounts left(free.size());
    for (int64_t count = most; count >= (kind + 1 == kinds_.size() ? most : 0); --count) {
      for (size_t resource = 0; resource < free.size(); ++resource)
        left[resource] = free[resource] - (count * kinds_[kind].size[resource]);
      pattern.push_back(count);
      ListPatterns(bins, pattern, left);
      pattern.pop_back();
      if (patterns.size() >= kMaxPatterns || steps_ > kMaxSteps) return;
    }
  }

  // Returns no more of a kind than is `left`.
  Amounts BestPattern(size_t bins, const Amounts& left) {
    if (Amounts none; patterns_[bins].empty()) ListPatterns(bins, none, bins_[bins].free);
    std::vector<double> values = values_;
    for (size_t kind = 0; kind < left.size(); ++kind)
      values[kind] *= std::pow(Real(left[kind]) / Real(kinds_[kind].count), kWeightOfLag);
    steps_ += left.size() + patterns_[bins].size();
    Amounts best = *std::ranges::max_element(patterns_[bins], {}, [&](const Amounts& pattern) {
      double value = 0;
      for (size_t kind = 0; kind < left.size(); ++kind)
        value += values[kind] * Real(std::min(pattern[kind], left[kind]));
      return value;
    });
    for (size_t kind = 0; kind < left.size(); ++kind) best[kind] = std::min(best[kind], left[kind]);
    return best;
  }

  Packing Round() {
    Amounts left;
    left.reserve(kinds_.size());
    for (const Kind& kind : kinds_) left.push_back(kind.count);
    std::vector<double> paid(kinds_.size());
    double dearest_bin = 0;
    Packing packing;
    for (size_t bins = 0; bins < bins_.size(); ++bins) {
      const double price = PriceOf(bins_[bins].free);
      dearest_bin = std::max(dearest_bin, price);
      for (int64_t empty = bins_[bins].count; empty > 0;) {
        Filling filling{bins, empty, BestPattern(bins, left)};
        double value = 0;
        for (size_t kind = 0; kind < left.size(); ++kind) {
          value += values_[kind] * Real(filling.items[kind]);
          if (filling.items[kind] > 0)
            filling.count = std::min(filling.count, left[kind] / filling.items[kind]);
        }
        if (value == 0) break;
        filling.count = std::max<int64_t>(filling.count / kBatches, 1);
        for (size_t kind = 0; kind < left.size(); ++kind) {
          const int64_t items = filling.count * filling.items[kind];
          left[kind] -= items;
          packing.items += items;
          paid[kind] += Real(items) * price * values_[kind] / value;
        }
        empty -= filling.count;
        packing.fillings.push_back(std::move(filling));
      }
    }
    // An item that is left over would take a further bin.
    for (size_t kind = 0; kind < left.size(); ++kind)
      values_[kind] = (paid[kind] + (Real(left[kind]) * dearest_bin)) / Real(kinds_[kind].count);
    return packing;
  }

  std::span<const Kind> kinds_;
  std::span<const Bins> bins_;
  std::vector<std::vector<Amounts>> patterns_;  // For each entry of `bins_`, listed on first use.
  std::vector<double> prices_;                  // Of one unit of each resource.
  std::vector<double> values_;                  // Of one item of each kind.
  uint64_t steps_ = 0;
};

}  // namespace

Packing Pack(std::span<const Kind> kinds, std::span<const Bins> bins) { return Packer(kinds, bins).Run(); }

}  // namespace muster::bin_packing
