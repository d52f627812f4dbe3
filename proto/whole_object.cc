#include "proto/whole_object.h"

#include "base/text.h"
#include "proto/json.h"
#include "proto/json_value.h"
#include "proto/whole_object.pb.h"

namespace muster {
namespace {

enum class Part : uint8_t { kRoot, kMetadata, kOther };

// The depth is bounded by JsonValue::kMaxDepth.
void AppendJson(const JsonValue& value, Part part, std::string& out) {
  using Type = JsonValue::Type;
  const bool is_object = value.type == Type::kObject;
  if (!is_object && value.type != Type::kArray) {
    const bool is_null = value.type == Type::kNull || value.type == Type::kTooDeep;
    out += value.type == Type::kString ? JsonString(value.text) : value.text;
    if (is_null) out += "null";
    return;
  }
  out += is_object ? '{' : '[';
  const size_t start = out.size();
  for (const JsonValue& child : value.children) {
    if (part == Part::kRoot && (child.key == "apiVersion" || child.key == "kind")) continue;
    if (part == Part::kMetadata && child.key == "managedFields") continue;
    if (out.size() > start) out += ',';
    if (is_object) absl::StrAppend(&out, JsonString(child.key), ":");
    AppendJson(child, part == Part::kRoot && child.key == "metadata" ? Part::kMetadata : Part::kOther, out);
  }
  out += is_object ? '}' : ']';
}

}  // namespace

ResourceType WholeTypeOf(const ResourceType& type) {
  ResourceType whole = type;
  whole.prototype = PrototypeOf<k8s::WholeObject>;
  return whole;
}

absl::Status ReadWholeObject(const JsonValue& json, k8s::WholeObject& whole) {
  const JsonValue* metadata = json.Find("metadata");
  if (metadata == nullptr) return absl::InvalidArgumentError("expected an object with metadata");
  AppendJson(json, Part::kRoot, *whole.mutable_json());
  whole.mutable_json()->shrink_to_fit();
  return FromJsonValue(*metadata, *whole.mutable_metadata());
}

Object WholeOf(const google::protobuf::Message& object) {
  auto whole = std::make_shared<k8s::WholeObject>();
  *whole->mutable_metadata() = MetaOf(object);
  whole->set_json(ToJson(object));
  return whole;
}

}  // namespace muster
