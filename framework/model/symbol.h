#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace muster {

// An interned string: four bytes, compared as an integer, and reclaimed with its last copy.
// Scheduling thread only. The default is the empty string.
class Symbol {
 public:
  Symbol() = default;
  explicit Symbol(std::string_view text);
  Symbol(const Symbol& other) : id_(other.id_) {
    if (id_ != 0) Retain(id_);
  }
  Symbol(Symbol&& other) noexcept : id_(std::exchange(other.id_, 0)) {}
  Symbol& operator=(Symbol other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Symbol() {
    if (id_ != 0) Release(id_);
  }

  const std::string& text() const;
  bool empty() const { return id_ == 0; }
  // Ids are reused and their order is arbitrary: they must never decide a placement.
  uint32_t id() const { return id_; }

  bool operator==(const Symbol&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Symbol& symbol) {
    return Hash::combine(std::move(hash), symbol.id_);
  }

  // How many distinct strings are interned now.
  static size_t LiveCount();

 private:
  static void Retain(uint32_t id);
  static void Release(uint32_t id);

  uint32_t id_ = 0;
};

}  // namespace muster
