#include "plugins/gang/marks/late_links.h"

#include <algorithm>
#include <set>

#include <absl/container/flat_hash_set.h>

#include "base/text.h"
#include "framework/plugin/unit.h"
#include "plugins/gang/dialects/well_known_keys.h"
#include "proto/kinds/kinds.h"
#include "proto/unavailable.h"

namespace muster::gang {
namespace {

// A controller links the pods of a large job one by one, so the wait goes on while links keep coming.
constexpr Duration kLinkQuietPeriod = std::chrono::seconds(5);
constexpr Duration kMaxLinkWait = std::chrono::minutes(1);

bool SkipsKaisGrouper(const Pod& pod) {
  static const Symbol kSkip("kai.scheduler/skip-podgrouper");
  return ValueOf(pod.annotations, kSkip) == "true";
}

}  // namespace

LateLinks::LateLinks(PluginHost& host, bool admits_volcano_groups) : host_(host) {
  const std::string& profile = host.scheduler_name().text();
  is_kai_ = profile == "kai-scheduler";
  if (!is_kai_ && profile != "volcano" && !admits_volcano_groups) return;
  link_ = is_kai_ ? Keys().kai_group : Keys().volcano_group;
  // Volcano's controller may not serve another name at all, and it groups pods by their controller.
  only_owned_pods_ = !is_kai_ && profile != "volcano";
  host.Watch({.type = is_kai_ ? &kKaiGroups : &kVolcanoGroups, .optional = true},
             [this](const WatchEvent& event) {
               api_is_absent_ =
                   event.type == WatchEvent::Type::kUnavailable && unavailable::IsNotServed(event.message);
             });
}

Verdict LateLinks::Check(const Pod& pod) {
  if (link_.empty() || api_is_absent_ || pod.imagined) return Verdict::Success();
  if (const Symbol* link = pod.annotations.Find(link_); link != nullptr && !link->empty()) {
    if (waits_by_uid_.erase(pod.uid) > 0) last_link_at_ = host_.loop().Now();
    return Verdict::Success();
  }
  if ((only_owned_pods_ && !pod.controller) || (is_kai_ && SkipsKaisGrouper(pod)) || !IsWaiting(pod))
    return Verdict::Success();
  return Verdict::Wait(Cat("waiting briefly for ", is_kai_ ? "KAI's pod-grouper" : "Volcano's controller",
                           " to add annotation ", link_.text()));
}

bool LateLinks::IsWaiting(const Pod& pod) {
  if (const auto known = waits_by_uid_.find(pod.uid); known != waits_by_uid_.end()) return known->second;
  const absl::Duration age = host_.loop().WallNow() - absl::FromUnixSeconds(pod.created_at);
  // A replica that does not lead only answers questions, and so starts no timer.
  if (!host_.leading()) return age < absl::FromChrono(kLinkQuietPeriod);
  if (age >= absl::FromChrono(kMaxLinkWait)) return false;
  waits_by_uid_[pod.uid] = true;
  waiting_.push_back({host_.loop().Now(), pod.ns, pod.name, pod.uid});
  if (waiting_.size() == 1) SetTimer();
  return true;
}

TimePoint LateLinks::EndOfWait(const Arrival& arrival) const {
  return std::min(std::max(arrival.at, last_link_at_) + kLinkQuietPeriod, arrival.at + kMaxLinkWait);
}

void LateLinks::EndWaits() {
  const TimePoint now = host_.loop().Now();
  absl::flat_hash_set<std::string> uids;
  std::set<std::string> gangs;
  for (; !waiting_.empty() && EndOfWait(waiting_.front()) <= now; waiting_.pop_front()) {
    const auto unlinked = waits_by_uid_.find(waiting_.front().uid);
    if (unlinked == waits_by_uid_.end()) continue;
    unlinked->second = false;
    const Arrival& arrival = released_.emplace_back(std::move(waiting_.front()));
    uids.insert(arrival.uid);
    const PodPtr pod = host_.FindPod(arrival.ns, arrival.name);
    if (const Unit* gang = pod ? host_.GangOf(*pod) : nullptr) gangs.insert(gang->key);
  }
  for (; !released_.empty() && released_.front().at + 2 * kMaxLinkWait <= now; released_.pop_front())
    waits_by_uid_.erase(released_.front().uid);
  SetTimer();
  if (!uids.empty()) host_.Requeue([&](const Pod& pod) { return uids.contains(pod.uid); });
  // A gang whose other members are being tried is not among the units that wait for this plugin.
  for (const std::string& key : gangs) host_.RequeueUnit(key);
}

void LateLinks::SetTimer() {
  if (waiting_.empty() && released_.empty()) return;
  const TimePoint due =
      waiting_.empty() ? released_.front().at + 2 * kMaxLinkWait : EndOfWait(waiting_.front());
  timer_ = host_.loop().After(due - host_.loop().Now(), [this] { EndWaits(); });
}

}  // namespace muster::gang
