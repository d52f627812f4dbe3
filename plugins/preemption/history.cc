#include "plugins/preemption/history.h"

#include <algorithm>

#include "base/text.h"

namespace muster::preemption {
namespace {

constexpr Duration kFirstPause = std::chrono::seconds(2);
// Pauses stay short, because the nominated nodes are idle meanwhile.
constexpr int kMaxDoublings = 2;
// Where no pod ever ends, one preemptor would otherwise evict every pod that it outranks.
constexpr int kMaxStuckPreemptions = 3;
// This is longer than a unit waits between two attempts.
constexpr Duration kRememberRecord = std::chrono::minutes(11);

}  // namespace

History::Record& History::RecordOf(const std::string& key) {
  Record& record = records_[key];
  record.forget = host_.loop().After(kRememberRecord, [this, key] { records_.erase(key); });
  return record;
}

std::string History::AwaitVictims(const VictimPolicy& policy, std::span<const NodeId> nodes,
                                  std::string_view waiting) {
  // A unit without nominations starts afresh, as does a later job under the same key.
  if (const auto record = records_.find(policy.preemptor); nodes.empty() && record != records_.end())
    record->second.stuck_preemptions = 0;
  std::vector<PodPtr> awaited;
  const std::string* failure = nullptr;
  for (const NodeId node : nodes) {
    for (const PodPtr& pod : host_.cluster().pods(node)) {
      if (!policy.MayAwait(*pod)) continue;
      if (IsStuck(*pod, policy.now) && !policy.waits_for_stuck) {
        RecordOf(policy.preemptor).found_stuck = true;
      } else if (evictor_.IsLeaving(*pod)) {
        awaited.push_back(pod);
        if (failure == nullptr) failure = evictor_.FailureOf(*pod);
      }
    }
  }
  if (awaited.empty()) return "";
  WakeWhenStuck(policy.preemptor, std::move(awaited));
  return failure != nullptr ? Cat("evicting a pod failed and is retried: ", *failure, ".") : Cat(waiting);
}

void History::NoteEviction(const std::string& key, const std::vector<PodPtr>& victims) {
  Record& record = RecordOf(key);
  record.paused_until.reset();
  record.stuck_preemptions += std::exchange(record.found_stuck, false) ? 1 : 0;
  WakeWhenStuck(key, victims);
}

bool History::MustWaitForStuck(const std::string& key) const {
  const auto record = records_.find(key);
  return record != records_.end() && record->second.stuck_preemptions >= kMaxStuckPreemptions;
}

void History::WakeWhenStuck(const std::string& key, std::vector<PodPtr> victims) {
  const int64_t now = absl::ToUnixSeconds(host_.loop().WallNow());
  std::erase_if(victims, [&](const PodPtr& pod) { return IsStuck(*pod, now); });
  // A victim that is not terminating yet has no deadline to read, so the victims are looked at each minute.
  int64_t seconds = kSecondsUntilStuck;
  for (const PodPtr& pod : victims) {
    if (pod->terminating)
      seconds = std::min(seconds, std::min(pod->grace_ends_at, now) - now + kSecondsUntilStuck);
  }
  RecordOf(key).wake =
      host_.loop().After(std::chrono::seconds(seconds), [this, key, victims = std::move(victims)] {
        std::vector<PodPtr> leaving;
        for (const PodPtr& victim : victims) {
          PodPtr pod = host_.FindPod(victim->ns, victim->name);
          if (!pod || pod->uid != victim->uid || !(pod->terminating || evictor_.IsLeaving(*pod))) continue;
          if (IsStuck(*pod, absl::ToUnixSeconds(host_.loop().WallNow()))) host_.RequeueUnit(key);
          leaving.push_back(std::move(pod));
        }
        if (!leaving.empty()) WakeWhenStuck(key, std::move(leaving));
      });
}

bool History::MustPause(const std::string& key) {
  Record& record = RecordOf(key);
  const TimePoint now = host_.loop().Now();
  if (!record.paused_until) {
    const Duration pause = kFirstPause * (1 << std::min(record.pauses++, kMaxDoublings));
    record.paused_until = now + pause;
    record.wake = host_.loop().After(pause, [this, key] { host_.RequeueUnit(key); });
  }
  return now < *record.paused_until;
}

void History::RemoveRefused(const std::string& key, NodeSet& nodes) const {
  const auto record = records_.find(key);
  if (record == records_.end() || record->second.refused_nodes.empty()) return;
  nodes.RemoveIf(
      [&](NodeId node) { return record->second.refused_nodes.contains(host_.cluster().node(node).name); });
}

}  // namespace muster::preemption
