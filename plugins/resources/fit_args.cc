#include "plugins/resources/fit_args.h"

#include <algorithm>

#include <absl/strings/match.h>

#include "framework/plugin/utilization_shape.h"

namespace muster {

bool FitArgs::Ignores(const Symbol& resource) const {
  if ((ignored_resources.empty() && ignored_groups.empty()) || !IsExtendedResource(resource)) return false;
  const std::string& name = resource.text();
  return std::ranges::find(ignored_resources, name) != ignored_resources.end() ||
         std::ranges::find(ignored_groups, name.substr(0, name.find('/'))) != ignored_groups.end();
}

FitArgs ReadFitArgs(const Field& args) {
  args.AllowOnly({"scoringStrategy", "ignoredResources", "ignoredResourceGroups"});
  const Field strategy = args["scoringStrategy"];
  strategy.AllowOnly({"type", "resources", "requestedToCapacityRatio"});
  FitArgs fit{.resources = ReadWeightedResources(strategy["resources"], 100),
              .ignored_resources = args["ignoredResources"].Strings()};
  for (const Field& item : args["ignoredResourceGroups"].Items()) {
    fit.ignored_groups.push_back(item.String());
    if (absl::StrContains(fit.ignored_groups.back(), "/"))
      item.Fail(R"(expected a group such as "example.com", with no "/")");
  }
  if (!strategy.present()) return fit;

  const std::string type =
      strategy["type"].Required().OneOf({"LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"});
  if (type == "MostAllocated") fit.strategy = FitArgs::Strategy::kMostAllocated;
  if (type == "RequestedToCapacityRatio") fit.strategy = FitArgs::Strategy::kRequestedToCapacityRatio;
  const Field ratio = strategy["requestedToCapacityRatio"];
  if (ratio.present() || fit.strategy == FitArgs::Strategy::kRequestedToCapacityRatio) {
    ratio.Required().AllowOnly({"shape"});
    fit.ratio_scores = ReadUtilizationShape(ratio["shape"]);
  }
  return fit;
}

}  // namespace muster
