#include "framework/plugin/profile.h"

#include <array>
#include <map>
#include <tuple>

#include "base/check.h"
#include "base/metrics.h"

namespace muster {
namespace {

// A plugin may accept a point in the file, as upstream's does, and have nothing to do there.
template <typename Point>
std::vector<Hook<Point>> HooksAt(ExtensionPoint point, const ProfileConfig& config,
                                 const std::vector<Profile::Instance>& plugins) {
  std::vector<Hook<Point>> hooks;
  for (const size_t index : config.order[static_cast<size_t>(point)]) {
    auto* plugin = dynamic_cast<Point*>(plugins[index].plugin.get());
    if (plugin == nullptr) continue;
    const ConfiguredPlugin& configured = config.plugins[index];
    const bool scores_placements = point == ExtensionPoint::kPlacementScore;
    hooks.push_back(
        {plugin, index, scores_placements ? configured.placement_score_weight : configured.score_weight});
  }
  return hooks;
}

const metrics::Histograms kPointDurations("scheduler_framework_extension_point_duration_seconds",
                                          "Time that all plugins of an extension point took, waits included.",
                                          {"extension_point", "status", "profile"},
                                          metrics::Exponential(0.0001, 2, 12));

std::string_view StatusName(Verdict::Code code) {
  if (code == Verdict::Code::kSuccess) return "Success";
  return Verdict{code}.does_not_fit() ? "Unschedulable" : "Error";
}

}  // namespace

Profile::Profile(const ProfileConfig& config, ClusterState& cluster,
                 const std::function<PluginHost&(size_t)>& host_for)
    : scheduler_name(config.scheduler_name) {
  for (const ConfiguredPlugin& configured : config.plugins) {
    PluginHost& host = host_for(plugins.size());
    Accelerators& measure = Accelerators::Of(host);
    accelerators = &measure;
    quotas = &host.shared().Get<QuotaSlot>(host);
    queue_manager = &host.shared().Get<QueueManagerSlot>(host);
    plans = &host.shared().Get<PlanSlot>(host);
    std::unique_ptr<Plugin> plugin = configured.make(host);
    if (auto* counter = dynamic_cast<AcceleratorPlugin*>(plugin.get())) measure.AddPlugin(*counter);
    if (auto* observer = dynamic_cast<ClusterObserver*>(plugin.get())) cluster.Observe(*observer);
    std::vector<RequeueHint> hints = plugin->EventsToRegister();
    plugins.push_back({configured.name, std::move(plugin), std::move(hints)});
  }

  using enum ExtensionPoint;
  const auto gang_readers = HooksAt<GangPlugin>(kPreEnqueue, config, plugins);
  if (!gang_readers.empty()) gangs = gang_readers[0];
  const auto sorters = HooksAt<QueueSortPlugin>(kQueueSort, config, plugins);
  Check(sorters.size() == 1, "a validated profile has one queueSort plugin");
  queue_sort = sorters[0].plugin;

  pre_enqueue = HooksAt<PreEnqueuePlugin>(kPreEnqueue, config, plugins);
  placement_generate = HooksAt<PlacementGeneratePlugin>(kPlacementGenerate, config, plugins);
  advisors = HooksAt<AdvisorPlugin>(kPreFilter, config, plugins);
  victim_review = HooksAt<VictimReviewPlugin>(kPostFilter, config, plugins);
  pre_filter = HooksAt<PreFilterPlugin>(kPreFilter, config, plugins);
  filter = HooksAt<FilterPlugin>(kFilter, config, plugins);
  post_filter = HooksAt<PostFilterPlugin>(kPostFilter, config, plugins);
  pre_score = HooksAt<PreScorePlugin>(kPreScore, config, plugins);
  score = HooksAt<ScorePlugin>(kScore, config, plugins);
  if (const auto rankers = HooksAt<RankPlugin>(kScore, config, plugins); !rankers.empty())
    ranker = rankers[0];
  rank_rivals = HooksAt<RankRivalPlugin>(kScore, config, plugins);
  placement_score = HooksAt<PlacementScorePlugin>(kPlacementScore, config, plugins);
  reserve = HooksAt<ReservePlugin>(kReserve, config, plugins);
  permit = HooksAt<PermitPlugin>(kPermit, config, plugins);
  pre_bind = HooksAt<PreBindPlugin>(kPreBind, config, plugins);
  bind = HooksAt<BindPlugin>(kBind, config, plugins);
  post_bind = HooksAt<PostBindPlugin>(kPostBind, config, plugins);
}

void ObservePoint(TimedPoint point, const Symbol& profile, Verdict::Code outcome, Duration took) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"PostFilter", "Reserve", "Permit", "PreBind", "Bind"});
  thread_local std::map<std::tuple<TimedPoint, Verdict::Code, std::string>, metrics::Histogram, std::less<>>
      known;
  auto found = known.find(std::tie(point, outcome, profile.text()));
  if (found == known.end()) {
    const metrics::Histogram series =
        kPointDurations.With({kNames[static_cast<size_t>(point)], StatusName(outcome), profile.text()});
    found = known.emplace(std::tuple(point, outcome, profile.text()), series).first;
  }
  found->second.Observe(took);
}

}  // namespace muster
