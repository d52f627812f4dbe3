// Any text, taken as a selector, ends in a result or an error with a message, and always in the same one.
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "base/check.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cel/device.h"

namespace muster::cel {
namespace {

void CheckMessage(const absl::Status& status) {
  const std::string_view message = FromAbsl(status.message());
  Check(status.ok() || (!message.empty() && IsUtf8(message)), "an error has a message that fits on a pod");
}

void TrySelector(std::string_view expression) {
  static const Device kDevice({.driver = "d",
                               .attributes = {{"i", int64_t{3}},
                                              {"b", true},
                                              {"s", std::string("héllo")},
                                              {"v", Semver{1, 2, 3, "rc.1"}},
                                              {"e/l", std::vector<AttributeScalar>{int64_t{1}, int64_t{2}}}},
                               .capacity = {{"q", Quantity(1024)}}});
  const absl::StatusOr<Selector> selector = Selector::Compile(expression);
  CheckMessage(selector.status());
  if (!selector.ok()) return;
  const absl::StatusOr<bool> matches = selector->Matches(kDevice);
  CheckMessage(matches.status());
  Check(matches == selector->Matches(kDevice), "a device always gives the same result");
}

}  // namespace
}  // namespace muster::cel

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  muster::cel::TrySelector({reinterpret_cast<const char*>(data), size});
  return 0;
}
