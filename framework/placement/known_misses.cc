#include "framework/placement/known_misses.h"

#include <algorithm>

#include "base/text.h"
#include "framework/plugin/queue_order.h"

namespace muster {
namespace {

constexpr size_t kMaxKnownMisses = 4096;
// What signing a member and telling it the reason costs, in evaluations of one node.
constexpr uint64_t kStepsPerRepeatedMember = 100;

}  // namespace

std::string HoldBlame::SayTo(const Unit& unit) const {
  // Through a rule between pods, a hold can keep others off nodes besides its own.
  const bool may_know = ns == unit.ready[0]->ns;
  return Cat("Room that would do is held for ",
             ns.empty()                  ? "another job"
             : may_know                  ? title
             : title.starts_with("pod ") ? "a pod of another namespace"
                                         : "a gang of another namespace",
             ".");
}

std::string AddendumOf(const Unit& unit, const std::optional<HoldBlame>& blame,
                       std::span<const Verdict> verdicts) {
  std::string message;
  for (const Verdict& verdict : verdicts) {
    // As upstream, a success makes the earlier plugins' failures beside the point.
    if (verdict.code == Verdict::Code::kSuccess) message.clear();
    if (!message.empty() && !verdict.message.empty()) message += message.ends_with('.') ? " " : ", ";
    message += verdict.message;
  }
  return blame ? Cat(blame->SayTo(unit), message.empty() ? "" : " ", message) : message;
}

std::vector<size_t> AwaitedPluginsOf(const Profile& profile, std::vector<size_t> rejecting,
                                     std::span<const Verdict> verdicts) {
  std::vector<size_t> plugins = std::move(rejecting);
  for (const auto& hook : profile.placement_generate) plugins.push_back(hook.index);
  for (size_t i = 0; i < verdicts.size(); ++i) {
    if (verdicts[i].code != Verdict::Code::kSkip) plugins.push_back(profile.post_filter[i].index);
  }
  std::ranges::sort(plugins);
  plugins.erase(std::ranges::unique(plugins).begin(), plugins.end());
  return plugins;
}

void KnownMisses::Add(const Profile& profile, Miss miss) {
  if (std::exchange(version_, cluster_.version()) != cluster_.version() ||
      by_shape_.size() >= kMaxKnownMisses)
    Forget();
  if (std::string key = ShapeOf(miss.unit, profile, cluster_, holds_).key; !key.empty())
    by_shape_.insert_or_assign(std::move(key), std::move(miss));
}

std::optional<Decision> KnownMisses::Repeat(const Unit& unit, const Profile& profile) {
  if (version_ != cluster_.version()) Forget();
  if (by_shape_.empty() || unit.ready.empty()) return std::nullopt;
  const auto found = by_shape_.find(ShapeOf(unit, profile, cluster_, holds_).key);
  // Fewer holds may count against a unit that is ahead.
  if (found == by_shape_.end() || !QueueOrder(*profile.queue_sort)(found->second.unit, unit))
    return std::nullopt;
  const Miss& miss = found->second;
  if (miss.blame && unit.run.seconds < miss.unit.run.seconds) return std::nullopt;
  std::vector<Verdict> verdicts;
  for (size_t i = 0; i < miss.verdicts.size(); ++i) {
    std::optional<Verdict> verdict = profile.post_filter[i]->Repeat(unit, miss.verdicts[i]);
    if (!verdict) return std::nullopt;
    verdicts.push_back(*std::move(verdict));
  }
  return Decision{.rejections = RejectAll(unit, miss.wording.With(AddendumOf(unit, miss.blame, verdicts))),
                  .rejecting_plugins = miss.rejecting_first_member,
                  .awaited_plugins = AwaitedPluginsOf(profile, miss.rejecting_any_member, verdicts),
                  .steps = kStepsPerRepeatedMember * unit.ready.size()};
}

void KnownMisses::Forget() {
  if (!by_shape_.empty()) by_shape_.clear();
}

}  // namespace muster
