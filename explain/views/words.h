#pragma once

#include <string>
#include <string_view>

#include "proto/scheduler.pb.h"

// Formats answers as text for a terminal, and as JSON for programs.
namespace muster::explain {

// Returns the state in words, such as "gated" or "waits for room".
std::string_view WordsFor(v1::Gang::State state);
// Returns such as "2027-01-31T17:00:00Z (bound)"; empty for a gang that is not in the plan.
std::string ExpectedStartOf(const v1::Gang& gang);

std::string AsText(const v1::ExplainResponse& explanation);

// Returns indented JSON with every field, named as in the gRPC API's JSON form.
std::string AsJson(const google::protobuf::Message& message);

}  // namespace muster::explain
