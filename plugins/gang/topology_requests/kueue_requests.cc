#include "plugins/gang/topology_requests/kueue_requests.h"

#include <algorithm>
#include <array>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include "base/document_tree.h"
#include "base/text.h"
#include "framework/model/labels.h"
#include "plugins/gang/topology_requests/annotated_levels.h"

namespace muster::gang {
namespace {

constexpr size_t kMaxSliceLayers = 3;

// Returns 0 if the text is not a valid size.
int64_t AsSliceSize(const std::string& text) {
  const int64_t size = ParseInt64(FromAbsl(absl::StripAsciiWhitespace(text))).value_or(0);
  return size >= 1 && size <= INT32_MAX ? size : 0;
}

Verdict Exclusive(const Pod& pod, std::string_view annotations) {
  return Verdict::Invalid(Cat("pod ", pod.name, " has more than one of the annotations ", annotations));
}

}  // namespace

bool KueueRequests::HasRequest(const Pod& pod) const {
  const auto has = [&](const Symbol& annotation) { return pod.annotations.Find(annotation) != nullptr; };
  const Symbol* unconstrained = pod.annotations.Find(unconstrained_);
  // A malformed value counts as a request, so that it is reported.
  bool fills_gaps = unconstrained != nullptr;
  if (bool value = false; fills_gaps && absl::SimpleAtob(unconstrained->text(), &value)) fills_gaps = value;
  return (has(required_) || has(preferred_) || has(slice_level_) || has(slice_layers_) || has(slice_size_) ||
          fills_gaps) &&
         !IsPinned(pod);
}

bool KueueRequests::IsPinned(const Pod& pod) const {
  const PodSpec& spec = pod.spec;
  if (spec.node_selector.Find(hostname_) != nullptr || std::ranges::count(spec.gates, gate_) > 0) return true;
  if (pod.annotations.Find(workload_) == nullptr) return false;
  // If the Topology has no host level, Kueue adds a node selector for each of its levels.
  if (std::vector<SliceLayer> layers; pod.annotations.Find(slice_layers_) != nullptr &&
                                      ReadLayers(pod, layers).passed() &&
                                      spec.node_selector.Find(layers[0].key) != nullptr) {
    return true;
  }
  return std::ranges::any_of(std::array{&required_, &preferred_, &slice_level_},
                             [&](const Symbol* annotation) {
                               const Symbol* key = pod.annotations.Find(*annotation);
                               return key != nullptr && spec.node_selector.Find(*key) != nullptr;
                             });
}

Verdict KueueRequests::Read(Gang& gang, std::span<const MemberId> by_rank) const {
  std::vector<PodSet> sets;
  absl::flat_hash_map<Symbol, std::vector<size_t>> by_name;
  for (const MemberId id : by_rank) {
    const Pod& pod = *gang.members[id].pod;
    if (!HasRequest(pod)) continue;
    PodSet own;
    if (Verdict verdict = ReadPod(pod, own); !verdict.passed()) return verdict;
    std::vector<size_t>& namesakes = by_name[own.name];
    auto found = std::ranges::find_if(namesakes, [&](size_t i) {
      return sets[i].closeness == own.closeness && sets[i].layers == own.layers;
    });
    if (found == namesakes.end()) {
      if (!namesakes.empty() && pod.annotations.Find(group_name_) != nullptr) {
        return Verdict::Invalid(Cat("pods ", gang.members[sets[namesakes[0]].members[0]].pod->name, " and ",
                                    pod.name, " share annotation ", group_name_.text(),
                                    " but ask for different topologies"));
      }
      found = namesakes.insert(namesakes.end(), sets.size());
      sets.push_back(std::move(own));
    }
    sets[*found].members.push_back(id);
  }

  for (const PodSet& set : sets) {
    const std::string name = set.name.empty() ? "pod set" : Cat("pod set ", Truncated(set.name.text(), 63));
    Verdict verdict = AddCloseGroup(gang, name, set.members, set.closeness);
    const std::string title = set.members.size() == gang.members.size() ? "" : Cat(name, ", ");
    if (verdict.passed()) verdict = AddSlices(gang, set.members, set.layers, title, ranks_, cluster_);
    if (!verdict.passed()) return verdict;
  }
  return Verdict::Success();
}

Verdict KueueRequests::ReadPod(const Pod& pod, PodSet& set) const {
  const Symbol* name = pod.annotations.Find(group_name_);
  if (name == nullptr) name = pod.labels.Find(pod_set_);
  if (name == nullptr) name = pod.annotations.Find(role_hash_);
  set.name = name != nullptr ? *name : ranks_.PositionOf(pod).role;

  Verdict verdict = ReadLevel(pod, required_, Closeness::Kind::kRequired, set.closeness);
  if (verdict.passed()) verdict = ReadLevel(pod, preferred_, Closeness::Kind::kPreferred, set.closeness);
  if (!verdict.passed()) return verdict;
  if (const Symbol* text = pod.annotations.Find(unconstrained_)) {
    bool unconstrained = false;
    if (!absl::SimpleAtob(text->text(), &unconstrained))
      return BadAnnotation(pod, unconstrained_, "true or false");
    if (unconstrained) set.closeness.push_back({.kind = Closeness::Kind::kUnconstrained});
  }
  if (set.closeness.size() > 1)
    return Exclusive(pod, Cat(required_.text(), ", ", preferred_.text(), " and ", unconstrained_.text()));
  return ReadSlices(pod, set.layers);
}

Verdict KueueRequests::ReadSlices(const Pod& pod, std::vector<SliceLayer>& layers) const {
  std::vector<Closeness> level;
  if (Verdict verdict = ReadLevel(pod, slice_level_, Closeness::Kind::kRequired, level); !verdict.passed())
    return verdict;
  const Symbol* size = pod.annotations.Find(slice_size_);
  if (pod.annotations.Find(slice_layers_) != nullptr) {
    if (level.empty() && size == nullptr) return ReadLayers(pod, layers);
    return Exclusive(pod,
                     Cat(slice_layers_.text(), " and ", (level.empty() ? slice_size_ : slice_level_).text()));
  }
  const auto lacks = [&](const Symbol& present, const Symbol& absent) {
    return Verdict::Invalid(
        Cat("pod ", pod.name, " has annotation ", present.text(), " but not ", absent.text()));
  };
  if (level.empty()) return size == nullptr ? Verdict::Success() : lacks(slice_size_, slice_level_);
  if (size == nullptr && pod.labels.Find(job_index_) == nullptr) return lacks(slice_level_, slice_size_);
  layers.push_back({level[0].key, size == nullptr ? 0 : AsSliceSize(size->text())});
  if (size != nullptr && layers[0].size == 0)
    return BadAnnotation(pod, slice_size_, "a whole number from 1 up");
  return Verdict::Success();
}

Verdict KueueRequests::ReadLayers(const Pod& pod, std::vector<SliceLayer>& layers) const {
  const auto malformed = [&] {
    return BadAnnotation(pod, slice_layers_,
                         Cat("a JSON list of 1 to ", kMaxSliceLayers,
                             R"( entries like {"topology":"example.com/rack","size":4})"));
  };
  const absl::StatusOr<document::Value> list =
      document::ParseJson(pod.annotations.Find(slice_layers_)->text());
  if (!list.ok() || list->type != document::Value::Type::kList || list->children.empty() ||
      list->children.size() > kMaxSliceLayers) {
    return malformed();
  }
  for (const document::Value& entry : list->children) {
    const document::Value* number = entry.Find("size");
    const int64_t size = number != nullptr ? AsSliceSize(number->text) : 0;
    if (size == 0 || !IsLabelKey(entry.TextAt("topology"))) return malformed();
    if (!layers.empty() && layers.back().size % size != 0) {
      return Verdict::Invalid(Cat("slice size ", size, " in annotation ", slice_layers_.text(), " of pod ",
                                  pod.name, " does not divide the size before it, ", layers.back().size));
    }
    layers.push_back({Symbol(entry.TextAt("topology")), size});
  }
  return Verdict::Success();
}

}  // namespace muster::gang
