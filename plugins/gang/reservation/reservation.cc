#include "plugins/gang/reservation/reservation.h"

#include <algorithm>

namespace muster {
namespace {

const metrics::Gauge kReservations =
    metrics::Gauges("muster_reservations", "Gangs that have reserved room.").With();
const metrics::Gauge kReservedPods =
    metrics::Gauges("muster_reserved_pods", "Members for which room is reserved.").With();

}  // namespace

Reservation::Reservation() : counted_(kReservations, 1), pods_(kReservedPods) {}

void Reservation::Adopt(const Site& site, TimePoint now, int64_t unix_now) {
  nodes.clear();
  absl::flat_hash_set<NodeId> seen;
  for (const Assignment& seat : site.seats) {
    if (seen.insert(seat.node).second) nodes.push_back(seat.node_name);
  }
  pods_.Set(static_cast<double>(site.seats.size()));
  blockers = site.blockers;
  if (blockers.size() < fewest_blockers_) {
    fewest_blockers_ = blockers.size();
    progress_at = now;
    moved = false;
  }
  clear_by = unix_now;
  for (const PodPtr& pod : blockers) {
    if (pod->terminating) continue;
    const std::optional<int64_t> deadline = DeadlineOf(*pod, unix_now);
    clear_by = clear_by && deadline ? std::optional(std::max(*clear_by, *deadline)) : std::nullopt;
  }
}

void Reservation::Poll(PluginHost& host) {
  const size_t ended = std::erase_if(blockers, [&](const PodPtr& pod) {
    const PodPtr now = host.FindPod(pod->ns, pod->name);
    return !now || now->uid != pod->uid;
  });
  if (ended == 0) return;
  fewest_blockers_ = std::min(fewest_blockers_, blockers.size());
  progress_at = host.loop().Now();
  moved = false;
}

bool Reservation::Lends(const Unit& unit, int64_t unix_now) const {
  const auto is_brief = [&](const PodPtr& pod) {
    const std::optional<int64_t> deadline = DeadlineOf(*pod, unix_now);
    return deadline && *deadline <= *clear_by;
  };
  if (unit.ready.empty()) return false;
  if (std::ranges::any_of(unit.ready, [](const PodPtr& pod) { return PinnedByKueue(*pod); })) return true;
  // Members that are still to come have no deadline that has begun.
  const bool is_whole = unit.needed <= unit.ready.size();
  if (clear_by && is_whole && std::ranges::all_of(unit.ready, is_brief)) return true;
  return rules && unit.priority < rules->priority && rules->MayEvictAllOf(unit);
}

bool Reservation::AwaitsOnlyJobs() const {
  return !blockers.empty() && std::ranges::all_of(blockers, [](const PodPtr& pod) {
    return pod->spec.runs_to_completion || pod->spec.deadline_seconds > 0;
  });
}

}  // namespace muster
