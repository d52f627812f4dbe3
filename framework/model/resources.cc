#include "framework/model/resources.h"

#include <absl/strings/match.h>

#include "base/text.h"

namespace muster {

const Symbol& CpuResource() {
  static const Symbol name("cpu");
  return name;
}

const Symbol& MemoryResource() {
  static const Symbol name("memory");
  return name;
}

const Symbol& EphemeralStorageResource() {
  static const Symbol name("ephemeral-storage");
  return name;
}

const Symbol& PodsResource() {
  static const Symbol name("pods");
  return name;
}

int64_t AmountOf(const ResourceList& list, const Symbol& name) {
  for (const ResourceAmount& entry : list) {
    if (entry.name == name) return entry.amount;
  }
  return 0;
}

bool IsExtendedResource(const Symbol& name) {
  return absl::StrContains(name.text(), "/") && !absl::StrContains(name.text(), "kubernetes.io/");
}

std::string FormatAmount(const Symbol& name, int64_t amount) {
  if (name == CpuResource()) return amount % 1000 == 0 ? Cat(amount / 1000) : Cat(amount, "m");
  const bool is_bytes =
      name == MemoryResource() || name == EphemeralStorageResource() || name.text().starts_with("hugepages-");
  if (!is_bytes || amount == 0) return Cat(amount);
  const bool binary = amount % (1 << 20) == 0 || amount % 1000 != 0;
  const int64_t step = binary ? 1024 : 1000;
  const std::string_view prefixes = binary ? "KMGTPE" : "kMGTPE";
  size_t steps = 0;
  for (; steps < prefixes.size() && amount % step == 0; ++steps) amount /= step;
  return steps == 0 ? Cat(amount) : Cat(amount, prefixes.substr(steps - 1, 1), binary ? "i" : "");
}

}  // namespace muster
