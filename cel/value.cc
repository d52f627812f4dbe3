#include "cel/value.h"

#include <array>

namespace muster::cel {

std::string_view TypeName(Kind kind) {
  static constexpr auto kNames = std::to_array<std::string_view>({"null_type",
                                                                  "bool",
                                                                  "int",
                                                                  "uint",
                                                                  "double",
                                                                  "string",
                                                                  "bytes",
                                                                  "list",
                                                                  "map",
                                                                  "optional_type",
                                                                  "type",
                                                                  "google.protobuf.Duration",
                                                                  "google.protobuf.Timestamp",
                                                                  "kubernetes.Quantity",
                                                                  "kubernetes.Semver",
                                                                  "net.IP",
                                                                  "net.CIDR",
                                                                  "string",
                                                                  "error",
                                                                  "dyn"});
  static_assert(kNames.size() == static_cast<size_t>(Kind::kAny) + 1);
  return kNames[static_cast<size_t>(kind)];
}

}  // namespace muster::cel
