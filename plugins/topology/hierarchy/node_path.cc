#include "plugins/topology/hierarchy/node_path.h"

#include <algorithm>
#include <ranges>

namespace muster::topology {
namespace {

// The label that a request means on a node with these levels; empty if it names a tier above them.
Symbol LevelOf(const Closeness& request, const Levels& levels) {
  if (request.key.empty()) {
    const int64_t tier = std::max<int64_t>(request.tier, 1);
    return tier > std::ssize(levels) ? Symbol() : levels[levels.size() - tier];
  }
  if (request.tier >= 0) return request.key;
  const auto named = std::ranges::find_if(levels, [&](const Symbol& level) {
    return std::string_view(level.text()).substr(level.text().find('/') + 1) == request.key.text();
  });
  return named == levels.end() ? request.key : *named;
}

// Returns the step for `request`, inserting it at `outside` if the path lacks it. Null if the node is in no
// such domain.
PathStep* StepFor(const Closeness& request, const Node& node, const Levels& levels, size_t outside,
                  std::vector<PathStep>& path) {
  if (request.key.empty() && levels.empty()) {
    const auto widest = std::ranges::find_if(
        path, [&](const PathStep& step) { return step.tier && *step.tier <= request.tier; });
    return widest == path.end() ? nullptr : &*widest;
  }
  const Symbol key = LevelOf(request, levels);
  const Symbol* value = key.empty() ? levels.data() : node.labels.Find(key);
  if (value == nullptr) return nullptr;
  const auto found = std::ranges::find(path.rbegin(), path.rend(), key, &PathStep::key);
  const bool has_wider = found != path.rend() && path.rend() - found > static_cast<ptrdiff_t>(outside) + 1;
  if (found != path.rend() && !(request.by_value_alone && has_wider)) return &*found;
  const size_t position = key.empty() ? 0 : IsHostLevel(key) ? path.size() : outside;
  return &*path.insert(path.begin() + static_cast<ptrdiff_t>(position), {key, *value});
}

// The position after the narrowest step that a request has marked.
size_t BelowMarks(const std::vector<PathStep>& path) {
  const auto is_marked = [](const PathStep& step) { return step.bound || step.preferred || step.layer; };
  return path.rend() - std::ranges::find_if(std::views::reverse(path), is_marked);
}

}  // namespace

bool PathOf(const Node& node, const Levels& levels, std::span<const HyperNodes::Step> hyper_nodes,
            const Requests& requests, std::vector<PathStep>& path) {
  path.clear();
  for (const auto& [tier, level, name] : hyper_nodes) path.push_back({level, name, tier});
  for (const Symbol& key : levels) {
    if (const Symbol* value = node.labels.Find(key)) path.push_back({key, *value});
  }
  for (const Closeness& request : requests.required) {
    PathStep* step = StepFor(request, node, levels, 0, path);
    if (step == nullptr) return false;
    step->bound = true;
  }
  // Only the narrowest required domain is a bound, since it lies inside the others.
  const size_t inside_bound = BelowMarks(path);
  for (size_t i = 0; i + 1 < inside_bound; ++i) path[i].bound = false;

  for (const Closeness& request : requests.preferred) {
    if (PathStep* step = StepFor(request, node, levels, BelowMarks(path), path)) step->preferred = true;
  }
  for (size_t layer = 0; layer < requests.sliced.size(); ++layer) {
    PathStep* step = StepFor(requests.sliced[layer], node, levels, BelowMarks(path), path);
    if (step == nullptr) return false;
    if (!step->layer) step->layer = static_cast<uint8_t>(layer);
  }
  return true;
}

}  // namespace muster::topology
