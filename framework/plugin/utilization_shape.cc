#include "framework/plugin/utilization_shape.h"

#include <algorithm>
#include <vector>

namespace muster {

UtilizationShape ReadUtilizationShape(const Field& field) {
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
  UtilizationShape scores{};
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

}  // namespace muster
