#include "framework/plugin/accelerators.h"

#include <algorithm>
#include <cmath>

#include <absl/container/node_hash_map.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "base/text.h"
#include "framework/plugin/gang.h"

namespace muster {
namespace {

// Keeps sums over a cluster from overflowing.
constexpr int64_t kMaxCounted = 1'000'000;
// Pods can invent resource names, so the cache of their meanings needs a bound.
constexpr size_t kMaxMeanings = 100;

bool HasPart(std::string_view name, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](auto part) { return name.find(part) != std::string_view::npos; });
}

// Returns how many units of a resource the node advertises for each time-sliced GPU.
int64_t ReplicasOn(const Node& node) {
  static const Symbol kReplicas("nvidia.com/gpu.replicas");
  const Symbol* replicas = node.labels.Find(kReplicas);
  return replicas == nullptr ? 1 : std::max<int64_t>(ParseInt64(replicas->text()).value_or(1), 1);
}

bool NamesAccelerator(std::string_view name) {
  // NVIDIA's device plugin can name a resource after the model, as in nvidia.com/a100.
  const bool names_model =
      name.starts_with("nvidia.com/") && name.find_first_of("0123456789") != std::string::npos;
  return (names_model || HasPart(name, {"gpu", "/tpu", "npu", "/mig-", "neuron", "gaudi", "Ascend", "/mlu",
                                        "/dcu", "/xpu", "/ipu", "fpga", "accelerator"})) &&
         !NamesNoAccelerator(name);
}

struct AcceleratorsByProfile {
  explicit AcceleratorsByProfile(PluginHost& /*host*/) {}
  absl::node_hash_map<Symbol, Accelerators> measures;
};

}  // namespace

bool NamesNoAccelerator(std::string_view name) {
  if (HasPart(name, {"rdma", "sriov", "infiniband", "network", "dra.net", "mlx", "mlnx", "gpudirect",
                     "compute-domain"}))
    return true;
  constexpr std::array kWords{"nic", "nics", "net", "dranet", "efa", "eni", "roce", "ib", "cpu"};
  // A vendor's domain may end in ".net".
  const std::string plain = absl::StrReplaceAll(Cat(name, "/"), {{".net/", "/"}});
  const std::vector<std::string> words = absl::StrSplit(plain, absl::ByAnyChar("./-_"));
  return std::ranges::find_first_of(words, kWords) != words.end();
}

Accelerators& Accelerators::Of(PluginHost& host) {
  auto& measures = host.shared().Get<AcceleratorsByProfile>(host).measures;
  return measures.try_emplace(host.scheduler_name(), host.cluster()).first->second;
}

const Accelerators::Meaning& Accelerators::MeaningOf(const Symbol& resource) const {
  if (const auto known = meanings_.find(resource); known != meanings_.end()) return known->second;
  if (meanings_.size() >= kMaxMeanings) meanings_.clear();
  Meaning& meaning = meanings_[resource];
  const std::string& name = resource.text();
  if (listed_.empty() ? !NamesAccelerator(name) : std::ranges::count(listed_, resource) == 0) return meaning;

  meaning.is_percentage =
      name == "koordinator.sh/gpu" || HasPart(name, {"gpucores", "gpu-core", "percentage", "-ratio"});
  meaning.is_memory = !meaning.is_percentage && HasPart(name, {"gpumem", "gpu-mem", "memory"});
  if (meaning.is_percentage || meaning.is_memory) return meaning;
  // A MIG profile such as mig-3g.40gb begins with its number of slices, of which a GPU has seven.
  const size_t mig = name.find("/mig-");
  const int slices = mig == std::string::npos ? 7 : name[mig + 5] - '0';
  meaning.devices =
      (slices >= 1 && slices <= 7 ? slices / 7.0 : 1) / (name.ends_with("/millicores") ? 1000 : 1);
  return meaning;
}

int64_t Accelerators::Measure(const ResourceList& resources, std::optional<NodeId> node,
                              bool is_request) const {
  double devices = 0;
  int64_t percent = 0;
  bool uses_one = false;
  for (const auto& [name, amount] : resources) {
    if (name == CpuResource() || name == MemoryResource()) continue;
    const Meaning& meaning = MeaningOf(name);
    devices += meaning.devices * static_cast<double>(std::min(amount, kMaxCounted));
    if (meaning.is_percentage) percent = std::max(percent, std::min(amount, kMaxCounted));
    uses_one = uses_one || (meaning.is_memory && is_request);
  }
  if (devices == 0) {
    devices = percent > 0 ? static_cast<double>(percent) / 100 : static_cast<double>(uses_one);
  } else if (is_request && percent > 0 && percent < 100) {
    devices *= static_cast<double>(percent) / 100;
  } else if (node) {
    devices /= static_cast<double>(ReplicasOn(cluster_.node(*node)));
  }
  return devices > 0 ? std::max<int64_t>(std::llround(devices * kMilliPerDevice), 1) : 0;
}

int64_t Accelerators::On(NodeId node) const {
  for (const AcceleratorPlugin* plugin : plugins_) {
    if (const int64_t count = plugin->AcceleratorsOn(node); count > 0)
      return std::min(count, kMaxCounted) * kMilliPerDevice;
  }
  const int64_t milli = Measure(cluster_.node(node).allocatable, node, false);
  return milli == 0 && devices_ != nullptr ? devices_->On(node) : milli;
}

int64_t Accelerators::TakenBy(const Pod& pod, std::optional<NodeId> node) const {
  for (const AcceleratorPlugin* plugin : plugins_) {
    if (node && plugin->AcceleratorsOn(*node) > 0)
      return std::clamp<int64_t>(plugin->AcceleratorsTaken(pod, *node), 0, kMaxCounted) * kMilliPerDevice;
  }
  const int64_t milli = Measure(pod.spec.requests.amounts, node, true);
  return milli == 0 && devices_ != nullptr ? devices_->TakenBy(pod) : milli;
}

Symbol Accelerators::ResourceOn(NodeId node) const {
  for (const AcceleratorPlugin* plugin : plugins_) {
    if (plugin->AcceleratorsOn(node) > 0) return plugin->AcceleratorResource(node);
  }
  const Symbol* resource = FirstIn(cluster_.node(node).allocatable);
  return resource != nullptr ? *resource : Symbol();
}

bool Accelerators::Counts(const Symbol& resource) const {
  if (resource == CpuResource() || resource == MemoryResource()) return false;
  const Meaning& meaning = MeaningOf(resource);
  return meaning.devices > 0 || meaning.is_percentage || meaning.is_memory;
}

const Symbol* Accelerators::FirstIn(const ResourceList& resources) const {
  const Symbol* part = nullptr;
  for (const auto& [name, amount] : resources) {
    if (name == CpuResource() || name == MemoryResource()) continue;
    const Meaning& meaning = MeaningOf(name);
    if (meaning.devices > 0) return &name;
    if (part == nullptr && (meaning.is_percentage || meaning.is_memory)) part = &name;
  }
  return part;
}

std::vector<std::pair<Symbol, double>> Accelerators::UnitsOn(NodeId node) const {
  const ResourceList& allocatable = cluster_.node(node).allocatable;
  const Symbol* first = FirstIn(allocatable);
  if (first == nullptr) return {};
  constexpr auto kDevice = static_cast<double>(kMilliPerDevice);
  if (const Meaning meaning = MeaningOf(*first); meaning.devices == 0)
    return {
        {*first, kDevice / static_cast<double>(meaning.is_percentage ? 100 : AmountOf(allocatable, *first))}};
  std::vector<std::pair<Symbol, double>> units;
  const auto replicas = static_cast<double>(ReplicasOn(cluster_.node(node)));
  for (const auto& [name, amount] : allocatable) {
    if (const double devices = MeaningOf(name).devices; devices > 0)
      units.emplace_back(name, kDevice * devices / replicas);
  }
  return units;
}

const Pod& LargestMemberOf(const Gang& gang, const Accelerators& accelerators) {
  return *std::ranges::max_element(gang.members, {}, [&](const Member& member) {
            const PodSpec& spec = member.pod->spec;
            return std::tuple(member.wants_node() || member.state == Member::State::kLaterStage,
                              accelerators.TakenBy(*member.pod), !spec.resource_claims.empty(),
                              spec.requests.scored_cpu);
          })->pod;
}

}  // namespace muster
