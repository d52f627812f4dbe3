#include "plugins/queues/fairness/fair_shares.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "plugins/queues/definitions/resource_names.h"

namespace muster::queues {
namespace {

double ShareAt(double level, const Claimant& claimant) {
  return std::clamp(claimant.start + (claimant.weight * level), static_cast<double>(claimant.least),
                    static_cast<double>(claimant.most));
}

// Returns the level at which the claimants take `surplus` beyond their least. They ask for more than that.
double LevelFor(double surplus, std::span<const size_t> ids, std::span<const Claimant> claimants) {
  // Each claimant takes a part between two levels.
  std::vector<std::pair<double, double>> steps;
  steps.reserve(2 * ids.size());
  for (const size_t id : ids) {
    const Claimant& each = claimants[id];
    steps.emplace_back((static_cast<double>(each.least) - each.start) / each.weight, each.weight);
    steps.emplace_back((static_cast<double>(each.most) - each.start) / each.weight, -each.weight);
  }
  std::ranges::sort(steps);
  double level = steps[0].first;
  double slope = 0;
  for (const auto& [next, change] : steps) {
    if (slope > 0 && slope * (next - level) >= surplus) return level + (surplus / slope);
    surplus -= slope * (next - level);
    level = next;
    slope += change;
  }
  return level;
}

void DivideSurplus(int64_t surplus, int64_t unit, std::span<const size_t> ids,
                   std::span<const Claimant> claimants, std::vector<int64_t>& shares) {
  const double level = LevelFor(static_cast<double>(surplus), ids, claimants);
  // Fractions that differ only by the errors of arithmetic are equal.
  constexpr double kResolution = 1e6;
  std::vector<std::pair<int64_t, size_t>> by_fraction;
  by_fraction.reserve(ids.size());
  for (const size_t id : ids) {
    const double exact =
        (ShareAt(level, claimants[id]) - static_cast<double>(shares[id])) / static_cast<double>(unit);
    const double whole = std::floor(exact + (0.5 / kResolution));
    const int64_t part =
        std::min({static_cast<int64_t>(whole) * unit, surplus, claimants[id].most - shares[id]});
    shares[id] += part;
    surplus -= part;
    by_fraction.emplace_back(-std::llround((exact - whole) * kResolution), id);
  }
  std::ranges::sort(by_fraction);
  for (const auto& [fraction, id] : by_fraction) {
    const int64_t part = std::min({unit, surplus, claimants[id].most - shares[id]});
    shares[id] += part;
    surplus -= part;
  }
}

}  // namespace

std::vector<int64_t> Divide(int64_t total, int64_t unit, std::span<const Claimant> claimants) {
  std::vector<int64_t> shares;
  shares.reserve(claimants.size());
  std::map<int32_t, std::vector<size_t>, std::greater<>> by_priority;
  Sum surplus = total;
  for (const Claimant& each : claimants) {
    if (each.most > each.least && each.weight > 0) by_priority[each.priority].push_back(shares.size());
    surplus -= shares.emplace_back(each.least);
  }
  for (const auto& [priority, ids] : by_priority) {
    if (surplus <= 0) break;
    Sum wanted = 0;
    for (const size_t id : ids) wanted += claimants[id].most - claimants[id].least;
    if (wanted > surplus) {
      DivideSurplus(static_cast<int64_t>(surplus), unit, ids, claimants, shares);
    } else {
      for (const size_t id : ids) shares[id] = claimants[id].most;
    }
    surplus -= wanted;
  }
  return shares;
}

FairShares::Share FairShares::Of(const Account& queue, const Dimension& dimension) {
  const auto [known, is_new] = known_.try_emplace(dimension);
  Entries& entries = known->second;
  if (is_new) {
    entries.reserve(tree_.defined().size() + 1);
    for (const Account* each : std::views::reverse(tree_.defined())) {
      const Tally& tally = each->Read(dimension);
      const Quota* quota = each->FindQuota(dimension);
      Sum demand = each->subqueues.empty() ? tally.allocated + tally.waiting : 0;
      for (const Account* child : each->subqueues) demand += entries[child].demand;
      entries[each].demand = std::min(Saturated(demand), quota != nullptr ? quota->limit : kUnlimited);
    }
    // No queue can get what the pods outside all queues have.
    Sum total = tree_.CapacityOf(dimension) - tree_.foreign().Read(dimension).allocated;
    for (const Account* top : tree_.root().children) total -= top->spec ? 0 : top->Read(dimension).allocated;
    const auto left = static_cast<int64_t>(std::max<Sum>(total, 0));
    DivideBelow(tree_.root(), dimension, {left, left}, entries);
  }
  const auto found = entries.find(&queue);
  return found == entries.end() ? Share() : found->second.share;
}

void FairShares::DivideBelow(const Account& parent, const Dimension& dimension, Share total,
                             Entries& entries) const {
  std::vector<Claimant> claimants;
  std::vector<Claimant> with_past;
  for (const Account* queue : parent.subqueues) {
    const QueueSpec& spec = *queue->spec;
    const Quota* quota = queue->FindQuota(dimension);
    const Terms* terms = spec.FindTerms(dimension);
    const int64_t demand = entries.at(queue).demand;
    const int64_t least = std::min(quota != nullptr ? quota->guarantee : 0, demand);
    const double start = spec.weight_covers_guarantee ? 0 : static_cast<double>(least);
    claimants.push_back({least, demand, start,
                         terms != nullptr ? terms->weight.value_or(spec.weight) : spec.weight,
                         spec.priority});
    const double own =
        spec.weight_covers_guarantee || quota == nullptr ? 0 : static_cast<double>(quota->guarantee);
    with_past.emplace_back(claimants.back()).start -= std::max(queue->Read(dimension).past - own, 0.0);
  }
  const int64_t unit = dimension.resource == GpuResource() ? UnitsPerWhole(dimension.resource) : 1;
  const std::vector<int64_t> plain = Divide(total.without_past, unit, claimants);
  const std::vector<int64_t> weighed = Divide(total.with_past, unit, with_past);
  for (size_t i = 0; i < plain.size(); ++i) {
    const Account& queue = *parent.subqueues[i];
    const Share share = entries.at(&queue).share = {weighed[i], plain[i]};
    if (!queue.subqueues.empty()) DivideBelow(queue, dimension, share, entries);
  }
}

}  // namespace muster::queues
