#pragma once

#include <optional>
#include <span>

#include <absl/container/inlined_vector.h>
#include <absl/functional/function_ref.h>

#include "plugins/dra/inventory/matcher.h"

namespace muster::dra {

// The position of a device among the blocks of an Offer.
struct DeviceRef {
  bool operator==(const DeviceRef&) const = default;

  size_t block = 0;
  size_t index = 0;
};

// One Mask for each block of an Offer.
using Masks = absl::InlinedVector<Mask, 2>;

inline bool Has(const Masks& masks, DeviceRef ref) { return (masks[ref.block] & Bit(ref.index)) != 0; }
int64_t CountOf(const Masks& masks);
std::optional<DeviceRef> FirstOf(const Masks& masks);

// The devices that one node has for each request of some claims, and the bounds that follow by counting.
class Offer {
 public:
  struct Option {
    const Subrequest* sub = nullptr;
    int64_t count = 0;             // How many devices the subrequest takes; 0 if it cannot be met.
    Masks open;                    // The devices that it could take if no other request took any.
    Masks erring;                  // The devices that might be open, if a selector did not fail on them.
    bool exclusive = false;        // It cannot share any of its devices with other requests.
    std::vector<DeviceRef> order;  // The devices to try before all others.
  };
  struct Line {
    size_t claim = 0;
    const Request* request = nullptr;
    absl::InlinedVector<Option, 1> options;  // One for each subrequest, in the order in which to try them.
  };

  // With no `view`, all devices count as idle. All other arguments except `kept` must outlive the offer.
  Offer(std::span<const Requests* const> claims, std::span<const DeviceBlock* const> blocks,
        const Inventory& inventory, const Matcher& matcher, std::optional<View> view, const BlockMasks& kept);

  std::span<const Requests* const> claims() const { return claims_; }
  std::span<const DeviceBlock* const> blocks() const { return blocks_; }
  // One Line for each request of the claims, in order.
  std::span<const Line> lines() const { return lines_; }
  const DeviceBlock::Item& At(DeviceRef ref) const { return blocks_[ref.block]->items[ref.index]; }

  // Why a request for all devices cannot list them, such as an incomplete pool; usually empty.
  std::string_view pool_problem() const { return pool_problem_; }
  // A selected device that uses an unsupported feature; null if there is none.
  const Device* refused() const { return refused_; }
  // Whether a free device was left out because it is kept for a nominated pod.
  bool any_kept() const { return any_kept_; }
  bool any_erring() const { return any_erring_; }

  // Moves the first `count` options of each line to its end, but never its last one.
  void SkipOptions(size_t count);

  void SetOrder(absl::FunctionRef<std::vector<DeviceRef>(const Option&)> order_of);

  // An upper bound on how many sets of these claims can be served. Only 0 is a definite answer.
  int64_t Room() const;

  bool Busy(DeviceRef ref) const;
  const Amounts& Consumed(DeviceRef ref) const;
  Quantity Left(const Counter& counter) const;
  // Whether the counters that the device draws on have enough left for it.
  bool HasCounters(DeviceRef ref) const;

 private:
  Option OptionFor(const Subrequest& sub, const Matcher& matcher, const BlockMasks& kept);
  // How many times the subrequest could be allocated this device.
  int64_t TimesLeft(const Subrequest& sub, DeviceRef ref) const;
  int64_t RoomFor(const Option& option) const;
  bool HasDistinctValues(size_t claim, size_t constraint) const;

  std::span<const Requests* const> claims_;
  std::span<const DeviceBlock* const> blocks_;
  const Inventory& inventory_;
  std::optional<View> view_;
  absl::InlinedVector<Line, 2> lines_;
  std::string_view pool_problem_;
  const Device* refused_ = nullptr;
  bool any_kept_ = false;
  bool any_erring_ = false;
};

}  // namespace muster::dra
