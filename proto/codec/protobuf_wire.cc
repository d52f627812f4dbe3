#include "proto/codec/protobuf_wire.h"

#include <cstdint>
#include <optional>

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include "base/text.h"
#include "proto/codec/undeclared.h"

namespace muster {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;

enum class WireType : uint8_t { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

constexpr int kMaxProtobufDepth = 64;
// A length is written before it is known, padded to this many bytes of 7 bits.
constexpr size_t kPaddedLengthBytes = 4;
constexpr size_t kMaxPaddedLength = (size_t{1} << (7 * kPaddedLengthBytes)) - 1;

struct WireField {
  int number = 0;
  WireType type = WireType::kVarint;
  std::string_view tag;
  std::string_view payload;  // Of a kBytes field, without its length.
  std::string_view whole;
};

bool TakeVarint(std::string_view& bytes, uint64_t& value) {
  value = 0;
  for (size_t i = 0; i < bytes.size() && i < 10; ++i) {
    const uint64_t byte = static_cast<unsigned char>(bytes[i]);
    value |= (byte & 0x7FU) << (7 * i);
    if (byte < 0x80U) {
      bytes.remove_prefix(i + 1);
      return true;
    }
  }
  return false;
}

std::optional<WireField> TakeField(std::string_view& bytes) {
  const std::string_view start = bytes;
  uint64_t tag = 0;
  if (!TakeVarint(bytes, tag) || tag < 8 || tag > UINT32_MAX) return std::nullopt;
  WireField field{.number = static_cast<int>(tag >> 3U),
                  .type = static_cast<WireType>(tag & 7U),
                  .tag = start.substr(0, start.size() - bytes.size())};
  uint64_t size = 0;
  switch (field.type) {
    case WireType::kVarint:
      if (uint64_t ignored = 0; !TakeVarint(bytes, ignored)) return std::nullopt;
      break;
    case WireType::kBytes:
      if (!TakeVarint(bytes, size)) return std::nullopt;
      break;
    case WireType::kFixed64:
      size = 8;
      break;
    case WireType::kFixed32:
      size = 4;
      break;
    default:
      return std::nullopt;
  }
  if (size > bytes.size()) return std::nullopt;
  field.payload = bytes.substr(0, size);
  bytes.remove_prefix(size);
  field.whole = start.substr(0, start.size() - bytes.size());
  return field;
}

void AppendVarint(uint64_t value, std::string& out) {
  for (; value >= 0x80U; value >>= 7U) out.push_back(static_cast<char>(value | 0x80U));
  out.push_back(static_cast<char>(value));
}

// Go writes the zero value of a field that is not set, unless it is a pointer or a list.
bool IsZero(const WireField& field) {
  if (field.type == WireType::kBytes) return field.payload.empty();
  return field.whole.find_first_not_of('\0', field.tag.size()) == std::string_view::npos;
}

bool CopyDeclared(std::string_view bytes, const Descriptor& schema, int depth, std::string& out) {
  if (depth > kMaxProtobufDepth) return false;
  while (!bytes.empty()) {
    const std::optional<WireField> field = TakeField(bytes);
    if (!field) return false;
    const FieldDescriptor* declared = schema.FindFieldByNumber(field->number);
    if (declared == nullptr) {
      if (UndeclaredListOf(schema) != nullptr && !IsZero(*field))
        AppendBytesField(kUndeclaredNumber, Cat("#", field->number), out);
      continue;
    }
    // Kinds that are read with one message may use a number differently.
    if (declared->type() == FieldDescriptor::TYPE_STRING && field->type != WireType::kBytes) continue;
    const Descriptor* nested = declared->message_type();
    if (nested == nullptr) {
      out.append(field->whole);
      continue;
    }
    if (field->type != WireType::kBytes) return false;
    out.append(field->tag);
    const size_t length_at = out.size();
    out.append(kPaddedLengthBytes, '\0');
    if (!CopyDeclared(field->payload, *nested, depth + 1, out)) return false;
    const size_t length = out.size() - length_at - kPaddedLengthBytes;
    if (length > kMaxPaddedLength) return false;
    for (size_t i = 0; i < kPaddedLengthBytes; ++i) {
      const size_t more = i + 1 < kPaddedLengthBytes ? 0x80U : 0U;
      out[length_at + i] = static_cast<char>(((length >> (7 * i)) & 0x7FU) | more);
    }
  }
  return true;
}

}  // namespace

bool ForEachBytesField(std::string_view message, absl::FunctionRef<void(int, std::string_view)> visit) {
  while (!message.empty()) {
    const std::optional<WireField> field = TakeField(message);
    if (!field) return false;
    if (field->type == WireType::kBytes) visit(field->number, field->payload);
  }
  return true;
}

std::string_view BytesField(std::string_view message, int number) {
  std::string_view found;
  const bool sound = ForEachBytesField(message, [&](int each, std::string_view bytes) {
    if (each == number) found = bytes;
  });
  return sound ? found : std::string_view();
}

void AppendBytesField(int number, std::string_view bytes, std::string& message) {
  AppendVarint((static_cast<uint64_t>(number) << 3U) | static_cast<uint64_t>(WireType::kBytes), message);
  AppendVarint(bytes.size(), message);
  message.append(bytes);
}

bool ParseDeclaredFields(std::string_view bytes, google::protobuf::Message& message) {
  thread_local std::string declared;
  declared.clear();
  return CopyDeclared(bytes, *message.GetDescriptor(), 0, declared) && message.ParseFromString(declared);
}

}  // namespace muster
