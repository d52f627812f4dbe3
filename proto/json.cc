#include "proto/json.h"

#include <array>
#include <charconv>
#include <vector>

#include <absl/time/time.h>
#include <rapidjson/error/en.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include "base/check.h"
#include "base/text.h"
#include "proto/json_value.h"
#include "proto/meta.pb.h"

namespace muster {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using rapidjson::Value;
using JsonWriter = rapidjson::Writer<rapidjson::StringBuffer>;

constexpr int kMaxJsonDepth = 64;

bool IsInline(const FieldDescriptor& field) { return field.json_name() == "(inline)"; }

bool IsMap(const FieldDescriptor& field) {
  return field.is_repeated() && (field.message_type() == k8s::StringEntry::descriptor() ||
                                 field.message_type() == k8s::QuantityEntry::descriptor());
}

std::string_view TextOf(const Value& value) { return {value.GetString(), value.GetStringLength()}; }

// Errors gain their path on the way out, so success builds no strings.
absl::Status Expected(std::string_view wanted, const Value& found) {
  std::string shown = "null";
  if (found.IsString()) shown = Quoted(TextOf(found));
  if (found.IsBool()) shown = found.GetBool() ? "true" : "false";
  if (found.IsNumber()) shown = Cat(found.GetDouble());
  if (found.IsArray()) shown = "a list";
  if (found.IsObject()) shown = "an object";
  return absl::InvalidArgumentError(Cat(": expected ", wanted, ", found ", shown));
}

absl::Status Within(std::string_view step, const absl::Status& error) {
  return absl::InvalidArgumentError(Cat(step, error.message()));
}

absl::Status ReadQuantity(const Value& value, k8s::Quantity& quantity) {
  if (value.IsString()) {
    quantity.set_text(std::string(TextOf(value)));
  } else if (value.IsInt64()) {
    quantity.set_text(Cat(value.GetInt64()));
  } else if (value.IsNumber()) {
    std::array<char, 32> digits{};
    char* end = std::to_chars(digits.data(), digits.data() + digits.size(), value.GetDouble()).ptr;
    quantity.set_text(std::string(digits.data(), end));
  } else {
    return Expected("a quantity", value);
  }
  return absl::OkStatus();
}

template <typename TimeMessage>
absl::Status ReadTime(const Value& value, TimeMessage& message) {
  absl::Time time;
  if (!value.IsString() || !absl::ParseTime(absl::RFC3339_full, ToAbsl(TextOf(value)), &time, nullptr) ||
      time == absl::InfiniteFuture() || time == absl::InfinitePast()) {
    return Expected("an RFC 3339 time", value);
  }
  const timespec parts = absl::ToTimespec(time);
  message.set_seconds(parts.tv_sec);
  message.set_nanos(static_cast<int32_t>(parts.tv_nsec));
  return absl::OkStatus();
}

absl::Status ReadMessage(const Value& value, Message& message, int depth);

// Sets a singular field, or adds to a repeated one.
absl::Status ReadElement(const Value& value, const FieldDescriptor& field, Message& message, int depth) {
  using google::protobuf::Reflection;
  const Reflection& fields = *message.GetReflection();
  const auto store = [&](auto add, auto set, auto element) {
    (fields.*(field.is_repeated() ? add : set))(&message, &field, element);
    return absl::OkStatus();
  };
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_STRING:
      if (!value.IsString()) return Expected("a string", value);
      if (field.is_repeated()) {
        fields.AddString(&message, &field, std::string(TextOf(value)));
      } else {
        fields.SetString(&message, &field, std::string(TextOf(value)));
      }
      return absl::OkStatus();
    case FieldDescriptor::CPPTYPE_BOOL:
      if (!value.IsBool()) return Expected("true or false", value);
      return store(&Reflection::AddBool, &Reflection::SetBool, value.GetBool());
    case FieldDescriptor::CPPTYPE_INT32:
      if (!value.IsInt()) return Expected("a 32-bit integer", value);
      return store(&Reflection::AddInt32, &Reflection::SetInt32, value.GetInt());
    case FieldDescriptor::CPPTYPE_INT64:
      if (!value.IsInt64()) return Expected("a 64-bit integer", value);
      return store(&Reflection::AddInt64, &Reflection::SetInt64, value.GetInt64());
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return ReadMessage(value,
                         field.is_repeated() ? *fields.AddMessage(&message, &field)
                                             : *fields.MutableMessage(&message, &field),
                         depth + 1);
    default:
      InvariantBroken("the schema has a field type without a JSON form", std::source_location::current());
  }
}

absl::Status ReadMap(const Value& value, const FieldDescriptor& field, Message& message, int depth) {
  if (!value.IsObject()) return Expected("an object", value);
  const auto& fields = *message.GetReflection();
  const FieldDescriptor* key_field = field.message_type()->field(0);
  const int entries_before = fields.FieldSize(message, &field);
  for (const auto& member : value.GetObject()) {
    if (member.value.IsNull()) continue;
    const std::string key(TextOf(member.name));
    Message* entry = nullptr;
    for (int i = 0; i < entries_before && entry == nullptr; ++i) {
      Message* old = fields.MutableRepeatedMessage(&message, &field, i);
      if (old->GetReflection()->GetString(*old, key_field) == key) entry = old;
    }
    if (entry == nullptr) entry = fields.AddMessage(&message, &field);
    entry->GetReflection()->SetString(entry, key_field, key);
    const absl::Status read = ReadElement(member.value, *field.message_type()->field(1), *entry, depth);
    if (!read.ok()) return Within(Cat("[", Quoted(key), "]"), read);
  }
  return absl::OkStatus();
}

absl::Status ReadField(const Value& value, const FieldDescriptor& field, Message& message, int depth) {
  if (IsMap(field)) return ReadMap(value, field, message, depth);
  if (!field.is_repeated()) return ReadElement(value, field, message, depth);
  if (!value.IsArray()) return Expected("a list", value);
  for (rapidjson::SizeType i = 0; i < value.Size(); ++i) {
    const absl::Status read = ReadElement(value[i], field, message, depth);
    if (!read.ok()) return Within(Cat("[", i, "]"), read);
  }
  return absl::OkStatus();
}

absl::Status ReadMessage(const Value& value, Message& message, int depth) {
  const Descriptor* schema = message.GetDescriptor();
  if (schema == k8s::Quantity::descriptor())
    return ReadQuantity(value, dynamic_cast<k8s::Quantity&>(message));
  if (schema == k8s::Time::descriptor()) return ReadTime(value, dynamic_cast<k8s::Time&>(message));
  if (schema == k8s::MicroTime::descriptor()) return ReadTime(value, dynamic_cast<k8s::MicroTime&>(message));
  if (!value.IsObject()) return Expected("an object", value);
  if (depth > kMaxJsonDepth) return absl::InvalidArgumentError(Cat(": nested deeper than ", kMaxJsonDepth));
  for (int i = 0; i < schema->field_count(); ++i) {
    const FieldDescriptor& field = *schema->field(i);
    if (IsInline(field)) {
      if (absl::Status read = ReadElement(value, field, message, depth); !read.ok()) return read;
    } else if (const Value* member = JsonMember(value, field.json_name())) {
      const absl::Status read = ReadField(*member, field, message, depth);
      if (!read.ok()) return Within(Cat(".", field.json_name()), read);
    }
  }
  return absl::OkStatus();
}

void WriteText(std::string_view text, JsonWriter& out) {
  out.String(text.empty() ? "" : text.data(), static_cast<rapidjson::SizeType>(text.size()));
}

template <typename TimeMessage>
void WriteTime(const TimeMessage& time, const char* format, JsonWriter& out) {
  if (!time.has_seconds()) {
    out.Null();
    return;
  }
  const absl::Time instant = absl::FromUnixSeconds(time.seconds()) + absl::Nanoseconds(time.nanos());
  WriteText(absl::FormatTime(format, instant, absl::UTCTimeZone()), out);
}

void WriteMembers(const Message& message, JsonWriter& out);

void WriteMessage(const Message& message, JsonWriter& out) {
  const Descriptor* schema = message.GetDescriptor();
  if (schema == k8s::Quantity::descriptor()) {
    WriteText(dynamic_cast<const k8s::Quantity&>(message).text(), out);
  } else if (schema == k8s::Time::descriptor()) {
    WriteTime(dynamic_cast<const k8s::Time&>(message), "%E4Y-%m-%dT%H:%M:%SZ", out);
  } else if (schema == k8s::MicroTime::descriptor()) {
    WriteTime(dynamic_cast<const k8s::MicroTime&>(message), "%E4Y-%m-%dT%H:%M:%E6SZ", out);
  } else {
    out.StartObject();
    WriteMembers(message, out);
    out.EndObject();
  }
}

// `index` counts only for a repeated field.
void WriteElement(const Message& message, const FieldDescriptor& field, int index, JsonWriter& out) {
  const auto& fields = *message.GetReflection();
  const bool many = field.is_repeated();
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_STRING:
      WriteText(many ? fields.GetRepeatedString(message, &field, index) : fields.GetString(message, &field),
                out);
      break;
    case FieldDescriptor::CPPTYPE_BOOL:
      out.Bool(many ? fields.GetRepeatedBool(message, &field, index) : fields.GetBool(message, &field));
      break;
    case FieldDescriptor::CPPTYPE_INT32:
      out.Int(many ? fields.GetRepeatedInt32(message, &field, index) : fields.GetInt32(message, &field));
      break;
    case FieldDescriptor::CPPTYPE_INT64:
      out.Int64(many ? fields.GetRepeatedInt64(message, &field, index) : fields.GetInt64(message, &field));
      break;
    case FieldDescriptor::CPPTYPE_MESSAGE:
      WriteMessage(
          many ? fields.GetRepeatedMessage(message, &field, index) : fields.GetMessage(message, &field), out);
      break;
    default:
      InvariantBroken("the schema has a field type without a JSON form", std::source_location::current());
  }
}

void WriteField(const Message& message, const FieldDescriptor& field, JsonWriter& out) {
  const auto& fields = *message.GetReflection();
  if (IsMap(field)) {
    out.StartObject();
    for (int i = 0; i < fields.FieldSize(message, &field); ++i) {
      const Message& entry = fields.GetRepeatedMessage(message, &field, i);
      WriteElement(entry, *field.message_type()->field(0), 0, out);
      WriteElement(entry, *field.message_type()->field(1), 0, out);
    }
    out.EndObject();
  } else if (field.is_repeated()) {
    out.StartArray();
    for (int i = 0; i < fields.FieldSize(message, &field); ++i) WriteElement(message, field, i, out);
    out.EndArray();
  } else {
    WriteElement(message, field, 0, out);
  }
}

void WriteMembers(const Message& message, JsonWriter& out) {
  std::vector<const FieldDescriptor*> set_fields;
  message.GetReflection()->ListFields(message, &set_fields);
  for (const FieldDescriptor* field : set_fields) {
    if (IsInline(*field)) {
      WriteMembers(message.GetReflection()->GetMessage(message, field), out);
    } else {
      WriteText(field->json_name(), out);
      WriteField(message, *field, out);
    }
  }
}

}  // namespace

absl::Status ParseJson(std::string_view text, rapidjson::Document& document) {
  constexpr unsigned kFlags = rapidjson::kParseIterativeFlag;
  document.Parse<kFlags>(text.empty() ? "" : text.data(), text.size());
  if (!document.HasParseError()) return absl::OkStatus();
  return absl::InvalidArgumentError(Cat("invalid JSON at byte ", document.GetErrorOffset(), ": ",
                                        rapidjson::GetParseError_En(document.GetParseError())));
}

const Value* JsonMember(const Value& object, std::string_view key) {
  if (!object.IsObject()) return nullptr;
  for (const auto& member : object.GetObject()) {
    if (TextOf(member.name) == key) return member.value.IsNull() ? nullptr : &member.value;
  }
  return nullptr;
}

std::string_view JsonText(const Value& object, std::string_view key) {
  const Value* member = JsonMember(object, key);
  return member != nullptr && member->IsString() ? TextOf(*member) : std::string_view();
}

absl::Status FromJsonValue(const Value& value, Message& message) {
  const absl::Status read = ReadMessage(value, message, 0);
  return read.ok() ? read : Within(message.GetDescriptor()->name(), read);
}

absl::Status FromJson(std::string_view json, Message& message) {
  rapidjson::Document document;
  if (absl::Status parsed = ParseJson(json, document); !parsed.ok()) return parsed;
  return FromJsonValue(document, message);
}

std::string ToJson(const Message& message, const ResourceType* type) {
  rapidjson::StringBuffer buffer;
  JsonWriter out(buffer);
  if (type == nullptr) {
    WriteMessage(message, out);
  } else {
    out.StartObject();
    WriteText("apiVersion", out);
    WriteText(type->ApiVersion(), out);
    WriteText("kind", out);
    WriteText(type->kind, out);
    WriteMembers(message, out);
    out.EndObject();
  }
  return {buffer.GetString(), buffer.GetSize()};
}

}  // namespace muster
