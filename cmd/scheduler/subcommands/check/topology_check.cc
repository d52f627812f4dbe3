#include "cmd/scheduler/subcommands/check/topology_check.h"

#include <algorithm>

#include <absl/strings/str_join.h>

#include "base/spelling.h"
#include "base/text.h"
#include "cmd/scheduler/subcommands/level_names.h"
#include "framework/plugin/question_points.h"
#include "plugins/topology/hierarchy/hierarchies.h"
#include "proto/kinds/kinds.h"

namespace muster::check {
namespace {

constexpr size_t kMaxKeysCompared = 1000;
constexpr std::string_view kListLevels =
    "List the nodes' labels, the widest first, under levels in the args of TopologyPlacement.";

// The label keys that the nodes have, each with its values.
using NodeLabels = std::map<std::string, absl::flat_hash_set<Symbol>>;

class ProfileTopology {
 public:
  ProfileTopology(const Takeover& takeover, const SchedulerView& view, const NodeLabels& labels,
                  const Profile& profile, Findings& findings)
      : takeover_(takeover),
        labels_(labels),
        profile_(profile),
        findings_(findings),
        title_(Cat("profile ", profile.scheduler_name.text())),
        has_nodes_(view.cluster.nodes().count() > 0) {
    for (const Profile::Instance& each : profile.plugins) {
      if (const auto* network = dynamic_cast<const NetworkPlugin*>(each.plugin.get())) network_ = network;
    }
    NodeSet(view.cluster.nodes()).ForEach([&](NodeId node) {
      std::vector<std::string> levels = LevelsOn(view.cluster.node(node));
      levels_.insert(levels.begin(), levels.end());
      depth_ = std::max(depth_, std::ssize(levels));
      ++hierarchies_[std::move(levels)];
    });
    for (const auto& [key, values] : labels) {
      if (keys_.size() < kMaxKeysCompared) keys_.emplace_back(key);
    }
  }

  const std::map<std::vector<std::string>, int64_t>& hierarchies() const { return hierarchies_; }

  void CheckRequests(std::span<const ReadUnit> units) {
    std::map<std::string, std::optional<Problem>> known;
    for (const ReadUnit& unit : units) {
      for (const Closeness& request :
           unit.profile == &profile_ ? std::span(unit.closeness) : std::span<Closeness>()) {
        const auto [entry, is_new] = known.try_emplace(Cat(static_cast<int>(request.kind), " ", request.tier,
                                                           " ", request.by_value_alone, " ",
                                                           request.key.text(), " ", request.topology.text()));
        if (is_new) entry->second = ProblemOf(request);
        if (const auto& problem = entry->second)
          findings_.Add(problem->severity, Topic::kTopology, unit.owner, problem->message, problem->remedy);
      }
    }
  }

  void CheckArgs() {
    const Field args = takeover_.ArgsOf(profile_.scheduler_name.text(), "TopologyPlacement");
    std::vector<std::string> named = args["levels"].Strings();
    for (const Field& pool : args["poolLevels"].Items())
      std::ranges::copy(pool.Strings(), std::back_inserter(named));
    named.push_back(args["defaultPreferredTopology"].String());
    for (const std::string& key : named) CheckOnNodes(key, title_);
    const std::string name = args["topologyName"].String();
    const auto has_it = [&](const ResourceType* type) {
      return takeover_.store().Find(*type, "", name) != nullptr;
    };
    if (!name.empty() && !takeover_.inventory.Hides("topologies") &&
        std::ranges::none_of(kKueueTopologyVersions, has_it)) {
      lacks_named_topology_ = true;
      findings_.Add(takeover_.inventory.is_live() ? Severity::kSerious : Severity::kWarning, Topic::kTopology,
                    title_,
                    Cat("topologyName is ", Quoted(name),
                        ", but there is no such Kueue Topology, so gangs that require a domain wait"),
                    "Create the Topology or add it to the files, or set levels instead.");
    }
  }

  void CheckTopologyObjects() {
    for (const Document& document : takeover_.inventory.documents()) {
      const bool is_kueues = document.Is(kKueueTopologies.group, kKueueTopologies.kind);
      if (!is_kueues && !document.Is(kKaiTopologies.group, kKaiTopologies.kind)) continue;
      for (const Field& level : document.manifest.Open()["spec"]["levels"].Items()) {
        const std::string key = level["nodeLabel"].String();
        // KAI's groups take their Topology's levels in place of the profile's.
        if (CheckOnNodes(key, document.Title()) && is_kueues && !IsLevel(Symbol(key)))
          findings_.Add(
              Severity::kWarning, Topic::kTopology, document.Title(),
              Cat("Kueue's level ", Quoted(key), " is none of the levels of profile ",
                  Quoted(profile_.scheduler_name.text())),
              "Add it to levels in the args of TopologyPlacement, or set topologyName in their place.");
      }
    }
  }

  void SuggestLevels() {
    std::multimap<size_t, std::string> by_domains;
    for (const auto& [key, values] : labels_) {
      if (values.size() > 1 && !levels_.contains(key) && SoundsLikeALevel(key))
        by_domains.emplace(values.size(), Quoted(key));
    }
    std::vector<std::string> keys;
    for (const auto& [domains, key] : by_domains) keys.push_back(key);
    if (!keys.empty())
      findings_.Add(Severity::kNote, Topic::kTopology, title_,
                    Cat("the nodes have labels that look like levels, which the profile lacks: ",
                        Truncated(absl::StrJoin(keys, ", "), 1000)),
                    std::string(kListLevels));
  }

 private:
  struct Problem {
    Severity severity;
    std::string message;
    std::string remedy;
  };

  std::vector<std::string> LevelsOn(const Node& node) const {
    std::vector<std::string> levels;
    for (const Symbol& key : network_ != nullptr ? network_->LevelsOf(node) : std::vector<Symbol>()) {
      if (node.labels.Find(key) != nullptr) levels.push_back(key.text());
    }
    return levels;
  }

  bool IsLevel(const Symbol& key) const {
    if (topology::IsHostLevel(key)) return true;
    return has_nodes_ ? levels_.contains(key.text()) : !LevelsOn({.labels = Labels({{key, key}})}).empty();
  }

  // Reports a level that no node has, and returns whether some node may have it.
  bool CheckOnNodes(const std::string& key, const std::string& object) {
    if (key.empty() || !has_nodes_ || labels_.contains(key)) return true;
    findings_.Add(Severity::kWarning, Topic::kTopology, object,
                  Cat("no node has the label of the level ", Quoted(key), DidYouMean(key, keys_)),
                  "Label the nodes, or correct the level.");
    return false;
  }

  // Asks the profile for the domains of a gang that requires the level. Returns nothing if no plugin heeds
  // it.
  std::optional<std::vector<Placement>> DomainsOf(Closeness request) const {
    request.kind = Closeness::Kind::kRequired;
    const Unit unit{.gang = Gang{.root = {.closeness = {std::move(request)}}}};
    for (const auto& hook : profile_.placement_generate) {
      if (auto bounds = hook->Bounds(unit)) return bounds;
    }
    return std::nullopt;
  }

  std::optional<Problem> ProblemOf(const Closeness& request) const {
    const bool is_required = request.kind == Closeness::Kind::kRequired;
    const Severity unmet = is_required ? Severity::kSerious : Severity::kWarning;
    const bool is_tier = request.key.empty() || request.tier < 0;
    const std::string lead = Cat(
        "the job ", is_required ? "requires" : "prefers", " one domain of ", is_tier ? "network tier " : "",
        request.key.empty() ? Cat(request.tier) : Quoted(request.key.text()), ", but ");
    const auto domains = DomainsOf(request);
    if (!domains || network_ == nullptr)
      return Problem{unmet, Cat(lead, "the profile does not run TopologyPlacement"), "Enable that plugin."};
    if (lacks_named_topology_ || takeover_.inventory.Hides(is_tier ? "hypernodes" : "topologies"))
      return std::nullopt;
    const bool is_nowhere = has_nodes_ && domains->empty();
    if (is_tier) return ProblemOfTier(request, is_nowhere, lead, unmet);

    const Symbol key = network_->LabelOf(request);
    const bool has_own_levels =
        !request.topology.empty() &&
        takeover_.store().Find(kKaiTopologies, "", request.topology.text()) != nullptr;
    if (!request.topology.empty() && !has_own_levels)
      return Problem{
          is_nowhere ? unmet : Severity::kWarning,
          Cat(lead, "KAI Topology ", Quoted(request.topology.text()),
              " does not exist, so that is read as a node label", is_nowhere ? ", which no node has" : ""),
          "Create the Topology, or add it to the files."};
    if (is_nowhere)
      return Problem{unmet,
                     Cat(lead, "no node has the label ", Quoted(key.text()), DidYouMean(key.text(), keys_)),
                     "Label the nodes, or correct the key."};
    if (has_own_levels || request.by_value_alone || IsLevel(key)) return std::nullopt;
    return Problem{Severity::kWarning,
                   Cat(lead,
                       "the profile lacks that level: equal values count as one domain wherever they are, "
                       "and no wider level is tried"),
                   std::string(kListLevels)};
  }

  std::optional<Problem> ProblemOfTier(const Closeness& request, bool is_nowhere, const std::string& lead,
                                       Severity unmet) const {
    const std::string remedy = Cat(kListLevels, " Or create HyperNodes with that tier.");
    if (is_nowhere)
      return Problem{unmet, Cat(lead, "neither a HyperNode nor a level of the profile is that tier"), remedy};
    if (has_nodes_ && request.tier > depth_ && takeover_.store().List(kHyperNodes).empty())
      return Problem{
          Severity::kWarning,
          Cat(lead, "the profile has only ", Counted(depth_, "level"), ", so that is the whole cluster"),
          remedy};
    return std::nullopt;
  }

  const Takeover& takeover_;
  const NodeLabels& labels_;
  const Profile& profile_;
  Findings& findings_;
  std::string title_;
  bool has_nodes_;
  bool lacks_named_topology_ = false;
  const NetworkPlugin* network_ = nullptr;
  std::vector<std::string_view> keys_;
  std::set<std::string> levels_;
  ptrdiff_t depth_ = 0;
  // How many nodes have each list of levels.
  std::map<std::vector<std::string>, int64_t> hierarchies_;
};

}  // namespace

std::vector<ReadHierarchy> CheckTopology(const Takeover& takeover, std::span<const ReadUnit> units,
                                         Findings& findings) {
  const SchedulerView view = takeover.sandbox.View();
  NodeLabels labels;
  NodeSet(view.cluster.nodes()).ForEach([&](NodeId node) {
    for (const auto& [key, value] : view.cluster.node(node).labels) labels[key.text()].insert(value);
  });
  if (view.cluster.nodes().count() == 0 && !takeover.inventory.Hides("nodes"))
    findings.AddGap({"The nodes' topology labels and resources, as there are no nodes.",
                     takeover.inventory.is_live() ? "Check again once there are."
                                                  : "Add the output of kubectl get nodes -o yaml."});
  std::vector<ReadHierarchy> hierarchies;
  for (const auto& profile : view.profiles) {
    if (!takeover.scheduler_names.contains(profile->scheduler_name.text())) continue;
    ProfileTopology topology(takeover, view, labels, *profile, findings);
    topology.CheckArgs();
    topology.CheckRequests(units);
    topology.CheckTopologyObjects();
    topology.SuggestLevels();
    for (const auto& [levels, nodes] : topology.hierarchies())
      hierarchies.push_back({profile->scheduler_name.text(), levels, nodes});
  }
  return hierarchies;
}

}  // namespace muster::check
