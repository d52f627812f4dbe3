// Any text is a configuration or a clear error, and a configuration that is written out reads as the same.
#include "cmd/scheduler/registry.h"
#include "framework/config/loader.h"
#include "framework/config/writer.h"
#include "tests/fuzz/fuzz_target.h"

namespace muster::fuzz {
namespace {

absl::StatusOr<std::string> Rewritten(std::string_view text) {
  static const PluginCatalog kCatalog = BuiltinPlugins();
  const absl::StatusOr<Field> root = Field::Parse(text, "config.yaml");
  if (!root.ok()) return root.status();
  const absl::StatusOr<SchedulerConfig> config = ReadConfig(*root, kCatalog);
  if (!config.ok()) return config.status();
  return ConfigToYaml(*config, kCatalog);
}

}  // namespace

void TryProfile(std::string_view text) {
  const absl::StatusOr<std::string> once = Rewritten(text);
  CheckMessage(once.status());
  Check(!once.ok() || Rewritten(*once) == once, "what is written reads as the same");
}

}  // namespace muster::fuzz
