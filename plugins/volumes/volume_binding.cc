#include <algorithm>
#include <cmath>

#include <absl/container/inlined_vector.h>

#include "framework/cluster/node_matching.h"
#include "framework/plugin/registration.h"
#include "framework/plugin/utilization_shape.h"
#include "plugins/builtin.h"
#include "plugins/volumes/claim_binder.h"
#include "plugins/volumes/claim_matching.h"
#include "plugins/volumes/volume_filter.h"

namespace muster::volumes {
namespace {

// The mean over storage classes of how full the pod would leave its volumes, or else its pools.
int64_t ScoreMatches(const Matches& matches, const UtilizationShape& shape) {
  struct Use {
    Symbol storage_class;
    absl::int128 requested = 0;
    absl::int128 capacity = 0;
  };
  const bool takes_volumes =
      std::ranges::any_of(matches, [](const ClaimMatch& match) { return match.volume != nullptr; });
  absl::InlinedVector<Use, 2> uses;
  for (const ClaimMatch& match : matches) {
    if (takes_volumes ? !match.volume : !match.pool) continue;
    const Claim& claim = *match.unbound->claim;
    auto* use = std::ranges::find(uses, claim.storage_class, &Use::storage_class);
    if (use == uses.end()) use = &uses.emplace_back(Use{claim.storage_class});
    use->requested += claim.bytes;
    use->capacity =
        takes_volumes ? use->capacity + match.volume->bytes : absl::int128(match.pool->capacity.value_or(0));
  }
  if (uses.empty()) return 0;
  int64_t sum = 0;
  for (const Use& use : uses)
    sum += shape.at(use.requested >= use.capacity ? 100
                                                  : static_cast<size_t>(use.requested * 100 / use.capacity));
  return std::lround(static_cast<double>(sum) / static_cast<double>(uses.size()));
}

class VolumeBinding final : public VolumeFilter<PodClaims>,
                            public PreScorePlugin,
                            public ScorePlugin,
                            public ReservePlugin,
                            public PreBindPlugin {
 public:
  struct Args {
    Duration bind_timeout{};
    std::optional<UtilizationShape> shape;  // If unset, volume sizes are not scored.
  };

  static Args ReadArgs(const Field& field) {
    // A century, which a deadline in nanoseconds can still hold.
    constexpr int64_t kMaxTimeout = int64_t{100} * 365 * 86'400;
    field.AllowOnly({"bindTimeoutSeconds", "shape"});
    Args args{.bind_timeout =
                  std::chrono::seconds(std::min(field["bindTimeoutSeconds"].Int(600, 0), kMaxTimeout))};
    if (!field["shape"].Items().empty()) args.shape = ReadUtilizationShape(field["shape"]);
    return args;
  }

  VolumeBinding(const Args& args, PluginHost& host)
      : VolumeFilter(host),
        args_(args),
        choices_(host.shared().Get<Choices>(host)),
        binder_(host.shared().Get<ClaimBinder>(host)),
        matcher_(storage(), choices_) {}

  std::vector<RequeueHint> EventsToRegister() const override {
    // A pod that never reaches its node frees the volumes that were chosen for it.
    return {{ClusterEvent::Kind::kPodRemoved, [this](const Pod& waiting, const ClusterEvent& event) {
               if (event.pod->bound() || event.pod->promised) return false;
               return storage().AnyUnboundClaim(*event.pod, [&](const Claim& freed) {
                 return storage().AnyUnboundClaim(waiting, [&](const Claim& wanted) {
                   return wanted.storage_class == freed.storage_class;
                 });
               });
             }}};
  }

  std::vector<Symbol> OpenChoices(const PodContext& context) const override {
    std::vector<Symbol> ids;
    for (const UnboundClaim& unbound : Gathered(context).needs.unbound) {
      if (unbound.MayConfineSharers()) ids.push_back(unbound.claim->id);
    }
    return ids;
  }

  uint64_t ChoiceOn(const PodContext& context, const Symbol& id, NodeId node) const override {
    Matches matches;
    matcher_.Match(Gathered(context).needs, context.cluster.node(node), matches);
    const auto* match =
        std::ranges::find(matches, id, [](const ClaimMatch& each) { return each.unbound->claim->id; });
    return match != matches.end() && match->volume ? match->volume->name.id() : 0;
  }

  Verdict PreScore(const PodContext& context) override {
    if (context.pod.spec.volumes.empty()) return Verdict::Skip();
    const PodClaims& claims = Gathered(context).needs;
    return Verdict::SkipIf(claims.unbound.empty() || (!args_.shape && FailedNodes(claims).empty()));
  }

  Scope SignScore(const PodContext& context, ShapeKey& key) const override {
    const PodClaims& claims = Gathered(context).needs;
    const std::vector<Symbol> failed = FailedNodes(claims);
    key.Add(failed);
    if (!failed.empty() || !args_.shape) return Scope::kStatic;
    matcher_.SignUnbound(claims, key);
    return claims.ChoosesVolumes() ? Scope::kAttempt : Scope::kStatic;
  }

  void Score(const PodContext& context, const NodeSet& nodes, NodeColumn<int64_t>& scores) const override {
    const PodClaims& claims = Gathered(context).needs;
    const std::vector<Symbol> failed = FailedNodes(claims);
    Matches matches;
    nodes.ForEach([&](NodeId id) {
      const Node& node = context.cluster.node(id);
      if (!failed.empty()) {
        // Ties always break the same way, so without this the node that just failed would always win again.
        const auto failure = std::ranges::find(failed, node.name);
        scores[id] = failure == failed.end() ? kMaxScore : failure - failed.begin();
      } else if (args_.shape && matcher_.Match(claims, node, matches) == ClaimFit::kFits) {
        scores[id] = ScoreMatches(matches, *args_.shape);
      } else {
        scores[id] = 0;
      }
    });
  }

  // Nothing is left to reserve: the volumes were chosen when the pod's hold was added.
  Verdict Reserve(const BindContext& context) override {
    const std::vector<ChoicePtr>* choices = choices_.OfPod(context.pod);
    if (choices == nullptr || !choices->empty()) return Verdict::Success();
    return Verdict::Unschedulable("the node has no volumes for the pod's claims");
  }

  void Unreserve(const BindContext& context) override { binder_.Cancel(context.pod.uid); }

  bool NeedsPreBind(const Pod& pod) const override { return choices_.OfPod(pod) != nullptr; }

  void PreBind(const BindContext& context, Completion done) override {
    binder_.Start(context.pod.uid, context.node, *choices_.OfPod(context.pod), args_.bind_timeout,
                  std::move(done));
  }

 private:
  Verdict Gather(const Pod& pod, PodClaims& claims) const override { return matcher_.Gather(pod, claims); }

  Scope Sign(const PodClaims& claims, ShapeKey& key) const override {
    key.Add(claims.bound.size());
    for (const VolumePtr& volume : claims.bound) {
      key.Add(volume != nullptr);
      if (volume) key.Add(volume->reach, volume->in_tree, volume->migrated_reach);
    }
    matcher_.SignUnbound(claims, key);
    return claims.ChoosesVolumes() ? Scope::kAttempt : Scope::kStatic;
  }

  void FilterFor(const PodClaims& claims, const ClusterState& cluster,
                 Candidates& candidates) const override {
    for (const VolumePtr& volume : claims.bound) FilterBound(volume.get(), cluster, candidates);
    if (claims.unbound.empty()) return;
    // As upstream, a node may have one reason for the bound claims and another for the unbound.
    NodeSet short_of_space;
    Matches matches;
    candidates.AlsoRejectIf(
        {Verdict::Code::kUnresolvable, "node(s) didn't find available persistent volumes to bind"},
        [&](NodeId node) {
          const ClaimFit fit = matcher_.Match(claims, cluster.node(node), matches);
          if (fit == ClaimFit::kNoSpace) short_of_space.Add(node);
          return fit == ClaimFit::kNoVolume;
        });
    if (short_of_space.empty()) return;
    candidates.AlsoRejectIf({Verdict::Code::kUnresolvable, "node(s) did not have enough free storage"},
                            [&](NodeId node) { return short_of_space.Contains(node); });
  }

  std::vector<Symbol> FailedNodes(const PodClaims& claims) const {
    std::vector<Symbol> nodes;
    for (const UnboundClaim& unbound : claims.unbound)
      std::ranges::copy(binder_.FailedNodes(unbound.claim->id), std::back_inserter(nodes));
    return nodes;
  }

  void FilterBound(const Volume* volume, const ClusterState& cluster, Candidates& candidates) const {
    const Reason out_of_reach{Verdict::Code::kUnresolvable,
                              "node(s) didn't match PersistentVolume's node affinity"};
    if (volume == nullptr) {
      candidates.KeepOnly({Verdict::Code::kUnresolvable,
                           "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)"},
                          NodeSet());
    } else if (volume->migrated_reach) {
      candidates.RejectIf(out_of_reach,
                          [&](NodeId node) { return !storage().Usable(*volume, cluster.node(node)); });
    } else if (volume->reach) {
      NodeSet in_reach = candidates.nodes();
      KeepMatching(cluster, *volume->reach, in_reach);
      candidates.KeepOnly(out_of_reach, in_reach);
    }
  }

  Args args_;
  const Choices& choices_;
  ClaimBinder& binder_;
  ClaimMatcher matcher_;
};

}  // namespace
}  // namespace muster::volumes

namespace muster {

PluginInfo VolumeBindingInfo() { return DescribePlugin<volumes::VolumeBinding>("VolumeBinding"); }

}  // namespace muster
