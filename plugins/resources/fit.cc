#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include <absl/strings/match.h>

#include "framework/plugin/delegated_resources.h"
#include "framework/plugin/host.h"
#include "framework/plugin/registration.h"
#include "framework/plugin/utilization_shape.h"
#include "plugins/builtin.h"
#include "plugins/resources/block_passes.h"
#include "plugins/resources/utilization.h"

namespace muster {
namespace {

struct FitArgs {
  enum class Strategy : uint8_t { kLeastAllocated, kMostAllocated, kRequestedToCapacityRatio };

  // Whether the filter leaves this resource out.
  bool Ignores(const Symbol& resource) const;

  Strategy strategy = Strategy::kLeastAllocated;
  std::vector<WeightedResource> resources;
  // For kRequestedToCapacityRatio: the score at each percentage of utilization.
  std::array<int64_t, 101> ratio_scores{};
  std::vector<std::string> ignored_resources;
  std::vector<std::string> ignored_groups;
};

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

// Scores the weighted mean, over the resources that each node has, of the used or the free fraction.
void ScoreMean(const Utilizations& resources, bool used, const NodeSet& nodes, NodeColumn<int64_t>& scores) {
  const auto score_node = [&](NodeId node) {
    int64_t sum = 0;
    int64_t weights = 0;
    for (const Utilization& resource : resources) {
      const int64_t capacity = resource.Capacity(node);
      if (capacity == 0) continue;
      const int64_t part = used ? resource.Used(node) : capacity - resource.Used(node);
      sum += part * kMaxScore / capacity * resource.weight;
      weights += resource.weight;
    }
    scores[node] = weights == 0 ? 0 : sum / weights;
  };
  nodes.ForEachBlockOrNode([&](NodeBlock block) { return ScoreMeanFraction(resources, used, block, scores); },
                           score_node);
}

struct ShortOf {
  bool operator()(NodeId node) const { return column.Free(node) < amount; }
  uint64_t InBlock(NodeId first) const { return NodesShortOf(column, amount, first); }

  const ResourceColumn& column;
  int64_t amount;
};

class NodeResourcesFit final : public FilterPlugin, public ScorePlugin {
 public:
  static FitArgs ReadArgs(const Field& args) { return ReadFitArgs(args); }

  NodeResourcesFit(FitArgs args, PluginHost& host)
      : args_(std::move(args)),
        delegated_(host.shared().Get<DelegatedResources>(host).In(host.scheduler_name())) {}

  Scope SignFilter(const PodContext& context, ShapeKey& key) const override {
    key.Add(context.pod.spec.requests.amounts);
    for (const ResourceAmount& request : context.pod.spec.requests.amounts)
      key.Add(IsDelegated(request.name));
    return Scope::kNode;
  }

  void Filter(const PodContext& context, Candidates& candidates) const override {
    const ResourceColumns& columns = context.cluster.resources();
    const ResourceColumn& pods = columns[PodsResource()];
    candidates.AlsoRejectIf({.text = "Too many pods", .resource = &PodsResource()}, ShortOf{pods, 1});
    for (const ResourceAmount& request : context.pod.spec.requests.amounts) {
      if (args_.Ignores(request.name)) continue;
      const ResourceColumn& column = columns[request.name];
      const int64_t amount = request.amount;
      const Reason reason{.text = "Insufficient ", .resource = &request.name, .names_resource = true};
      // A node that does not list a delegated resource may still have devices for it.
      const int64_t least_that_counts = IsDelegated(request.name) ? 1 : 0;
      const auto counts = [&](NodeId node) { return column.allocatable[node] >= least_that_counts; };
      if (least_that_counts == 0) {
        candidates.AlsoRejectIf(reason, ShortOf{column, amount});
      } else {
        candidates.AlsoRejectIf(reason,
                                [&](NodeId node) { return counts(node) && column.Free(node) < amount; });
      }
      candidates.MarkUnresolvableIf(
          [&](NodeId node) { return counts(node) && column.allocatable[node] < amount; });
    }
  }

  void AddNeeds(const PodContext& context, ResourceList& needs) const override {
    for (const ResourceAmount& request : context.pod.spec.requests.amounts) {
      if (!args_.Ignores(request.name) && !IsDelegated(request.name)) needs.push_back(request);
    }
    needs.push_back({PodsResource(), 1});
  }

  void LimitRoom(const PodContext& context, const NodeSet& nodes, NodeColumn<int64_t>& room) const override {
    const auto limit = [&](const Symbol& resource, int64_t amount) {
      const ResourceColumn& column = context.cluster.resources()[resource];
      const bool delegated = IsDelegated(resource);
      nodes.ForEach([&](NodeId node) {
        if (delegated && column.allocatable[node] == 0) return;
        // Most nodes are limited by one resource, and a division costs more than this test.
        const int64_t free = std::max<int64_t>(column.Free(node), 0);
        if (absl::int128(room[node]) * amount > free) room[node] = free / amount;
      });
    };
    limit(PodsResource(), 1);
    for (const ResourceAmount& request : context.pod.spec.requests.amounts) {
      if (!args_.Ignores(request.name)) limit(request.name, request.amount);
    }
  }

  Scope SignScore(const PodContext& context, ShapeKey& key) const override {
    SignRequests(context.pod, args_.resources, Defaults::kCounted, key);
    return Scope::kNode;
  }

  void Score(const PodContext& context, const NodeSet& nodes, NodeColumn<int64_t>& scores) const override {
    const Utilizations resources = UtilizationsOf(context, args_.resources, Defaults::kCounted);
    if (args_.strategy == FitArgs::Strategy::kRequestedToCapacityRatio) {
      nodes.ForEach([&](NodeId node) { scores[node] = RatioScore(resources, node); });
    } else {
      ScoreMean(resources, args_.strategy == FitArgs::Strategy::kMostAllocated, nodes, scores);
    }
  }

 private:
  bool IsDelegated(const Symbol& resource) const { return delegated_ && delegated_(resource); }

  // Unlike the other means, this one leaves out resources that score 0, and is rounded.
  int64_t RatioScore(const Utilizations& resources, NodeId node) const {
    int64_t sum = 0;
    int64_t weights = 0;
    for (const Utilization& resource : resources) {
      if (resource.Capacity(node) == 0) continue;
      const int64_t score = args_.ratio_scores.at(resource.Used(node) * 100 / resource.Capacity(node));
      sum += score * resource.weight;
      if (score > 0) weights += resource.weight;
    }
    return weights == 0 ? 0 : ((2 * sum) + weights) / (2 * weights);
  }

  FitArgs args_;
  const DelegatedResources::Test& delegated_;
};

}  // namespace

PluginInfo NodeResourcesFitInfo() {
  PluginInfo info = DescribePlugin<NodeResourcesFit>("NodeResourcesFit");
  // Upstream's plugin sums the requests at these points, so profiles may list it there.
  info.points.Add(ExtensionPoint::kPreFilter);
  info.points.Add(ExtensionPoint::kPreScore);
  return info;
}

}  // namespace muster
