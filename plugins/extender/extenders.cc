#include "plugins/extender/extenders.h"

#include <algorithm>

#include "base/text.h"
#include "framework/plugin/commit_points.h"
#include "framework/plugin/cycle_points.h"
#include "framework/plugin/host.h"
#include "plugins/extender/query_tracker.h"
#include "plugins/extender/victim_review.h"
#include "proto/meta.pb.h"

namespace muster::extender {
namespace {

// The weight of one point of an extender's score, in points of a plugin's score.
constexpr int64_t kScoreScale = 10;

struct Endpoint {
  ExtenderConfig config;
  std::shared_ptr<Webhook> webhook;
};

bool NeedsWholeNodes(const Endpoint& endpoint) {
  const ExtenderConfig& config = endpoint.config;
  return !config.node_cache_capable && !(config.filter_verb.empty() && config.prioritize_verb.empty());
}

Verdict VerdictOfBind(const absl::StatusOr<std::string>& reply) {
  if (reply.ok()) return reply->empty() ? Verdict::Success() : Verdict::Invalid(*reply);
  std::string why(reply.status().message());
  return absl::IsUnavailable(reply.status()) ? Verdict::Error(std::move(why))
                                             : Verdict::Invalid(std::move(why));
}

class Extenders final : public AdvisorPlugin,
                        public PreFilterPlugin,
                        public FilterPlugin,
                        public PostFilterPlugin,
                        public VictimReviewPlugin,
                        public BindPlugin,
                        public ClusterObserver {
 public:
  Extenders(const std::vector<Endpoint>& endpoints, PluginHost& host)
      : loop_(host.loop()),
        nodes_(std::ranges::any_of(endpoints, NeedsWholeNodes), [this] { queries_.OnNodeChanged(); }),
        context_{host.cluster(), host.api(), nodes_, clients_},
        queries_(context_, loop_, [&host](const std::string& key) { host.RequeueUnit(key); }) {
    for (const Endpoint& endpoint : endpoints)
      clients_.emplace_back(endpoint.config, endpoint.webhook, loop_);
    host.Watch({.type = &kNodes, .whole = std::ranges::any_of(endpoints, NeedsWholeNodes)},
               [this](const WatchEvent& event) { nodes_.Apply(event); });
    // This is the same watch as the framework's, and so is shared with it.
    host.Watch({.type = &kPods, .field_selector = "status.phase!=Succeeded,status.phase!=Failed"},
               [this](const WatchEvent& event) {
                 if (event.type == WatchEvent::Type::kDelete)
                   queries_.OnPodDeleted(MetaOf(*event.object).uid());
               });
  }

  // Null if the pod has no answer, or the extender gave it no scores.
  const NodeColumn<uint8_t>* ScoresOf(const Pod& pod, size_t extender) {
    const QueryTracker::Entry* entry = queries_.FindAnswered(pod);
    if (entry == nullptr) return nullptr;
    const auto& scores = entry->query->answer().scores;
    const auto found = scores.find(extender);
    return found == scores.end() ? nullptr : &found->second;
  }

  bool Consult(const Unit& unit, const Pod& pod, absl::FunctionRef<NodeSet()> candidates) override {
    return queries_.Consult(unit, pod, candidates);
  }
  void Decided(const Unit& unit) override { queries_.Decided(unit); }

  // A pod has no answer outside its cycle, so only the other plugins decide whether a node change requeues
  // it, or whether it would fit after evictions.
  PreFilterResult PreFilter(const PodContext& context) override {
    const QueryTracker::Entry* entry = queries_.FindAnswered(context.pod);
    if (entry == nullptr) return {Verdict::Skip()};
    const std::string& error = entry->query->answer().error;
    return {error.empty() ? Verdict::Success() : Verdict::Error(error)};
  }

  void Filter(const PodContext& context, Candidates& candidates) const override {
    QueryTracker::Entry* entry = queries_.FindAnswered(context.pod);
    if (entry == nullptr) return;
    const Answer& answer = entry->query->answer();
    for (const auto& [verdict, nodes] : answer.refusals)
      candidates.Reject({verdict.code, verdict.message}, nodes);
    NodeSet unasked = candidates.nodes();
    unasked.Subtract(answer.passed);
    entry->missed.Unite(unasked);
    candidates.Reject({Verdict::Code::kUnresolvable, "node(s) have yet to be shown to the extenders"},
                      unasked);
  }

  // An extender may read all of a pod.
  bool SignUnit(const Unit& unit, ShapeKey& key) const override {
    key.Add(unit.key);
    return true;
  }

  PostFilterResult PostFilter(const Unit& unit, const Diagnosis& /*diagnosis*/,
                              WhatIf& /*what_if*/) override {
    // Success keeps preemption from running while the unit may still fit on nodes not yet asked about.
    if (queries_.AskAboutMissedNodes(unit)) return {Verdict::Success()};
    queries_.GiveUp(unit);
    return {};
  }

  bool Reviews(const Pod& preemptor) const override {
    return std::ranges::any_of(clients_,
                               [&](const Client& client) { return ReviewsVictims(client, preemptor); });
  }

  void Review(const Pod& preemptor, VictimsByNode candidates,
              std::function<void(absl::StatusOr<VictimsByNode>)> done) override {
    if (Reviews(preemptor) && !candidates.empty()) {
      ReviewVictims(context_, preemptor, std::move(candidates), std::move(done));
    } else {
      loop_.Post([done = std::move(done), candidates = std::move(candidates)] { done(candidates); });
    }
  }

  void Bind(const BindContext& context, const BindingAnnotations& /*annotations*/, Completion done) override {
    const Pod& pod = context.pod;
    const auto binder = std::ranges::find_if(clients_, [&](const Client& client) {
      return !client.config().bind_verb.empty() && client.InterestedIn(pod);
    });
    if (binder == clients_.end()) {
      done(Verdict::Skip());
      return;
    }
    const BindRequest request{
        .ns = pod.ns.text(), .name = pod.name, .uid = pod.uid, .node = context.node.text()};
    binder->bind_slots().Acquire({}, [&client = *binder, request, done = std::move(done)] {
      client.Call<std::string>(
          client.config().bind_verb, [request] { return WriteBindRequest(request); }, ReadBindReply,
          [&client, done](const absl::StatusOr<std::string>& reply) {
            client.bind_slots().Release();
            done(VerdictOfBind(reply));
          });
    });
  }

  void AddPod(const Pod& /*pod*/, NodeId /*node*/) override {}
  void RemovePod(const Pod& /*pod*/, NodeId /*node*/) override {}
  void NodeChanged(NodeId node, const Node* /*before*/, const Node* after) override {
    if (after == nullptr) queries_.OnNodeDeleted(node);
  }

 private:
  EventLoop& loop_;
  std::deque<Client> clients_;
  NodeCache nodes_;
  QueryContext context_;
  // Mutable because Filter records the missed nodes in it, which changes no result of the cycle.
  mutable QueryTracker queries_;
};

// Each extender has a weight of its own, and so needs a scorer of its own.
class ExtenderScore final : public PreScorePlugin, public ScorePlugin {
 public:
  ExtenderScore(Extenders& extenders, size_t index) : extenders_(extenders), index_(index) {}

  Verdict PreScore(const PodContext& context) override {
    return Verdict::SkipIf(extenders_.ScoresOf(context.pod, index_) == nullptr);
  }
  void Score(const PodContext& context, const NodeSet& nodes, NodeColumn<int64_t>& scores) const override {
    const NodeColumn<uint8_t>& given = *extenders_.ScoresOf(context.pod, index_);
    nodes.ForEach([&](NodeId node) { scores[node] = IndexOf(node) < given.size() ? given[node] : 0; });
  }

 private:
  Extenders& extenders_;
  size_t index_;
};

void AddToProfile(const std::vector<Endpoint>& endpoints, ProfileConfig& profile) {
  using enum ExtensionPoint;
  const auto order = [&](ExtensionPoint point) -> std::vector<size_t>& {
    return profile.order.at(static_cast<size_t>(point));
  };
  // A profile makes its plugins in order, so the scorers find here the one made just before them.
  const auto latest = std::make_shared<Extenders*>();
  for (const ExtensionPoint point : {kPreFilter, kFilter}) order(point).push_back(profile.plugins.size());
  for (const ExtensionPoint point : {kPostFilter, kBind}) {
    order(point).insert(order(point).begin(), profile.plugins.size());
  }
  profile.plugins.push_back({.name = "Extender", .make = [endpoints, latest](PluginHost& host) {
                               auto plugin = std::make_unique<Extenders>(endpoints, host);
                               *latest = plugin.get();
                               return plugin;
                             }});

  for (size_t index = 0; index < endpoints.size(); ++index) {
    const ExtenderConfig& config = endpoints[index].config;
    if (config.prioritize_verb.empty()) continue;
    for (const ExtensionPoint point : {kPreScore, kScore}) order(point).push_back(profile.plugins.size());
    profile.plugins.push_back(
        {.name = Cat("Extender ", config.url_prefix),
         .make = [latest,
                  index](PluginHost& /*host*/) { return std::make_unique<ExtenderScore>(**latest, index); },
         .score_weight = config.weight * kScoreScale});
  }
}

}  // namespace
}  // namespace muster::extender

namespace muster {

void AddExtenders(const std::vector<std::shared_ptr<Webhook>>& webhooks, SchedulerConfig& config) {
  std::vector<extender::Endpoint> endpoints;
  for (size_t index = 0; index < config.extenders.size(); ++index) {
    if (config.extenders[index].takes_calls())
      endpoints.push_back({config.extenders[index], webhooks.at(index)});
  }
  if (endpoints.empty()) return;
  for (ProfileConfig& profile : config.profiles) extender::AddToProfile(endpoints, profile);
}

}  // namespace muster
