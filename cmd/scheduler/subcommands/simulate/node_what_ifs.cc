#include "cmd/scheduler/subcommands/simulate/node_what_ifs.h"

#include <filesystem>
#include <map>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include "base/natural_order.h"
#include "base/text.h"
#include "cmd/scheduler/subcommands/console.h"
#include "cmd/scheduler/subcommands/level_names.h"
#include "explain/places.h"
#include "explain/unit_copy.h"
#include "framework/model/from_wire.h"
#include "proto/entries.h"
#include "sim/input/load_notes.h"
#include "sim/input/node_changes.h"

namespace muster {
namespace {

// One --add-nodes.
struct NodeOrder {
  std::optional<int64_t> count;
  std::string like;  // A file, a node or a selector; empty for the cluster's usual node.
};

bool IsFile(const std::string& path) {
  std::error_code unknown;
  return std::filesystem::is_regular_file(path, unknown);
}

// Takes COUNT, COUNT:LIKE and FILE, and also LIKE:COUNT and NODE=COUNT.
absl::StatusOr<NodeOrder> ParseNodeOrder(const std::string& text, const sim::ObjectStore& store) {
  const size_t first = text.find(':');
  const size_t last = text.find_last_of(":=");
  NodeOrder order{ParseInt64(text.substr(0, first)),
                  first == std::string::npos ? "" : text.substr(first + 1)};
  if (!order.count && IsFile(text)) return NodeOrder{.like = text};
  if (!order.count && last != std::string::npos &&
      (text[last] == ':' || store.Find(kNodes, "", text.substr(0, last)) || IsFile(text.substr(0, last))))
    order = {ParseInt64(text.substr(last + 1)), text.substr(0, last)};
  if (!order.count) {
    return absl::InvalidArgumentError(
        Cat("expected a count, as in 32, 32:NODE or 32:SELECTOR, or a file of nodes; found ", Quoted(text)));
  }
  if (*order.count < 1 || *order.count > sim::kMaxAddedNodes)
    return absl::InvalidArgumentError(
        Cat("expected from 1 to ", sim::kMaxAddedNodes, " nodes, found ", *order.count));
  return order;
}

// Returns a node of the most common size, among those with accelerators if there are any.
sim::NodeObject UsualNode(const std::vector<sim::NodeObject>& nodes, const SchedulerView& view) {
  absl::flat_hash_map<std::string, std::pair<int64_t, int64_t>> sizes;
  NodeSet(view.cluster.nodes()).ForEach([&](NodeId id) {
    const Node& node = view.cluster.node(id);
    sizes[node.name.text()] = {view.profiles[0]->accelerators->On(id),
                               AmountOf(node.allocatable, CpuResource())};
  });
  std::map<std::pair<int64_t, int64_t>, int64_t> counts;
  for (const sim::NodeObject& node : nodes) ++counts[sizes[node->metadata().name()]];
  return *std::ranges::max_element(nodes, {}, [&](const sim::NodeObject& node) {
    const auto& size = sizes.at(node->metadata().name());
    return std::tuple(size.first > 0, counts.at(size), size);
  });
}

// Returns the model's levels, the widest first. A label that the profile does not list is one too if a gang
// asks for it or its name says so, or all copies would form one domain of any size.
std::vector<std::string> LevelsOfModel(const k8s::Node& model, const SchedulerView& view) {
  const Node node{.name = Symbol(model.metadata().name()),
                  .labels = LabelsFromWire(model.metadata().labels())};
  explain::NodeLocator locator(*view.profiles[0]);
  view.units.ForEach([&](const QueuedUnit& queued) {
    if (queued.is_gang) locator.Learn(explain::CopyOf(queued, view).gang().root);
  });
  std::vector<Symbol> keys = locator.LevelsOf(node);
  for (const auto& [key, value] : node.labels) {
    const bool is_level = std::ranges::count(locator.asked_for(), key) > 0 || SoundsLikeALevel(key.text());
    if (is_level && std::ranges::count(keys, key) == 0) {
      const size_t domains = explain::CountDomains(view.cluster, key);
      keys.insert(
          std::ranges::find_if(
              keys, [&](const Symbol& each) { return explain::CountDomains(view.cluster, each) > domains; }),
          key);
    }
  }
  std::erase(keys, explain::HostnameLabel());
  std::vector<std::string> levels;
  std::ranges::transform(keys, std::back_inserter(levels), &Symbol::text);
  return levels;
}

// Returns the levels below the narrowest that the selector pins.
std::vector<std::string> OpenLevels(const k8s::Node& model, const std::vector<std::string>& pinned,
                                    const SchedulerView& view) {
  std::vector<std::string> levels;
  for (const std::string& level : LevelsOfModel(model, view)) {
    levels.push_back(level);
    if (std::ranges::count(pinned, level) > 0) levels.clear();
  }
  return levels;
}

std::string WhereNodesAre(const std::vector<sim::NodeObject>& nodes, const std::vector<std::string>& levels) {
  if (levels.empty()) return "";
  std::vector<std::string> domains;
  for (const sim::NodeObject& node : nodes) {
    const std::string* domain = FindEntry(node->metadata().labels(), levels.back());
    if (domain != nullptr && (domains.empty() || domains.back() != *domain)) domains.push_back(*domain);
  }
  return domains.empty() ? "" : Cat(", in ", levels.back(), " ", sim::SomeOf(domains));
}

absl::Status AddAsGiven(const std::vector<sim::NodeObject>& nodes, sim::ObjectStore& store) {
  for (const sim::NodeObject& node : nodes) {
    if (store.Find(kNodes, "", node->metadata().name())) {
      return absl::InvalidArgumentError(Cat("there is a node ", Quoted(node->metadata().name()),
                                            " already; for copies of it, put a count first, as in 32:FILE"));
    }
    k8s::Node added = *node;
    added.mutable_metadata()->clear_namespace_();
    store.Put(kNodes, added);
  }
  console::Note(Cat("added ", Counted(std::ssize(nodes), "node")));
  return absl::OkStatus();
}

// An order whose pattern has been found.
struct NodePurchase {
  sim::NodeCopies copies;
  std::vector<sim::NodeObject> as_given;
};

absl::StatusOr<NodePurchase> Resolve(const std::string& text, Sandbox& sandbox) {
  const sim::ObjectStore& store = sandbox.server.store();
  const absl::StatusOr<NodeOrder> order = ParseNodeOrder(text, store);
  if (!order.ok()) return order.status();
  sim::NodeChoice choice;
  if (IsFile(order->like)) {
    absl::StatusOr<std::vector<sim::NodeObject>> nodes = sim::ReadNodes(order->like);
    if (!nodes.ok()) return nodes.status();
    if (!order->count) return NodePurchase{.as_given = *std::move(nodes)};
    if (nodes->size() > 1)
      return absl::InvalidArgumentError(
          Cat(order->like, ": expected one node to copy, found ", nodes->size()));
    choice.nodes = *std::move(nodes);
  } else if (!order->like.empty()) {
    absl::StatusOr<sim::NodeChoice> selected = sim::SelectNodes(order->like, store);
    if (!selected.ok()) return selected.status();
    choice = *std::move(selected);
  } else {
    choice.nodes = sim::AllNodes(store);
    if (choice.nodes.empty())
      return absl::InvalidArgumentError("there is no node to copy; give one, as in 32:FILE");
  }
  const SchedulerView view = sandbox.View();
  const sim::NodeObject model = UsualNode(choice.nodes, view);
  return NodePurchase{{model, *order->count, OpenLevels(*model, choice.pinned, view)}};
}

absl::Status AddNodes(const std::string& text, Sandbox& sandbox) {
  const absl::StatusOr<NodePurchase> purchase = Resolve(text, sandbox);
  if (!purchase.ok()) return purchase.status();
  if (!purchase->as_given.empty()) return AddAsGiven(purchase->as_given, sandbox.server.store());
  const sim::NodeCopies& copies = purchase->copies;
  const absl::StatusOr<std::vector<sim::NodeObject>> added = sim::AddCopies(copies, sandbox.server.store());
  if (!added.ok()) return added.status();
  console::Note(Cat("added ", Counted(copies.count, "node"), " like ",
                    Quoted(copies.model->metadata().name()), WhereNodesAre(*added, copies.levels)));
  return absl::OkStatus();
}

absl::Status RemoveSelectedNodes(const std::vector<std::string>& selectors,
                                 const std::vector<std::string>& profiles, Sandbox& sandbox) {
  // All are selected first, since selectors may overlap, and a pod is made again only once.
  std::vector<sim::NodeObject> nodes;
  std::set<std::string, decltype(&NaturalLess)> names(&NaturalLess);
  for (const std::string& selector : selectors) {
    const absl::StatusOr<sim::NodeChoice> choice = sim::SelectNodes(selector, sandbox.server.store());
    if (!choice.ok()) return choice.status();
    for (const sim::NodeObject& node : choice->nodes) {
      if (names.insert(node->metadata().name()).second) nodes.push_back(node);
    }
  }
  if (nodes.empty()) return absl::OkStatus();
  sim::Removal removal = sim::RemoveNodes(nodes, profiles, sandbox.loop.WallNow(), sandbox.server.store());
  console::Note(
      Cat("removed ", Counted(std::ssize(nodes), "node"), ": ", sim::SomeOf({names.begin(), names.end()})));
  if (removal.recreated > 0)
    console::Note(
        Cat(Counted(removal.recreated, "pod"), " of the removed nodes had a controller, and came back"));
  if (!removal.lost.empty())
    console::Note(Cat(Counted(std::ssize(removal.lost), "pod"),
                      " without a controller would be lost: ", SomePods(removal.lost)));
  sandbox.omissions.lost = std::move(removal.lost);
  return absl::OkStatus();
}

}  // namespace

absl::Status ChangeNodes(const SimulateArguments& arguments, const std::vector<std::string>& profiles,
                         Sandbox& sandbox) {
  if (const absl::Status removed = RemoveSelectedNodes(arguments.remove_nodes, profiles, sandbox);
      !removed.ok())
    return absl::InvalidArgumentError(Cat("--remove-nodes: ", removed.message()));
  for (const std::string& order : arguments.add_nodes) {
    if (const absl::Status added = AddNodes(order, sandbox); !added.ok())
      return absl::InvalidArgumentError(Cat("--add-nodes: ", added.message()));
  }
  return absl::OkStatus();
}

std::string SomePods(const std::vector<sim::Omissions::PodOnNode>& pods) {
  constexpr size_t kShown = 20;
  std::vector<std::string> names;
  names.reserve(pods.size());
  for (const auto& [ns, name, node] : pods) names.push_back(Cat(ns, "/", name, " on ", node));
  return sim::SomeOf(names, kShown);
}

}  // namespace muster
