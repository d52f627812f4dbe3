#include "base/document_packing.h"

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace muster::document {
namespace {

// Writes seven bits to a byte, and sets the eighth on all but the last.
void PackNumber(size_t number, std::string& bytes) {
  for (; number >= 0x80; number >>= 7U) bytes.push_back(static_cast<char>(number | 0x80U));
  bytes.push_back(static_cast<char>(number));
}

void PackText(const std::string& text, std::string& bytes) {
  PackNumber(text.size(), bytes);
  bytes += text;
}

void PackValue(const Value& value, std::string& bytes) {
  PackNumber(static_cast<size_t>(value.type), bytes);
  PackNumber(value.line, bytes);
  if (value.type == Value::Type::kList) {
    PackNumber(value.items.size(), bytes);
    for (const ValuePtr& item : value.items) PackValue(*item, bytes);
  } else if (value.type == Value::Type::kMap) {
    PackNumber(value.members.size(), bytes);
    for (const Member& member : value.members) {
      PackText(member.key, bytes);
      PackNumber(member.line, bytes);
      PackValue(*member.value, bytes);
    }
  } else {
    PackNumber(value.flag ? 1 : 0, bytes);
    PackText(value.text, bytes);
    PackText(value.spelling, bytes);
  }
}

size_t TakeNumber(std::string_view& bytes) {
  size_t number = 0;
  for (unsigned shift = 0;; shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    number |= size_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return number;
  }
}

std::string_view TakeText(std::string_view& bytes) {
  const size_t size = TakeNumber(bytes);
  return std::exchange(bytes, bytes.substr(size)).substr(0, size);
}

ValuePtr TakeValue(std::string_view& bytes) {
  const auto value = std::make_shared<Value>();
  value->type = static_cast<Value::Type>(TakeNumber(bytes));
  value->line = static_cast<int>(TakeNumber(bytes));
  if (value->type == Value::Type::kList) {
    value->items.resize(TakeNumber(bytes));
    for (ValuePtr& item : value->items) item = TakeValue(bytes);
  } else if (value->type == Value::Type::kMap) {
    value->members.resize(TakeNumber(bytes));
    for (Member& member : value->members) {
      member.key = TakeText(bytes);
      member.line = static_cast<int>(TakeNumber(bytes));
      member.value = TakeValue(bytes);
    }
  } else {
    value->flag = TakeNumber(bytes) != 0;
    value->text = TakeText(bytes);
    value->spelling = TakeText(bytes);
  }
  return value;
}

}  // namespace

ValuePtr Pack(const Value& value) {
  Value packed{.type = Value::Type::kMap, .line = value.line};
  PackValue(value, packed.text);
  packed.text.shrink_to_fit();
  return std::make_shared<const Value>(std::move(packed));
}

ValuePtr Unpack(const ValuePtr& value) {
  if (value->type != Value::Type::kMap || value->text.empty()) return value;
  std::string_view bytes = value->text;
  return TakeValue(bytes);
}

}  // namespace muster::document
