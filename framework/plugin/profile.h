#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "framework/config/config.h"
#include "framework/model/symbol.h"
#include "framework/plugin/accelerators.h"
#include "framework/plugin/advice_points.h"
#include "framework/plugin/commit_points.h"
#include "framework/plugin/cycle_points.h"
#include "framework/plugin/planning.h"
#include "framework/plugin/queue_manager.h"
#include "framework/plugin/queue_points.h"
#include "framework/plugin/quotas.h"
#include "framework/plugin/ranking.h"
#include "framework/plugin/verdict.h"

namespace muster {

// A plugin at one extension point.
template <typename Point>
struct Hook {
  Point* operator->() const { return plugin; }

  Point* plugin = nullptr;
  size_t index = 0;  // The plugin's index into Profile::plugins.
  int64_t weight = 1;
};

// The running plugins of one schedulerName.
struct Profile {
  struct Instance {
    std::string name;
    std::unique_ptr<Plugin> plugin;
    std::vector<RequeueHint> hints;
  };

  // `host_for` gives the host of the plugin with an index. Observers among the plugins are added to
  // `cluster`.
  Profile(const ProfileConfig& config, ClusterState& cluster,
          const std::function<PluginHost&(size_t)>& host_for);

  Symbol scheduler_name;
  std::vector<Instance> plugins;

  Hook<GangPlugin> gangs;  // Its plugin is null if the profile knows no gangs.
  QueueSortPlugin* queue_sort = nullptr;
  const Accelerators* accelerators = nullptr;
  const QuotaSlot* quotas = nullptr;
  const PlanSlot* plans = nullptr;
  const QueueManagerSlot* queue_manager = nullptr;
  std::vector<Hook<PreEnqueuePlugin>> pre_enqueue;
  std::vector<Hook<PlacementGeneratePlugin>> placement_generate;
  std::vector<Hook<AdvisorPlugin>> advisors;
  std::vector<Hook<VictimReviewPlugin>> victim_review;
  std::vector<Hook<PreFilterPlugin>> pre_filter;
  std::vector<Hook<FilterPlugin>> filter;
  std::vector<Hook<PostFilterPlugin>> post_filter;
  std::vector<Hook<PreScorePlugin>> pre_score;
  std::vector<Hook<ScorePlugin>> score;
  Hook<RankPlugin> ranker;  // Its plugin is null if the profile has none.
  std::vector<Hook<RankRivalPlugin>> rank_rivals;
  std::vector<Hook<PlacementScorePlugin>> placement_score;
  std::vector<Hook<ReservePlugin>> reserve;
  std::vector<Hook<PermitPlugin>> permit;
  std::vector<Hook<PreBindPlugin>> pre_bind;
  std::vector<Hook<BindPlugin>> bind;
  std::vector<Hook<PostBindPlugin>> post_bind;
};

// Filter and Score are not timed: they run fused and cached, faster than a clock can be read.
enum class TimedPoint : uint8_t { kPostFilter, kReserve, kPermit, kPreBind, kBind };

// Feeds scheduler_framework_extension_point_duration_seconds.
void ObservePoint(TimedPoint point, const Symbol& profile, Verdict::Code outcome, Duration took);

}  // namespace muster
