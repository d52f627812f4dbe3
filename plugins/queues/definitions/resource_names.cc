#include "plugins/queues/definitions/resource_names.h"

#include <algorithm>

#include "base/quantity_text.h"
#include "base/text.h"

namespace muster::queues {
namespace {

constexpr std::string_view kClassPrefix = "deviceclass/";

}  // namespace

const Symbol& GpuResource() {
  static const Symbol kName("gpu");
  return kName;
}

Symbol DeviceResource(const Symbol& device_class, const Symbol& capacity) {
  return Symbol(Cat(capacity.text(), capacity.empty() ? "" : ".", kClassPrefix, device_class.text()));
}

std::optional<Symbol> ClassOf(const Symbol& resource) {
  const std::string_view name = resource.text();
  return name.starts_with(kClassPrefix) ? std::optional(Symbol(name.substr(kClassPrefix.size())))
                                        : std::nullopt;
}

Symbol CanonicalResource(std::string_view name) {
  constexpr std::string_view kAsInResourceQuota = ".deviceclass.resource.k8s.io/devices";
  constexpr std::string_view kAsInRequests = "deviceclass.resource.kubernetes.io/";
  if (name.ends_with(kAsInResourceQuota))
    return DeviceResource(Symbol(name.substr(0, name.size() - kAsInResourceQuota.size())));
  if (name.starts_with(kAsInRequests)) return DeviceResource(Symbol(name.substr(kAsInRequests.size())));
  return Symbol(name);
}

bool IsResourceName(std::string_view name) {
  if (name.find('/') != std::string_view::npos)
    return !name.starts_with("requests.") && !name.starts_with("limits.") &&
           (IsLabelKey(name) || name.find(kClassPrefix) != std::string_view::npos);
  return name == "cpu" || name == "memory" || name == "gpu" || name == "pods" ||
         name == "ephemeral-storage" || name.starts_with("hugepages-");
}

bool IsDevice(const Symbol& resource) {
  if (resource == CpuResource() || resource == MemoryResource()) return false;
  return resource == GpuResource() || resource.text().find('/') != std::string::npos;
}

int64_t UnitsPerWhole(const Symbol& resource) {
  return resource == CpuResource() || resource == GpuResource() ? 1000 : 1;
}

std::optional<int64_t> ParseAmount(const Symbol& resource, std::string_view text) {
  const std::optional<Thousandths> parsed = ParseQuantity(text);
  if (!parsed || *parsed < 0) return std::nullopt;
  return static_cast<int64_t>(std::min<Thousandths>(*parsed * UnitsPerWhole(resource) / 1000, kMaxAmount));
}

std::string AmountText(const Symbol& resource, int64_t amount) {
  if (resource != GpuResource()) return FormatAmount(resource, amount);
  return amount % 1000 == 0 ? Cat(amount / 1000) : Cat(static_cast<double>(amount) / 1000);
}

std::string DimensionText(const Dimension& dimension, const std::vector<Pool>& pools) {
  if (dimension.pool == kWholeCluster) return dimension.resource.text();
  return Cat(dimension.resource.text(), " in pool ", Quoted(pools[dimension.pool].name));
}

}  // namespace muster::queues
