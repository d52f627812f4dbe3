#include "sim/merge_patch.h"

#include <google/protobuf/message.h>

#include "base/check.h"
#include "proto/codec/json.h"

namespace muster::sim {
namespace {

using google::protobuf::FieldDescriptor;

void RemovePatchedKeys(const document::Value& patch, const FieldDescriptor& map,
                       google::protobuf::Message& object) {
  const auto& fields = *object.GetReflection();
  for (const document::Value& member : patch.children) {
    for (int i = fields.FieldSize(object, &map); i-- > 0;) {
      const auto& entry = fields.GetRepeatedMessage(object, &map, i);
      if (entry.GetReflection()->GetString(entry, map.message_type()->field(0)) != member.key) continue;
      fields.SwapElements(&object, &map, i, fields.FieldSize(object, &map) - 1);
      fields.RemoveLast(&object, &map);
    }
  }
}

// Removes what the patch replaces or nulls. Reading the patch into the object then does the rest.
void RemoveReplaced(const document::Value& patch, google::protobuf::Message& object) {
  const auto& fields = *object.GetReflection();
  std::vector<const FieldDescriptor*> present;
  fields.ListFields(object, &present);
  for (const document::Value& member : patch.children) {
    for (const FieldDescriptor* field : present) {
      if (field->json_name() != member.key) continue;
      if (member.type != document::Value::Type::kMap) {
        fields.ClearField(&object, field);
      } else if (field->is_repeated()) {
        RemovePatchedKeys(member, *field, object);
      } else {
        RemoveReplaced(member, *fields.MutableMessage(&object, field));
      }
    }
  }
}

}  // namespace

void ApplyMergePatch(std::string_view patch, google::protobuf::Message& object) {
  const absl::StatusOr<document::Value> parsed = document::ParseJson(patch);
  Check(parsed.ok(), "the patch is JSON");
  RemoveReplaced(*parsed, object);
  Check(FromTree(*parsed, object).ok(), "the patch suits the object");
}

}  // namespace muster::sim
