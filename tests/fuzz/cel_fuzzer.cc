// Any text, taken as a selector, ends in a result or an error with a message, and always in the same one.
#include <string>
#include <vector>

#include "cel/device.h"
#include "tests/fuzz/fuzz_target.h"

namespace muster::fuzz {

void TryCel(std::string_view text) {
  using cel::AttributeScalar, cel::Device, cel::Quantity, cel::Selector, cel::Semver;
  static const Device kDevice({.driver = "d",
                               .attributes = {{"i", int64_t{3}},
                                              {"b", true},
                                              {"s", std::string("héllo")},
                                              {"v", Semver{1, 2, 3, "rc.1"}},
                                              {"e/l", std::vector<AttributeScalar>{int64_t{1}, int64_t{2}}}},
                               .capacity = {{"q", Quantity(1024)}}});
  const absl::StatusOr<Selector> selector = Selector::Compile(text);
  CheckMessage(selector.status());
  if (!selector.ok()) return;
  const absl::StatusOr<bool> matches = selector->Matches(kDevice);
  CheckMessage(matches.status());
  Check(matches == selector->Matches(kDevice), "a device always gives the same result");
}

}  // namespace muster::fuzz
