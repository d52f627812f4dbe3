#include "plugins/reservation/reservation.h"

#include <algorithm>

namespace muster::reservation {
namespace {

const metrics::Gauge kReservations =
    metrics::Gauges("muster_reservations", "Gangs that have reserved room.").With();
const metrics::Gauge kReservedPods =
    metrics::Gauges("muster_reserved_pods", "Members for which room is reserved.").With();

// Returns the pod as the watch shows it now; null if it has ended.
PodPtr CurrentVersionOf(const Pod& pod, const PluginHost& host) {
  PodPtr current = host.FindPod(pod.ns, pod.name);
  return current && current->uid == pod.uid ? current : nullptr;
}

}  // namespace

Reservation::Reservation() : counted_(kReservations, 1), pods_(kReservedPods) {}

void Reservation::Adopt(const Target& target, TimePoint now) {
  assignments = target.assignments;
  for (Assignment& assignment : assignments) assignment.states.clear();
  nodes.clear();
  absl::flat_hash_set<NodeId> seen;
  for (const Assignment& assignment : target.assignments) {
    if (seen.insert(assignment.node).second) nodes.push_back(assignment.node_name);
  }
  pods_.Set(static_cast<double>(target.assignments.size()));
  blockers = target.blockers;
  if (blockers.size() < fewest_blockers_) {
    fewest_blockers_ = blockers.size();
    progress_at = now;
    moved = false;
  }
}

void Reservation::Poll(PluginHost& host) {
  const size_t ended =
      std::erase_if(blockers, [&](const PodPtr& pod) { return !CurrentVersionOf(*pod, host); });
  if (ended == 0) return;
  fewest_blockers_ = std::min(fewest_blockers_, blockers.size());
  progress_at = host.loop().Now();
  moved = false;
}

bool Reservation::Lends(const Unit& unit, const Protections& protections, PluginHost& host) const {
  if (unit.ready.empty()) return false;
  // Node agents and pinned pods could run nowhere else.
  if (std::ranges::all_of(unit.ready, &Pod::is_node_agent) ||
      std::ranges::any_of(unit.ready, [&](const PodPtr& pod) { return protections.is_pinned(*pod); }))
    return true;
  if (policy && policy->MayEvictAllOf(unit)) return true;
  return EndsBeforeBlockers(unit, host);
}

bool Reservation::EndsBeforeBlockers(const Unit& unit, PluginHost& host) const {
  // Members that are still to come have no deadline that has begun.
  if (unit.needed > unit.ready.size()) return false;
  const int64_t now = absl::ToUnixSeconds(host.loop().WallNow());
  int64_t ends_by = now;
  for (const PodPtr& pod : unit.ready) {
    const std::optional<int64_t> deadline = DeadlineOf(*pod, now);
    if (!deadline) return false;
    ends_by = std::max(ends_by, *deadline);
  }
  // The blockers are looked up afresh, because one may have ended without waking the gang.
  int64_t clear_by = now;
  for (const PodPtr& blocker : blockers) {
    const PodPtr pod = CurrentVersionOf(*blocker, host);
    if (!pod || pod->terminating) continue;
    const std::optional<int64_t> deadline = DeadlineOf(*pod, now);
    if (!deadline) return false;
    clear_by = std::max(clear_by, *deadline);
  }
  return ends_by <= clear_by;
}

bool Reservation::AwaitsOnlyJobs() const {
  return !blockers.empty() && std::ranges::all_of(blockers, [](const PodPtr& pod) {
    return pod->spec.runs_to_completion || pod->spec.deadline_seconds > 0;
  });
}

}  // namespace muster::reservation
