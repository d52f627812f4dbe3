#include "plugins/topology/hierarchy/hyper_nodes.h"

#include <algorithm>

#include <absl/container/flat_hash_set.h>
#include <re2/re2.h>

#include "base/text.h"
#include "framework/model/from_wire.h"
#include "proto/kinds/kinds.h"
#include "proto/kinds/topology.pb.h"
#include "proto/unavailable.h"

namespace muster::topology {
namespace {

using HyperNode = HyperNodes::HyperNode;

constexpr int64_t kMaxPatternBytes = 1 << 20;

// As in Volcano, a HyperNode is selected only by its exact name, and an empty or malformed selector matches
// no node.
HyperNode HyperNodeFromWire(const k8s::HyperNode& wire) {
  HyperNode read{.uid = wire.metadata().uid(),
                 .name = Symbol(wire.metadata().name()),
                 .spec = {.tier = std::clamp<int64_t>(wire.spec().tier(), 0, INT32_MAX),
                          .tier_name = wire.spec().tier_name()}};
  HyperNodes::Spec& spec = read.spec;
  for (const k8s::HyperNode::Member& member : wire.spec().members()) {
    const k8s::HyperNode::Selector& selector = member.selector();
    if (member.type() == "HyperNode") spec.hyper_nodes.emplace_back(selector.exact_match().name());
    if (member.type() != "Node") continue;
    if (selector.has_exact_match()) spec.nodes.emplace_back(selector.exact_match().name());
    if (selector.has_regex_match()) spec.patterns.push_back(selector.regex_match().pattern());
    if (LabelSelector labels = SelectorFromWire(selector.label_match()); !labels.requirements.empty())
      spec.selectors.push_back(std::move(labels));
  }
  RE2::Options options;
  options.set_log_errors(false);
  options.set_max_mem(kMaxPatternBytes);
  for (const std::string& pattern : spec.patterns)
    read.regexes.push_back(std::make_shared<const RE2>(pattern, options));
  return read;
}

bool MatchesNode(const HyperNode& hyper_node, const Node& node) {
  return std::ranges::any_of(
             hyper_node.regexes,
             [&](const auto& regex) { return RE2::PartialMatch(node.name.text(), *regex); }) ||
         std::ranges::any_of(hyper_node.spec.selectors,
                             [&](const LabelSelector& selector) { return selector.Matches(node.labels); });
}

}  // namespace

HyperNodes::HyperNodes(PluginHost& host, std::function<void()> on_change)
    : on_change_(std::move(on_change)),
      objects_(HyperNodeFromWire,
               [this](const auto& before, const auto& after) { OnChange(before, after); }) {
  host.Watch({.type = &kHyperNodes, .optional = true}, [this](const WatchEvent& event) {
    const std::string problem = Problem();
    objects_.Apply(event);
    if (Problem() != problem) on_change_();
  });
}

void HyperNodes::OnChange(const Mirror<HyperNode>::Ptr& before, const Mirror<HyperNode>::Ptr& after) {
  if (before && after && before->spec == after->spec) return;
  if (after) {
    by_name_[after->name.text()] = after;
  } else {
    by_name_.erase(before->name.text());
  }
  index_.reset();
  paths_.clear();
  on_change_();
}

const HyperNodes::Index& HyperNodes::index() const {
  if (index_) return *index_;
  Index& made = index_.emplace();
  for (const auto& [name, hyper_node] : by_name_) {
    const Spec& spec = hyper_node->spec;
    for (const Symbol& node : spec.nodes) made.by_node[node].push_back(hyper_node.get());
    for (const Symbol& child : spec.hyper_nodes) made.by_child[child].push_back(hyper_node.get());
    if (!spec.patterns.empty() || !spec.selectors.empty()) made.matching.push_back(hyper_node.get());
    made.levels.try_emplace(spec.tier, Cat("HyperNode of tier ", spec.tier));
    if (spec.tier_name.empty()) continue;
    // Of several tiers with one name, the narrowest keeps the promise of each.
    int64_t& tier = made.tiers.try_emplace(spec.tier_name, spec.tier).first->second;
    tier = std::min(tier, spec.tier);
  }
  return made;
}

bool HyperNodes::HasTier(int64_t tier) const { return index().levels.contains(tier); }

std::optional<int64_t> HyperNodes::TierNamed(const std::string& name) const {
  const auto found = index().tiers.find(name);
  return found == index().tiers.end() ? std::nullopt : std::optional(found->second);
}

const std::vector<HyperNodes::Step>& HyperNodes::Of(const Node& node) const {
  std::vector<Step>& path = paths_[node.name];
  if (!path.empty()) return path;
  const Index& known = index();
  std::vector<const HyperNode*> pending;
  const auto add_listing = [&](const auto& lists, const Symbol& name) {
    if (const auto found = lists.find(name); found != lists.end())
      pending.insert(pending.end(), found->second.begin(), found->second.end());
  };
  add_listing(known.by_node, node.name);
  std::ranges::copy_if(known.matching, std::back_inserter(pending),
                       [&](const HyperNode* each) { return MatchesNode(*each, node); });
  // Volcano rejects cycles and second parents. Here the first name of each tier counts, which has the node.
  std::map<int64_t, Symbol, std::greater<>> by_tier;
  absl::flat_hash_set<const HyperNode*> seen;
  while (!pending.empty()) {
    const HyperNode& around = *pending.back();
    pending.pop_back();
    if (!seen.insert(&around).second) continue;
    Symbol& name = by_tier[around.spec.tier];
    if (name.empty() || around.name.text() < name.text()) name = around.name;
    add_listing(known.by_child, around.name);
  }
  path.push_back({.tier = known.levels.rbegin()->first + 1});
  for (const auto& [tier, name] : by_tier) path.push_back({tier, known.levels.at(tier), name});
  return path;
}

std::string HyperNodes::Problem() const {
  const std::string& why = objects_.unavailable();
  return unavailable::IsFailing(why) ? Cat("Volcano's HyperNodes cannot be read: ", why) : "";
}

}  // namespace muster::topology
