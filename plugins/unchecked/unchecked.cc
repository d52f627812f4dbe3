#include "plugins/unchecked/unchecked.h"

#include <algorithm>
#include <array>

#include "base/check.h"
#include "base/text.h"
#include "framework/plugin/registration.h"

namespace muster {
namespace {

Verdict Unchecked(std::string_view what) {
  return Verdict::Invalid(Cat("Muster does not check ", what, " yet, and this pod needs that"));
}

using Need = bool (*)(const PodSpec&);

class PodGuard final : public PreFilterPlugin {
 public:
  PodGuard(std::string_view what, Need needed) : what_(what), needed_(needed) {}
  PreFilterResult PreFilter(const PodContext& context) override {
    return {needed_(context.pod.spec) ? Unchecked(what_) : Verdict::Skip()};
  }

 private:
  std::string_view what_;
  Need needed_;
};

// Anti-affinity is symmetric: a pod with no rule of its own may still be one that a running pod keeps away.
class AffinityGuard final : public PreFilterPlugin, public ClusterObserver {
 public:
  void AddPod(const Pod& pod, NodeId /*node*/) override { Count(pod, 1); }
  void RemovePod(const Pod& pod, NodeId /*node*/) override { Count(pod, -1); }
  std::vector<RequeueHint> EventsToRegister() const override {
    return {{ClusterEvent::Kind::kPodRemoved,
             [](const Pod&, const ClusterEvent& event) { return !event.pod->spec.pod_affinity.empty(); }}};
  }

  PreFilterResult PreFilter(const PodContext& context) override {
    const Pod& pod = context.pod;
    const auto required = [](const PodAffinityTerm& term) {
      return term.kind != PodAffinityTerm::Kind::kPreferred;
    };
    if (std::ranges::any_of(pod.spec.pod_affinity, required))
      return {Unchecked("required pod affinity and anti-affinity")};
    for (const auto& [term, count] : repelling_) {
      const bool in_reach =
          term.namespace_selector || std::ranges::find(term.namespaces, pod.ns) != term.namespaces.end();
      if (in_reach && term.selector->Matches(pod.labels))
        return {Unchecked("the anti-affinity of running pods")};
    }
    return {Verdict::Skip()};
  }

 private:
  void Count(const Pod& pod, int change) {
    for (const PodAffinityTerm& term : pod.spec.pod_affinity) {
      if (term.kind != PodAffinityTerm::Kind::kRequiredAntiAffinity || !term.selector) continue;
      auto known = std::ranges::find(repelling_, term, &std::pair<PodAffinityTerm, int>::first);
      if (known == repelling_.end()) known = repelling_.emplace(known, term, 0);
      known->second += change;
      if (known->second == 0) repelling_.erase(known);
    }
  }

  std::vector<std::pair<PodAffinityTerm, int>> repelling_;
};

class TopologyGuard final : public PlacementGeneratePlugin {
 public:
  Verdict GeneratePlacements(const Unit& unit, const Placement& /*parent*/, const ClusterState& /*cluster*/,
                             std::vector<Placement>& /*placements*/) const override {
    if (unit.gang && !unit.gang->required_topology.empty())
      return Unchecked("a PodGroup's schedulingConstraints");
    const auto asks = [&](const PodPtr& pod) { return pod->annotations.Find(required_) != nullptr; };
    return std::ranges::any_of(unit.ready, asks) ? Unchecked(Cat("annotation ", required_.text()))
                                                 : Verdict::Skip();
  }

 private:
  Symbol required_{"muster.sched/required-topology"};
};

template <typename T, typename... Args>
PluginInfo Guard(std::string name, PointSet points, std::string limitation, Args... args) {
  const PluginFactory make = FactoryOf<T>(args...);
  return {.name = std::move(name),
          .points = points,
          .configure = [make](const Field&) { return make; },
          .limitation = std::move(limitation)};
}

PluginInfo GuardPods(std::string name, PointSet points, std::string_view what, Need needed) {
  return Guard<PodGuard>(std::move(name), points,
                         Cat("it does not check ", what, " yet, and keeps pods that need that Pending"), what,
                         needed);
}

bool HasVolume(const PodSpec& pod, PodVolume::Kind kind) {
  return std::ranges::find(pod.volumes, kind, &PodVolume::kind) != pod.volumes.end();
}

}  // namespace

PluginInfo UncheckedInfo(std::string_view name) {
  using enum ExtensionPoint;
  const Need claims = [](const PodSpec& pod) { return HasVolume(pod, PodVolume::Kind::kClaim); };
  const Need volumes = [](const PodSpec& pod) { return !pod.volumes.empty(); };
  const std::array all{
      GuardPods("VolumeRestrictions", {kPreFilter, kFilter}, "persistent volumes", volumes),
      GuardPods("NodeVolumeLimits", {kPreFilter, kFilter}, "persistent volumes", volumes),
      GuardPods("VolumeBinding", {kPreFilter, kFilter, kPreScore, kScore, kReserve, kPreBind},
                "persistent volumes", claims),
      GuardPods("VolumeZone", {kPreFilter, kFilter}, "persistent volumes", claims),
      GuardPods(
          "PodTopologySpread", {kPreFilter, kFilter, kPreScore, kScore}, "DoNotSchedule topology spread",
          [](const PodSpec& pod) { return std::ranges::any_of(pod.spread, &SpreadConstraint::required); }),
      GuardPods("DynamicResources",
                {kPreEnqueue, kPreFilter, kFilter, kPostFilter, kScore, kReserve, kPreBind},
                "resource claims", [](const PodSpec& pod) { return !pod.resource_claims.empty(); }),
      GuardPods("NodeDeclaredFeatures", {kPreFilter, kFilter}, "declared node features",
                [](const PodSpec& pod) { return !pod.node_features.empty(); }),
      Guard<AffinityGuard>(
          "InterPodAffinity", {kPreFilter, kFilter, kPreScore, kScore},
          "it does not check pod affinity yet, and keeps pods under a required rule Pending"),
      Guard<TopologyGuard>("TopologyPlacement", {kPlacementGenerate, kPlacementScore},
                           "it does not place by topology yet, and keeps pods that require a domain Pending"),
      Guard<Plugin>("DefaultPreemption", {kPreEnqueue, kPostFilter}, "it does not preempt yet"),
      Guard<Plugin>("ImageLocality", {kScore}, "it does not score yet")};
  const auto* found = std::ranges::find(all, name, &PluginInfo::name);
  Check(found != all.end(), "the registry names a known stand-in");
  return *found;
}

}  // namespace muster
