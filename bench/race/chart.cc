#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "bench/race/report.h"

namespace muster::race {
namespace {

constexpr int kChartWidth = 760;
constexpr int kBarsLeft = 125;
constexpr int kMaxBarLength = 570;
constexpr int kRowsTop = 56;
constexpr int kRowHeight = 30;
constexpr int kBarHeight = 11;
constexpr int kRoomForFigure = 40;
constexpr std::string_view kMusterColour = "#1f6feb";
constexpr std::string_view kPeerColour = "#9aa4b2";
constexpr std::string_view kInk = "#1f2328";

std::string Box(int x, int y, int width, int height, std::string_view colour) {
  return Cat(R"(<rect x=")", x, R"(" y=")", y, R"(" width=")", width, R"(" height=")", height, R"(" fill=")",
             colour, "\"/>\n");
}

std::string Words(int x, int y, std::string_view text, std::string_view attributes = "") {
  return Cat(R"(<text x=")", x, R"(" y=")", y, "\"", attributes, ">", text, "</text>\n");
}

std::string ChartRow(const Race& race, int top, double fastest) {
  const auto length = [&](const Result& result) {
    return std::max(1, static_cast<int>(kMaxBarLength * result.pods_per_second / fastest));
  };
  const auto bar = [&](const Result& result, int y, std::string_view colour, bool figure_inside) {
    const int end = kBarsLeft + length(result);
    return Box(kBarsLeft, y, length(result), kBarHeight, colour) +
           Words(figure_inside ? end - 4 : end + 6, y + kBarHeight - 1,
                 Cat(std::lrint(result.pods_per_second)),
                 figure_inside ? R"( font-size="11" fill="#fff" text-anchor="end")" : R"( font-size="11")");
  };
  std::string row = Words(kBarsLeft - 8, top + kBarHeight + 4, race.workload->name, R"( text-anchor="end")");
  // Beside the ceiling's mark, a figure would be read as the ceiling's.
  if (race.muster) row += bar(*race.muster, top, kMusterColour, length(*race.muster) >= kRoomForFigure);
  if (race.peer) row += bar(*race.peer, top + kBarHeight + 1, kPeerColour, false);
  if (race.ceiling) row += Box(kBarsLeft + length(*race.ceiling) - 1, top - 2, 2, kBarHeight + 4, kInk);
  return row;
}

}  // namespace

std::string Chart(std::span<const Race> races) {
  double fastest = 1;
  for (const Race& race : races) {
    for (const auto* result : {&race.muster, &race.peer, &race.ceiling})
      fastest = std::max(fastest, *result ? (*result)->pods_per_second : 0);
  }
  std::string rows;
  int top = kRowsTop;
  for (const Race& race : races) {
    if (race.workload->trickles || race.workload->full) continue;
    rows += ChartRow(race, top, fastest);
    top += kRowHeight;
  }
  const std::string legend =
      Box(kBarsLeft, 31, 11, 11, kMusterColour) + Words(kBarsLeft + 16, 41, "Muster") +
      Box(kBarsLeft + 80, 31, 11, 11, kPeerColour) + Words(kBarsLeft + 96, 41, "kube-scheduler") +
      Box(kBarsLeft + 215, 29, 2, 15, kInk) + Words(kBarsLeft + 223, 41, "ceiling: a client that only binds");
  return Cat(R"(<svg xmlns="http://www.w3.org/2000/svg" width=")", kChartWidth, R"(" height=")", top + 4,
             R"(" font-family="sans-serif" font-size="13" fill=")", kInk, "\">\n",
             Box(0, 0, kChartWidth, top + 4, "#fff"),
             Words(kBarsLeft, 20, "Pods bound a second, through a real API server", R"( font-weight="bold")"),
             legend, rows, "</svg>\n");
}

}  // namespace muster::race
