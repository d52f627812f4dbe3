#pragma once

#include <algorithm>
#include <memory>
#include <memory_resource>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace muster::cel {

// Owns what values point to, and frees it all at once. It takes no memory until it is used.
class Arena {
 public:
  Arena() = default;
  explicit Arena(size_t first_block_bytes) : memory_(first_block_bytes) {}

  template <typename T>
  std::span<T> NewArray(size_t count) {
    static_assert(std::is_trivially_destructible_v<T>);
    if (count == 0) return {};
    T* first = std::pmr::polymorphic_allocator<T>(&memory_).allocate(count);
    std::uninitialized_default_construct_n(first, count);
    return {first, count};
  }

  template <typename T>
  std::span<const T> Copy(std::span<const T> items) {
    const std::span<T> copy = NewArray<T>(items.size());
    std::ranges::copy(items, copy.begin());
    return copy;
  }

  std::string_view Copy(std::string_view text) { return {Copy<char>(text).data(), text.size()}; }

  template <typename T>
  const T* Keep(T object) {
    if constexpr (std::is_trivially_destructible_v<T>) {
      return Copy<T>({&object, 1}).data();
    } else {
      return Adopt(std::make_shared<const T>(std::move(object)));
    }
  }

  template <typename T>
  const T* Adopt(std::shared_ptr<const T> object) {
    return static_cast<const T*>(objects_.emplace_back(std::move(object)).get());
  }

 private:
  std::pmr::monotonic_buffer_resource memory_{256};
  std::vector<std::shared_ptr<const void>> objects_;
};

}  // namespace muster::cel
