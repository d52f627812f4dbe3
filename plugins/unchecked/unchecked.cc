#include "plugins/unchecked/unchecked.h"

#include "base/text.h"
#include "framework/plugin/registration.h"

namespace muster {
namespace {

Verdict Unchecked(std::string_view what) {
  return Verdict::Invalid(Cat("Muster does not check ", what, " yet, and this pod needs that"));
}

class ClaimsGuard final : public PreFilterPlugin {
 public:
  PreFilterResult PreFilter(const PodContext& context) override {
    return {context.pod.spec.resource_claims.empty() ? Verdict::Skip() : Unchecked("resource claims")};
  }
};

}  // namespace

PluginInfo UncheckedClaimsInfo() {
  using enum ExtensionPoint;
  PluginInfo info = DescribePlugin<ClaimsGuard>("DynamicResources");
  info.points = {kPreEnqueue, kPreFilter, kFilter, kPostFilter, kScore, kReserve, kPreBind};
  info.configure = [](const Field& args) {
    args.AllowOnly({"filterTimeout", "bindingTimeout"});
    args["filterTimeout"].GoDuration({});
    args["bindingTimeout"].GoDuration({});
    return FactoryOf<ClaimsGuard>();
  };
  info.limitation = "it does not allocate devices yet, and keeps pods with resource claims Pending";
  return info;
}

}  // namespace muster
