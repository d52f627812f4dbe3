#include "plugins/resources/fit_args.h"

#include <algorithm>

#include <absl/strings/match.h>

namespace muster {
namespace {

std::array<int64_t, 101> ReadRatioShape(const Field& field) {
  struct Point {
    int64_t utilization;
    int64_t score;
  };
  std::vector<Point> points;
  for (const Field& item : field.Required().Items()) {
    item.AllowOnly({"utilization", "score"});
    // The file scores from 0 to 10.
    const Point point{item["utilization"].Int(0, 0, 100), item["score"].Int(0, 0, 10) * 10};
    if (!points.empty() && point.utilization <= points.back().utilization) {
      item["utilization"].Fail("expected a higher utilization than the point before");
      break;
    }
    points.push_back(point);
  }
  std::array<int64_t, 101> scores{};
  if (points.empty()) {
    field.Fail("expected at least one point");
    return scores;
  }
  for (int64_t percent = 0; percent <= 100; ++percent) {
    const auto right = std::ranges::lower_bound(points, percent, {}, &Point::utilization);
    if (right == points.begin() || right == points.end()) {
      scores.at(percent) = right == points.end() ? points.back().score : right->score;
      continue;
    }
    const Point& left = *std::prev(right);
    scores.at(percent) = left.score + ((right->score - left.score) * (percent - left.utilization) /
                                       (right->utilization - left.utilization));
  }
  return scores;
}

}  // namespace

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
      item.Fail("expected a group such as \"example.com\", with no \"/\"");
  }
  if (!strategy.present()) return fit;

  const std::string type =
      strategy["type"].Required().OneOf({"LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"});
  if (type == "MostAllocated") fit.strategy = FitArgs::Strategy::kMostAllocated;
  if (type == "RequestedToCapacityRatio") fit.strategy = FitArgs::Strategy::kRequestedToCapacityRatio;
  const Field ratio = strategy["requestedToCapacityRatio"];
  if (ratio.present() || fit.strategy == FitArgs::Strategy::kRequestedToCapacityRatio) {
    ratio.Required().AllowOnly({"shape"});
    fit.ratio_scores = ReadRatioShape(ratio["shape"]);
  }
  return fit;
}

}  // namespace muster
