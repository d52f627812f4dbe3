#pragma once

#include <string_view>

#include <absl/status/status.h>
#include <rapidjson/document.h>

#include "proto/resource_type.h"

// Parsed JSON, for the few readers that take several messages from one text.
namespace muster {

// Does not recurse, so no nesting can overflow the stack. An error gives the byte offset.
absl::Status ParseJson(std::string_view text, rapidjson::Document& document);

// Null if `object` is no object, lacks the key or has null there.
const rapidjson::Value* JsonMember(const rapidjson::Value& object, std::string_view key);

// Empty unless the member is a string.
std::string_view JsonText(const rapidjson::Value& object, std::string_view key);

// As FromJson.
absl::Status FromJsonValue(const rapidjson::Value& value, google::protobuf::Message& message);

}  // namespace muster
