#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/document.h"
#include "framework/plugin/cycle_points.h"
#include "framework/plugin/host.h"

namespace muster {

// A plugin that a profile enables and tunes under the name of the GangPlugin, which passes these calls on to
// it. The registry joins the two, so neither knows the other.
class GangExtension : public PostFilterPlugin {
 public:
  using Factory = std::function<std::unique_ptr<GangExtension>(PluginHost&)>;
  struct Info {
    std::vector<std::string_view> arg_names;
    std::function<Factory(const Field& args)> configure;
  };
};

}  // namespace muster
