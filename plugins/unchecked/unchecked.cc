#include "plugins/unchecked/unchecked.h"

#include <algorithm>

#include "base/text.h"
#include "framework/plugin/registration.h"

namespace muster {
namespace {

Verdict Unchecked(std::string_view what) {
  return Verdict::Invalid(Cat("Muster does not check ", what, " yet, and this pod needs that"));
}

class ClaimsGuard final : public PreFilterPlugin {
 public:
  PreFilterResult PreFilter(const PodContext& context) override {
    return {context.pod.spec.resource_claims.empty() ? Verdict::Skip() : Unchecked("resource claims")};
  }
};

class TopologyGuard final : public PlacementGeneratePlugin {
 public:
  Verdict GeneratePlacements(PlacementSearch& search) const override {
    const Unit& unit = search.unit();
    if (!search.group().closeness.empty()) return Unchecked("a PodGroup's schedulingConstraints");
    const auto asks = [&](const PodPtr& pod) { return pod->annotations.Find(required_) != nullptr; };
    return std::ranges::any_of(unit.ready, asks) ? Unchecked(Cat("annotation ", required_.text()))
                                                 : Verdict::Skip();
  }

 private:
  Symbol required_{"muster.sched/required-topology"};
};

}  // namespace

PluginInfo UncheckedClaimsInfo() {
  using enum ExtensionPoint;
  PluginInfo info = DescribePlugin<ClaimsGuard>("DynamicResources");
  info.points = {kPreEnqueue, kPreFilter, kFilter, kPostFilter, kScore, kReserve, kPreBind};
  info.configure = [](const Field& args) {
    args.AllowOnly({"filterTimeout", "bindingTimeout"});
    args["filterTimeout"].GoDuration({});
    args["bindingTimeout"].GoDuration({});
    return FactoryOf<ClaimsGuard>();
  };
  info.limitation = "it does not allocate devices yet, and keeps pods with resource claims Pending";
  return info;
}

PluginInfo UncheckedTopologyInfo() {
  PluginInfo info = DescribePlugin<TopologyGuard>("TopologyPlacement");
  info.points.Add(ExtensionPoint::kPlacementScore);
  // Its args have no reader yet, and the limitation's warning says that they do nothing.
  info.configure = [](const Field& /*args*/) { return FactoryOf<TopologyGuard>(); };
  info.limitation = "it does not place by topology yet, and keeps pods that require a domain Pending";
  return info;
}

}  // namespace muster
