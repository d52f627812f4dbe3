#include "plugins/dra/allocator/offer.h"

#include <algorithm>

namespace muster::dra {
namespace {

template <typename Visit>
void ForEachDevice(const Masks& masks, Visit visit) {
  for (size_t block = 0; block < masks.size(); ++block)
    ForEachBit(masks[block], [&](size_t index) { visit(DeviceRef{block, index}); });
}

}  // namespace

int64_t CountOf(const Masks& masks) {
  int64_t count = 0;
  for (const Mask mask : masks) count += std::popcount(mask);
  return count;
}

std::optional<DeviceRef> FirstOf(const Masks& masks) {
  for (size_t block = 0; block < masks.size(); ++block) {
    if (masks[block] != 0) return DeviceRef{block, static_cast<size_t>(std::countr_zero(masks[block]))};
  }
  return std::nullopt;
}

Offer::Offer(std::span<const Requests* const> claims, std::span<const DeviceBlock* const> blocks,
             const Inventory& inventory, const Matcher& matcher, std::optional<View> view,
             const BlockMasks& kept)
    : claims_(claims), blocks_(blocks), inventory_(inventory), view_(view) {
  for (size_t claim = 0; claim < claims.size(); ++claim) {
    for (const Request& request : claims[claim]->list) {
      Line& line = lines_.emplace_back(Line{claim, &request});
      for (const Subrequest& sub : request.subrequests) line.options.push_back(OptionFor(sub, matcher, kept));
    }
  }
}

Offer::Option Offer::OptionFor(const Subrequest& sub, const Matcher& matcher, const BlockMasks& kept) {
  Option option{.sub = &sub, .exclusive = !sub.admin};
  int64_t selected_count = 0;
  for (size_t s = 0; s < blocks_.size(); ++s) {
    const DeviceBlock& block = *blocks_[s];
    if (sub.all && !block.problem.empty()) pool_problem_ = block.problem;
    const Matches matches = matcher.MatchesOf(sub, block);
    const Mask taken = view_ && !sub.admin ? block.taken[*view_] : 0;
    Mask selected = matches.selected;
    ForEachBit(selected & block.shared & ~taken, [&](size_t index) {
      if (TimesLeft(sub, {s, index}) == 0) selected &= ~Bit(index);
    });
    Mask open = selected & matches.usable & ~taken;
    ForEachBit(open & block.drawing, [&](size_t index) {
      if (!HasCounters({s, index})) open &= ~Bit(index);
    });
    if (const auto others = kept.find(&block); others != kept.end() && !sub.admin) {
      any_kept_ |= (open & others->second) != 0;
      open &= ~others->second;
    }
    ForEachBit(selected & ~matches.usable, [&](size_t index) {
      if (!At({s, index}).device->defect.empty()) refused_ = At({s, index}).device;
    });
    selected_count += std::popcount(selected);
    option.open.push_back(open);
    option.erring.push_back(sub.all ? matches.erring : matches.erring & ~taken);
    option.exclusive &= (open & block.shared) == 0;
    any_erring_ |= option.erring.back() != 0;
  }
  const int64_t wanted = sub.all ? selected_count : sub.count;
  if (wanted <= CountOf(option.open) && wanted <= kMaxDevices) option.count = wanted;
  return option;
}

void Offer::SkipOptions(size_t count) {
  for (Line& line : lines_) {
    auto& options = line.options;
    if (options.size() > 1)
      std::ranges::rotate(options, options.begin() + std::min(count, options.size() - 1));
  }
}

void Offer::SetOrder(absl::FunctionRef<std::vector<DeviceRef>(const Option&)> order_of) {
  for (Line& line : lines_) {
    for (Option& option : line.options) option.order = order_of(option);
  }
}

bool Offer::Busy(DeviceRef ref) const {
  return view_ && (blocks_[ref.block]->busy[*view_] & Bit(ref.index)) != 0;
}

const Amounts& Offer::Consumed(DeviceRef ref) const {
  static const Amounts kIdle;
  return Busy(ref) ? inventory_.Consumed(At(ref).device->id, *view_) : kIdle;
}

Quantity Offer::Left(const Counter& counter) const {
  return view_ ? counter.limit - counter.used[*view_] : counter.limit;
}

bool Offer::HasCounters(DeviceRef ref) const {
  // A device that is in use has consumed its counters already.
  return Busy(ref) || std::ranges::all_of(At(ref).draws, [&](const Draw& draw) {
           return draw.amount <= Left(*draw.counter);
         });
}

int64_t Offer::TimesLeft(const Subrequest& sub, DeviceRef ref) const {
  const Device& device = *At(ref).device;
  if (sub.admin) return kNoLimit;
  if (!device.shared) return 1;
  const std::optional<Amounts> share = Consumption(device.capacity(), sub.capacity);
  return share ? SharesLeft(device.capacity(), Consumed(ref), *share) : 0;
}

int64_t Offer::RoomFor(const Option& option) const {
  if (option.count == 0) return 0;
  if (option.exclusive) return CountOf(option.open) / option.count;
  int64_t times = 0;
  ForEachDevice(option.open, [&](DeviceRef ref) { times += TimesLeft(*option.sub, ref); });
  // A request for all devices takes fewer as shared ones fill up.
  return option.sub->all ? times : times / option.count;
}

int64_t Offer::Room() const {
  if (!pool_problem_.empty()) return 0;
  int64_t room = kNoLimit;
  // Requests that use devices up compete for those that any of them could have.
  Masks contested(blocks_.size());
  int64_t demand = 0;
  for (const Line& line : lines_) {
    int64_t for_line = 0;
    int64_t fewest = kMaxDevices;
    for (const Option& option : line.options) {
      if (option.count == 0) continue;
      for_line += RoomFor(option);
      fewest = std::min(fewest, option.exclusive ? option.count : 0);
      for (size_t s = 0; s < contested.size() && option.exclusive; ++s) contested[s] |= option.open[s];
    }
    if (for_line == 0) return 0;
    room = std::min(room, for_line);
    demand += fewest;
  }
  for (size_t claim = 0; claim < claims_.size(); ++claim) {
    for (size_t i = 0; i < claims_[claim]->constraints.size(); ++i) {
      if (claims_[claim]->constraints[i].distinct && !HasDistinctValues(claim, i)) return 0;
    }
  }
  return demand == 0 ? room : std::min(room, CountOf(contested) / demand);
}

bool Offer::HasDistinctValues(size_t claim, size_t constraint) const {
  absl::flat_hash_set<Symbol> values;
  int64_t wanted = 0;
  for (const Line& line : lines_) {
    const Option& option = line.options[0];
    if (line.claim != claim || line.options.size() > 1 ||
        std::ranges::count(option.sub->constraints, constraint) == 0)
      continue;
    wanted += option.count;
    ForEachDevice(option.open, [&](DeviceRef ref) {
      if (const AttributeValues* found =
              At(ref).device->traits->Find(claims_[claim]->constraints[constraint].attribute))
        values.insert(found->begin(), found->end());
    });
  }
  return std::ssize(values) >= wanted;
}

}  // namespace muster::dra
