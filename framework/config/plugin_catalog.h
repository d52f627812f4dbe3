#pragma once

#include <bitset>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include "base/document.h"

namespace muster {

class Plugin;
class PluginHost;

enum class ExtensionPoint : uint8_t {
  kPreEnqueue,
  kQueueSort,
  kPlacementGenerate,
  kPreFilter,
  kFilter,
  kPostFilter,
  kPreScore,
  kScore,
  kPlacementScore,
  kReserve,
  kPermit,
  kPreBind,
  kBind,
  kPostBind,
};
inline constexpr size_t kExtensionPointCount = static_cast<size_t>(ExtensionPoint::kPostBind) + 1;

class PointSet {
 public:
  PointSet() = default;
  PointSet(std::initializer_list<ExtensionPoint> points) {
    for (const ExtensionPoint point : points) Add(point);
  }
  void Add(ExtensionPoint point) { bits_.set(static_cast<size_t>(point)); }
  bool Contains(ExtensionPoint point) const { return bits_.test(static_cast<size_t>(point)); }

 private:
  std::bitset<kExtensionPointCount> bits_;
};

using PluginFactory = std::function<std::unique_ptr<Plugin>(PluginHost&)>;

// Describes a plugin to the configuration loader.
struct PluginInfo {
  std::string name;
  PointSet points;  // The extension points at which a profile may enable the plugin.
  // Reads the plugin's args, which may be absent, and reports mistakes through them. The loader has checked
  // and hidden `apiVersion` and `kind`.
  std::function<PluginFactory(const Field& args)> configure;
  bool on_by_default = false;
  int64_t default_weight = 1;
  // What the plugin lacks compared with upstream's. Logged as a warning if a file enables or tunes it.
  std::string limitation;
  // What is lost without the plugin. Logged as a warning for a profile that does not run it.
  std::string warning_if_disabled;
  // The profiles share the plugin's state, so those that give it args must all give the same.
  bool shares_args = false;
};

// Every plugin that a binary has. The default plugins run in this order.
using PluginCatalog = std::vector<PluginInfo>;

}  // namespace muster
