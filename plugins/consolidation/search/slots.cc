#include "plugins/consolidation/search/slots.h"

#include <algorithm>
#include <numeric>

#include "framework/cluster/headroom.h"

namespace muster::consolidation {
namespace {

constexpr uint64_t kStepsPerPod = 6;
constexpr uint64_t kStepsPerClaimingPod = 20;
// More than any gang has members, and small enough to add up over any cluster.
constexpr int64_t kMaxSlots = int64_t{1} << 24U;

std::vector<PodPtr> PodsThatWantNodes(const Unit& job) {
  if (!job.gang) return job.ready;
  std::vector<PodPtr> pods;
  for (const Member& member : job.gang->members) {
    if (member.wants_node()) pods.push_back(member.pod);
  }
  return pods;
}

}  // namespace

Slots::Slots(Relocation& relocation)
    : relocation_(relocation),
      cluster_(relocation.what_if().cluster()),
      accelerators_(relocation.movers().sources().accelerators),
      now_(absl::ToUnixSeconds(relocation.movers().sources().host.loop().WallNow())) {
  const Unit& job = relocation.job();
  const std::vector<PodPtr> pods = PodsThatWantNodes(job);
  relocation.Spend(kStepsPerClaimingPod * pods.size());
  const auto size = [&](const PodPtr& pod) {
    return std::tuple(accelerators_.TakenBy(*pod), pod->spec.requests.scored_cpu,
                      pod->spec.requests.scored_memory);
  };
  sample_ = *std::ranges::max_element(pods, {}, size);
  // An elastic gang may leave out members, and those are taken to be its largest.
  wanted_ =
      std::ranges::count(pods, size(sample_), size) - (std::ssize(pods) - static_cast<int64_t>(job.needed));
  wanted_ = std::max<int64_t>(wanted_, 1);
  needs_ = relocation.what_if().NeedsOf(*sample_);
  if (const DeviceCounter* devices = accelerators_.devices()) claims_ = devices->DemandOf(*sample_);
  suitable_ = relocation.what_if().SuitableFor(*sample_);
  for (const auto& [name, amount] : needs_) {
    const ResourceColumn& column = cluster_.resources()[name];
    suitable_.RemoveIf([&, need = amount](NodeId node) { return column.allocatable[node] < need; });
  }
}

bool Slots::HasEnoughInAll() const {
  const NodeSet all(cluster_.nodes());
  relocation_.Spend(all.Count());
  const auto is_enough = [&](const ResourceAmount& need) {
    const ResourceColumn& column = cluster_.resources()[need.name];
    absl::int128 free = 0;
    all.ForEach([&](NodeId node) { free += std::max<int64_t>(column.Free(node), 0); });
    return free >=
           absl::int128(need.amount) * std::min(wanted_, static_cast<int64_t>(relocation_.job().needed));
  };
  // The smaller members of an elastic gang may be enough by themselves.
  const bool is_elastic =
      PodsThatWantNodes(relocation_.job()).size() > relocation_.job().needed && wanted_ == 1;
  return !suitable_.empty() && (is_elastic || std::ranges::all_of(needs_, is_enough));
}

Slots::Amounts Slots::NeedOn(NodeId node) const {
  Amounts need;
  for (const ResourceAmount& each : needs_) need.push_back(each.amount);
  if (!claims_) return need;
  const DeviceAsk ask = claims_->On(node, true);
  need.push_back(int64_t{ask.devices} * ask.milli);
  return need;
}

Slots::Amounts Slots::FreeOn(NodeId node) const {
  Amounts free;
  for (const ResourceAmount& each : needs_) free.push_back(cluster_.resources()[each.name].Free(node));
  if (!claims_) return free;
  const FreeDevices devices = accelerators_.devices()->FreeOn(node);
  free.push_back(
      std::accumulate(devices.parts.begin(), devices.parts.end(), devices.whole * kMilliPerDevice));
  return free;
}

Slots::Amounts Slots::TakenBy(const Pod& pod, NodeId node) const {
  Amounts taken;
  for (const ResourceAmount& each : needs_) taken.push_back(TakenOf(pod, each.name));
  if (claims_) taken.push_back(accelerators_.TakenBy(pod, node));
  return taken;
}

int64_t Slots::CountIn(const Amounts& free, const Amounts& need) {
  int64_t count = kMaxSlots;
  for (size_t i = 0; i < need.size(); ++i) {
    if (need[i] > 0) count = std::min(count, std::max<int64_t>(free[i], 0) / need[i]);
  }
  return count;
}

Slots::Amounts Slots::LackOn(NodeId node) const {
  const Amounts free = FreeOn(node);
  Amounts lack = NeedOn(node);
  const int64_t slots = CountIn(free, lack);
  for (size_t i = 0; i < lack.size(); ++i)
    lack[i] = std::max<int64_t>((lack[i] * slots) - free[i] + lack[i], 0);
  return lack;
}

std::optional<Cost> Slots::BoundOn(NodeId node) const {
  const std::span<const PodPtr> pods = cluster_.pods(node);
  relocation_.Spend((pods.size() + 1) * (claims_ ? kStepsPerClaimingPod : kStepsPerPod));
  std::vector<Amounts> taken;
  int64_t youngest = INT64_MAX;
  for (const PodPtr& pod : pods) {
    if (!relocation_.movers().MayMove(*pod)) continue;
    taken.push_back(TakenBy(*pod, node));
    youngest = std::min(youngest, std::max<int64_t>(now_ - pod->StartOr(now_), 0));
  }
  if (taken.empty()) return std::nullopt;
  const Amounts lack = LackOn(node);
  size_t fewest = 1;
  for (size_t i = 0; i < lack.size(); ++i) {
    if (lack[i] == 0) continue;
    std::ranges::sort(taken, std::greater(), [&](const Amounts& each) { return each[i]; });
    size_t count = 0;
    int64_t left = lack[i];
    while (left > 0 && count < taken.size()) left -= taken[count++][i];
    // Where sums show a slot that the filters refuse, any pod may be what is in the way.
    if (left > 0) return CountIn(FreeOn(node), NeedOn(node)) > 0 ? std::optional(Cost{1, 0}) : std::nullopt;
    fewest = std::max(fewest, count);
  }
  return Cost{static_cast<double>(fewest), static_cast<double>(youngest)};
}

}  // namespace muster::consolidation
