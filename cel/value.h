#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

namespace muster::cel {

enum class Kind : uint8_t {
  kNull,
  kBool,
  kInt,
  kUint,
  kDouble,
  kString,
  kBytes,
  kList,
  kMap,
  kOptional,
  kType,
  kDuration,
  kTimestamp,
  kQuantity,
  kSemver,
  kIp,
  kCidr,
  kRegex,  // A constant pattern, compiled along with the expression.
  kError,
  kAny,  // Only in the parameters of a function.
};

// The name that CEL gives the type: "int", "net.IP".
std::string_view TypeName(Kind kind);

struct Entry;

// A CEL value or an error, in 16 bytes. It owns nothing: text, elements and objects stay in an Arena.
// An accessor may be called only for the kinds that it names.
class Value {
 public:
  Value() = default;  // null

  static Value Bool(bool value) { return {Kind::kBool, value ? 1 : 0}; }
  static Value Int(int64_t value) { return {Kind::kInt, value}; }
  static Value Uint(uint64_t value) { return {Kind::kUint, static_cast<int64_t>(value)}; }
  static Value Double(double value) { return {Kind::kDouble, std::bit_cast<int64_t>(value)}; }
  static Value Type(Kind kind) { return {Kind::kType, static_cast<int64_t>(kind)}; }
  static Value Duration(int64_t nanoseconds) { return {Kind::kDuration, nanoseconds}; }
  static Value Timestamp(int64_t seconds, uint32_t nanoseconds) {
    Value value(Kind::kTimestamp, seconds);
    value.size_ = nanoseconds;
    return value;
  }
  // A string, bytes, or an error with this message.
  static Value Text(Kind kind, std::string_view text) { return {kind, text.data(), text.size()}; }
  static Value String(std::string_view text) { return Text(Kind::kString, text); }
  static Value List(std::span<const Value> elements) {
    return {Kind::kList, elements.data(), elements.size()};
  }
  // `entries` are in the order of KeyBefore(). With `defaults_to_empty`, any other key selects an empty map.
  static Value Map(std::span<const Entry> entries, bool defaults_to_empty = false);
  static Value None() { return {Kind::kOptional, nullptr, 0}; }
  static Value Some(const Value* content) { return {Kind::kOptional, content, 1}; }
  // A quantity, semver, IP, CIDR or regex.
  static Value Object(Kind kind, const void* object) { return {kind, object, 0}; }

  Kind kind() const { return kind_; }
  bool is(Kind kind) const { return kind_ == kind; }
  bool failed() const { return is(Kind::kError); }
  bool is_number() const { return is(Kind::kInt) || is(Kind::kUint) || is(Kind::kDouble); }
  bool is_text() const { return is(Kind::kString) || is(Kind::kBytes); }

  bool as_bool() const { return bits_ != 0; }
  int64_t as_int() const { return bits_; }  // Also a duration's nanoseconds and a timestamp's seconds.
  uint64_t as_uint() const { return static_cast<uint64_t>(bits_); }
  double as_double() const { return std::bit_cast<double>(bits_); }
  Kind as_type() const { return static_cast<Kind>(bits_); }
  uint32_t timestamp_nanoseconds() const { return size_; }

  size_t size() const { return size_; }  // Bytes of text, elements or entries; 0 or 1 for an optional.
  std::string_view text() const { return {static_cast<const char*>(data_), size_}; }
  std::span<const Value> elements() const { return {static_cast<const Value*>(data_), size_}; }
  std::span<const Entry> entries() const;
  bool defaults_to_empty() const { return defaults_to_empty_; }
  bool has_content() const { return size_ != 0; }
  Value content() const { return object<Value>(); }
  template <typename T>
  const T& object() const {
    return *static_cast<const T*>(data_);
  }

 private:
  Value(Kind kind, int64_t bits) : kind_(kind), bits_(bits) {}
  Value(Kind kind, const void* data, size_t size)
      : kind_(kind), size_(static_cast<uint32_t>(size)), data_(data) {}

  Kind kind_ = Kind::kNull;
  bool defaults_to_empty_ = false;
  uint32_t size_ = 0;
  // NOLINTBEGIN(readability-identifier-naming): the check takes these for public members.
  union {
    int64_t bits_ = 0;
    const void* data_;
  };
  // NOLINTEND(readability-identifier-naming)
};

struct Entry {
  Value key;
  Value value;
};

inline Value Value::Map(std::span<const Entry> entries, bool defaults_to_empty) {
  Value map(Kind::kMap, entries.data(), entries.size());
  map.defaults_to_empty_ = defaults_to_empty;
  return map;
}

inline std::span<const Entry> Value::entries() const { return {static_cast<const Entry*>(data_), size_}; }

}  // namespace muster::cel
