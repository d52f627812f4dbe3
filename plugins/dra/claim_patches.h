#pragma once

#include <span>

#include <absl/time/time.h>

#include "plugins/dra/claims.h"
#include "proto/api_server.h"

// The requests that change a claim. Each applies only to the version that it was made for, so it is safe to
// repeat and never overrules someone else's write. Most are merge patches, which keep the fields that Muster
// does not know.
namespace muster::dra {

ApiRequest SetProtection(const Claim& claim, bool wanted);
ApiRequest SetAllocation(const Claim& claim, const Allocation& allocation,
                         std::span<const Consumer> consumers, absl::Time now);
ApiRequest SetConsumers(const Claim& claim, std::span<const Consumer> consumers);
ApiRequest ClearAllocation(const Claim& claim);
ApiRequest DeleteClaim(const Claim& claim);

// For a claim that has `wire`. In applying a patch the server encodes opaque parameters anew, and then
// refuses the spec or the allocation as changed unless they were in its own form. An update in protobuf keeps
// their bytes.
ApiRequest ProtectByUpdate(const Claim& claim);
ApiRequest SetConsumersByUpdate(const Claim& claim, std::span<const Consumer> consumers);

}  // namespace muster::dra
