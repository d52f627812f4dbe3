#include "framework/model/requests.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include "base/quantity_text.h"
#include "base/text.h"
#include "proto/node.pb.h"
#include "proto/pod.pb.h"

namespace muster {
namespace {

using WireQuantities = google::protobuf::RepeatedPtrField<k8s::QuantityEntry>;

// Exact amounts by name. An explicit zero is kept apart from a missing entry. Names point into the wire
// object.
class ExactAmounts {
 public:
  using Entry = std::pair<std::string_view, Thousandths>;

  bool Has(std::string_view name) const { return PositionOf(name) < entries_.size(); }

  Thousandths& operator[](std::string_view name) {
    const size_t position = PositionOf(name);
    if (position < entries_.size()) return entries_[position].second;
    if (position >= kMaxScanned) later_[ToAbsl(name)] = position;
    return entries_.emplace_back(name, 0).second;
  }

  void Add(const ExactAmounts& other) {
    for (const auto& [name, amount] : other.entries_) (*this)[name] += amount;
  }
  void RaiseTo(const ExactAmounts& other) {
    for (const auto& [name, amount] : other.entries_) {
      Thousandths& own = (*this)[name];
      own = std::max(own, amount);
    }
  }
  const auto& entries() const { return entries_; }

  ResourceList RoundedUp(int64_t limit) const {
    ResourceList list;
    list.reserve(entries_.size());
    for (const auto& [name, amount] : entries_) {
      if (amount == 0) continue;
      const Thousandths rounded = name == "cpu" ? amount : (amount + 999) / 1000;
      list.push_back({Symbol(name), static_cast<int64_t>(std::min<Thousandths>(rounded, limit))});
    }
    std::ranges::sort(list, [](const auto& a, const auto& b) { return a.name.text() < b.name.text(); });
    return list;
  }

 private:
  static constexpr size_t kMaxScanned = 8;

  // Returns the entry's index, or the number of entries if there is none of this name.
  size_t PositionOf(std::string_view name) const {
    for (size_t i = 0; i < std::min(entries_.size(), kMaxScanned); ++i) {
      if (entries_[i].first == name) return i;
    }
    const auto found = later_.empty() ? later_.end() : later_.find(ToAbsl(name));
    return found == later_.end() ? entries_.size() : found->second;
  }

  absl::InlinedVector<Entry, 4> entries_;
  // The indexes of the entries beyond the first kMaxScanned.
  absl::flat_hash_map<absl::string_view, size_t> later_;
};

constexpr int64_t kDefaultMilliCpu = 100;
constexpr int64_t kDefaultMemory = int64_t{200} << 20;

class RequestReader {
 public:
  RequestReader(const k8s::Pod& pod, Symbol& defect) : pod_(pod), defect_(defect) {
    resize_infeasible_ =
        std::ranges::any_of(pod.status().conditions(), [](const k8s::PodCondition& condition) {
          return condition.type() == "PodResizePending" && condition.reason() == "Infeasible";
        });
    for (const auto* list : {&pod.status().container_statuses(), &pod.status().init_container_statuses()}) {
      for (const k8s::ContainerStatus& status : *list) {
        if (status.has_resources()) statuses_.try_emplace(status.name(), &status);
      }
    }
  }

  // `defaults` stand in for what a container leaves out.
  ExactAmounts Total(const ExactAmounts& defaults) {
    ExactAmounts total;
    for (const auto& container : pod_.spec().containers()) total.Add(OfContainer(container, true, defaults));
    ExactAmounts sidecars;
    ExactAmounts start_up_peak;
    for (const auto& container : pod_.spec().init_containers()) {
      const ExactAmounts own = OfContainer(container, IsSidecar(container), defaults);
      if (IsSidecar(container)) {
        total.Add(own);
        sidecars.Add(own);
        continue;
      }
      // The total covers the sidecars' other resources already.
      for (const auto& [name, amount] : own.entries()) {
        Thousandths& peak = start_up_peak[name];
        peak = std::max(peak, amount + sidecars[name]);
      }
    }
    total.RaiseTo(start_up_peak);

    if (HasPodLevelRequests()) {
      const ExactAmounts pod_level = Resized(pod_.spec().resources(), &pod_.status());
      for (const auto& [name, amount] : pod_level.entries()) {
        if (name == "cpu" || name == "memory" || name.starts_with("hugepages-")) total[name] = amount;
      }
    }
    total.Add(Read(pod_.spec().overhead()));
    return total;
  }

  bool HasPodLevelRequests() const { return !pod_.spec().resources().requests().empty(); }

 private:
  ExactAmounts Read(const WireQuantities& wire) {
    ExactAmounts amounts;
    for (const auto& entry : wire) {
      const auto amount = ParseQuantity(entry.value().text());
      const bool readable = amount && *amount >= 0;
      amounts[entry.key()] = readable ? *amount : Thousandths(kMaxAmount + 1) * 1000;
      if (readable) continue;
      defect_ = Symbol(Cat("the request for ", Quoted(entry.key()), " is ", Quoted(entry.value().text()),
                           ", which is not a quantity of zero or more"));
    }
    return amounts;
  }

  // While a resize is under way the node may hold the old size or the new one.
  template <typename Status>
  ExactAmounts Resized(const k8s::ResourceRequirements& wanted, const Status* status) {
    if (status == nullptr || !status->has_resources()) return Read(wanted.requests());
    ExactAmounts amounts = Read(status->resources().requests());
    amounts.RaiseTo(Read(status->allocated_resources()));
    if (!resize_infeasible_) amounts.RaiseTo(Read(wanted.requests()));
    return amounts;
  }

  const k8s::ContainerStatus* StatusOf(const k8s::Container& container) const {
    const auto found = statuses_.find(container.name());
    return found == statuses_.end() ? nullptr : found->second;
  }

  ExactAmounts OfContainer(const k8s::Container& container, bool resizable, const ExactAmounts& defaults) {
    ExactAmounts amounts = Resized(container.resources(), resizable ? StatusOf(container) : nullptr);
    for (const auto& [name, amount] : defaults.entries()) {
      if (!amounts.Has(name)) amounts[name] = amount;
    }
    return amounts;
  }

  const k8s::Pod& pod_;
  Symbol& defect_;
  // The statuses that report resources, by container name.
  absl::flat_hash_map<absl::string_view, const k8s::ContainerStatus*> statuses_;
  bool resize_infeasible_ = false;
};

}  // namespace

bool IsSidecar(const k8s::Container& init_container) { return init_container.restart_policy() == "Always"; }

PodRequests RequestsFromWire(const k8s::Pod& wire, Symbol& defect) {
  RequestReader reader(wire, defect);
  const ExactAmounts real = reader.Total({});
  // With pod-level requests, upstream assumes a default only for a resource that nothing in the pod names.
  ExactAmounts defaults;
  if (!reader.HasPodLevelRequests() || !real.Has("cpu")) defaults["cpu"] = kDefaultMilliCpu;
  if (!reader.HasPodLevelRequests() || !real.Has("memory")) defaults["memory"] = kDefaultMemory * 1000;
  const ResourceList scored = reader.Total(defaults).RoundedUp(kMaxAmount + 1);
  return {.amounts = real.RoundedUp(kMaxAmount + 1),
          .scored_cpu = AmountOf(scored, CpuResource()),
          .scored_memory = AmountOf(scored, MemoryResource())};
}

void SetRequests(Pod& pod, ResourceList amounts) {
  std::erase_if(amounts, [](const ResourceAmount& each) { return each.amount <= 0; });
  pod.spec.requests.scored_cpu = AmountOf(amounts, CpuResource());
  pod.spec.requests.scored_memory = AmountOf(amounts, MemoryResource());
  pod.spec.requests.amounts = std::move(amounts);
}

ResourceList AllocatableFromWire(const k8s::Node& wire) {
  ExactAmounts amounts;
  for (const auto& entry : wire.status().allocatable()) {
    amounts[entry.key()] = std::max<Thousandths>(ParseQuantity(entry.value().text()).value_or(0), 0);
  }
  return amounts.RoundedUp(kMaxAmount);
}

}  // namespace muster
