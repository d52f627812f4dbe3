#include "framework/placement/node/prepared_pod.h"

#include <algorithm>

#include <absl/strings/str_join.h>

#include "base/log.h"
#include "base/text.h"
#include "framework/model/limits.h"

namespace muster {
namespace {

using SkippedPlugins = absl::InlinedVector<bool, 32>;

// More than any gang has members, and small enough to add up over any cluster.
constexpr int64_t kUnlimitedRoom = int64_t{1} << 24U;

}  // namespace

PreparedPod::PreparedPod(const Pod& pod, const Profile& profile, const ClusterState& cluster)
    : pod_(pod), profile_(profile), cluster_(cluster), states_(profile.plugins.size()) {
  if (!pod.defect.empty()) {
    verdict_ = Verdict::Invalid(pod.defect.text());
    return;
  }
  cost_ = CostOfRules(pod.spec);
  SkippedPlugins skipped(profile.plugins.size());
  for (const auto& hook : profile.pre_filter) {
    PreFilterResult result = hook->PreFilter(ContextFor(hook.index));
    if (!result.verdict.passed()) {
      verdict_ = std::move(result.verdict);
      narrowing_plugins_ = {hook.index};
      return;
    }
    skipped[hook.index] = result.verdict.code == Verdict::Code::kSkip;
    if (!result.only) continue;
    if (only_) result.only->Intersect(*only_);
    only_ = std::move(result.only);
    narrowing_plugins_.push_back(hook.index);
  }

  filters_shareable_ = !only_;
  key_.Add(profile.scheduler_name);
  for (const auto& hook : profile.filter) {
    if (skipped[hook.index]) continue;
    key_.Add(hook.index);
    const Scope scope = hook->SignFilter(ContextFor(hook.index), key_);
    key_.Add(scope);
    filters_.push_back({hook, scope});
    if (scope == Scope::kAttempt) filters_shareable_ = false;
  }
  filter_key_size_ = key_.bytes().size();
}

bool PreparedPod::pinned() const {
  static const Symbol kHostLabel("kubernetes.io/hostname");
  return only_ || pod_.spec.node_selector.Find(kHostLabel) != nullptr;
}

void PreparedPod::PrepareScores() {
  SkippedPlugins skipped(profile_.plugins.size());
  for (const auto& hook : profile_.pre_score) {
    Verdict verdict = hook->PreScore(ContextFor(hook.index));
    if (!verdict.passed()) {
      verdict_ = Verdict::Error(
          Cat("running PreScore plugin \"", profile_.plugins[hook.index].name, "\": ", verdict.message));
      return;
    }
    skipped[hook.index] = verdict.code == Verdict::Code::kSkip;
  }
  // No plugin has this index, so it marks where the filters end.
  key_.Add(profile_.plugins.size());
  for (const auto& hook : profile_.score) {
    if (skipped[hook.index]) continue;
    key_.Add(hook.index);
    const Scope scope = hook->SignScore(ContextFor(hook.index), key_);
    key_.Add(scope);
    scorers_.push_back({hook, scope, hook->Normalizes()});
    if (scope == Scope::kAttempt) scores_shareable_ = false;
  }
  const Hook<RankPlugin>& ranker = profile_.ranker;
  if (ranker.plugin == nullptr) return;
  key_.Add(profile_.plugins.size());
  bonus_ = ranker.weight * ranker->SignRank(ContextFor(ranker.index), key_);
  int64_t growth = 0;
  bool may_grow = bonus_ > 0;
  for (const auto& hook : profile_.rank_rivals) {
    using enum RankRivalPlugin::Wish;
    const auto wish = may_grow && !skipped[hook.index] ? hook->WishFor(pod_) : kNone;
    growth += wish == kDefault ? hook.weight * kMaxScore : 0;
    may_grow = may_grow && wish != kAsked;
  }
  bonus_ += may_grow ? growth : 0;
  key_.Add(bonus_);
}

void PreparedPod::Rank(const NodeSet& nodes, NodeColumn<int64_t>& ranks) {
  ranks.Grow(cluster_.slots());
  profile_.ranker->Rank(ContextFor(profile_.ranker.index), nodes, ranks);
}

void PreparedPod::RunFilter(const Hook<FilterPlugin>& hook, NodeSet& nodes, Diagnosis* diagnosis) {
  Candidates candidates(nodes, diagnosis);
  hook->Filter(ContextFor(hook.index), candidates);
  reported_steps_ += candidates.steps();
}

void PreparedPod::Filter(NodeSet& nodes, Diagnosis* diagnosis) {
  ApplyPreFilter(nodes, diagnosis);
  for (const auto& [hook, scope] : filters_) {
    if (nodes.empty()) return;
    const size_t before = diagnosis != nullptr ? nodes.Count() : 0;
    const size_t known_causes = diagnosis != nullptr ? diagnosis->causes.size() : 0;
    RunFilter(hook, nodes, diagnosis);
    if (diagnosis == nullptr || nodes.Count() == before) continue;
    diagnosis->rejecting_plugins.push_back(hook.index);
    for (Diagnosis::Cause& cause : std::span(diagnosis->causes).subspan(known_causes))
      cause.plugin = hook.index;
  }
}

void PreparedPod::Filter(Scope scope, NodeSet& nodes) {
  for (const FilterStage& stage : filters_) {
    if (stage.scope == scope && !nodes.empty()) RunFilter(stage.hook, nodes, nullptr);
  }
}

void PreparedPod::ApplyPermanentFilters(NodeSet& nodes) {
  ApplyPreFilter(nodes, nullptr);
  for (const auto& [hook, scope] : filters_) {
    if (nodes.empty() || hook->SiblingsCanHelp(ContextFor(hook.index))) continue;
    RunFilter(hook, nodes, nullptr);
  }
}

bool PreparedPod::SiblingsCanHelp() {
  return std::ranges::any_of(filters_, [&](const FilterStage& stage) {
    return stage.hook->SiblingsCanHelp(ContextFor(stage.hook.index));
  });
}

void PreparedPod::LimitRoom(const NodeSet& nodes, NodeColumn<int64_t>& room) {
  room.Grow(cluster_.slots());
  if (nodes.empty()) return;
  nodes.ForEach([&](NodeId node) { room[node] = kUnlimitedRoom; });
  for (const auto& [hook, scope] : filters_) hook->LimitRoom(ContextFor(hook.index), nodes, room);
}

std::vector<std::shared_ptr<const Pick>> PreparedPod::PicksOn(NodeId node, size_t skipped) {
  std::vector<std::shared_ptr<const Pick>> picks;
  for (const auto& [hook, scope] : filters_) {
    const PodContext context = ContextFor(hook.index);
    if (auto pick = skipped == 0 ? hook->PickOn(context, node) : hook->PickLaterOn(context, node, skipped))
      picks.push_back(std::move(pick));
  }
  return picks;
}

ResourceList PreparedPod::Needs() {
  ResourceList needs;
  for (const auto& [hook, scope] : filters_) hook->AddNeeds(ContextFor(hook.index), needs);
  return needs;
}

size_t PreparedPod::Alternatives() {
  size_t most = 1;
  for (const auto& [hook, scope] : filters_)
    most = std::max(most, hook->Alternatives(ContextFor(hook.index)));
  return most;
}

std::vector<Symbol> PreparedPod::OpenChoices() {
  std::vector<Symbol> ids;
  for (const auto& [hook, scope] : filters_) {
    for (Symbol& id : hook->OpenChoices(ContextFor(hook.index))) ids.push_back(std::move(id));
  }
  return ids;
}

void PreparedPod::ApplyPreFilter(NodeSet& nodes, Diagnosis* diagnosis) const {
  if (diagnosis != nullptr) diagnosis->rejecting_plugins = narrowing_plugins_;
  if (!verdict_.passed()) {
    if (diagnosis != nullptr) {
      diagnosis->pre_filter_rejection = verdict_.message;
      if (verdict_.code == Verdict::Code::kUnschedulable) diagnosis->resolvable = nodes;
    }
    nodes.Clear();
  } else if (only_) {
    std::vector<std::string> names;
    names.reserve(narrowing_plugins_.size());
    for (const size_t index : narrowing_plugins_) names.push_back(profile_.plugins[index].name);
    std::ranges::sort(names);
    const std::string text = Cat("node(s) didn't satisfy plugin(s) [", absl::StrJoin(names, " "), "]");
    Candidates(nodes, diagnosis).KeepOnly({Verdict::Code::kUnresolvable, text}, *only_);
  }
}

int64_t LowestOf(const NodeSet& nodes, const NodeColumn<int64_t>& ranks) {
  int64_t lowest = INT64_MAX;
  nodes.ForEach([&](NodeId node) { lowest = std::min(lowest, ranks[node]); });
  return lowest;
}

void LogScores(const Pod& pod, const Profile& profile, PreparedPod& prepared, const NodeSet* within) {
  const ClusterState& cluster = prepared.cluster();
  NodeSet nodes(cluster.nodes());
  if (within != nullptr) nodes.Intersect(*within);
  prepared.Filter(nodes);
  if (nodes.empty()) return;

  NodeColumn<int64_t> raw;
  raw.Grow(cluster.slots());
  NodeColumn<std::string> lists;
  lists.Grow(cluster.slots());
  for (const auto& stage : prepared.scorers()) {
    const PodContext context = prepared.ContextFor(stage.hook.index);
    stage.hook->Score(context, nodes, raw);
    std::vector<ScoreGroup> groups;
    nodes.ForEach([&](NodeId node) { groups.push_back({node, 1, raw[node]}); });
    stage.hook->NormalizeScore(context, groups);
    for (const ScoreGroup& group : groups) {
      std::string& list = lists[group.sample];
      list += Cat(list.empty() ? "" : ",", profile.plugins[stage.hook.index].name, ":",
                  stage.hook.weight * std::clamp<int64_t>(group.score, 0, kMaxScore));
    }
  }
  if (prepared.bonus() > 0) {
    prepared.Rank(nodes, raw);
    const int64_t lowest = LowestOf(nodes, raw);
    nodes.ForEach([&](NodeId node) {
      if (raw[node] == lowest) lists[node] += Cat(lists[node].empty() ? "" : ",", "bonus:", prepared.bonus());
    });
  }
  nodes.ForEach([&](NodeId node) {
    log::Info("Scored a node",
              {{"pod", pod.Key()}, {"node", cluster.node(node).name.text()}, {"scores", lists[node]}});
  });
}

}  // namespace muster
