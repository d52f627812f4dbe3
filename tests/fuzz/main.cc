// libFuzzer's entry point. MUSTER_FUZZ_TARGET names the parser.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <map>

#include "tests/fuzz/fuzz_target.h"

namespace muster::fuzz {
namespace {

using Target = void (*)(std::string_view);

Target ChosenTarget() {
  const std::map<std::string_view, Target> targets{{"cel", TryCel},           {"kubeconfig", TryKubeconfig},
                                                   {"profile", TryProfile},   {"quantity", TryQuantity},
                                                   {"selector", TrySelector}, {"watch", TryWatch}};
  const char* name = std::getenv("MUSTER_FUZZ_TARGET");  // NOLINT(concurrency-mt-unsafe): nothing sets any.
  Check(name != nullptr && targets.contains(name), "MUSTER_FUZZ_TARGET names a target");
  return targets.at(name);
}

}  // namespace
}  // namespace muster::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto kTarget = muster::fuzz::ChosenTarget();
  kTarget({reinterpret_cast<const char*>(data), size});
  return 0;
}
