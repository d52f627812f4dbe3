#include "plugins/gang/lifecycle/short_gangs.h"

#include <algorithm>

#include <absl/time/time.h>

#include "base/log.h"
#include "base/text.h"
#include "plugins/gang/dialects/well_known_keys.h"
#include "plugins/gang/lifecycle/gang_notes.h"

namespace muster::gang {
namespace {

const metrics::Gauges kShortGangs("muster_short_gangs",
                                  "Gangs with members on nodes, but fewer than their minimum.");
const metrics::Counters kShortGangOutcomes("muster_short_gang_outcomes_total",
                                           "Gangs that were below their minimum, by what ended that.",
                                           {"outcome"});

constexpr EventRecorder::Kind kGangBelowMinimum{"Warning", "GangBelowMinimum", "Scheduling"};
constexpr EventRecorder::Kind kGangNotReleased{"Warning", "GangNotReleased", "Releasing"};
constexpr size_t kMaxShortGangEvents = 16;
constexpr EventRecorder::Kind kGangReleased{"Warning", "GangReleased", "Releasing"};

// A gang whose size cannot be read is left alone.
bool HasKnownSize(const Unit& unit) { return unit.gang && unit.gang->size; }

int64_t CountMissing(const Gang& gang) {
  return std::max(*gang.size - CountArrived(gang), QuorumOf(gang, gang.root).shortfall);
}

bool IsShort(const Unit& unit) {
  return HasKnownSize(unit) && !unit.placed.empty() && CountMissing(*unit.gang) > 0;
}

std::string DescribeShortfall(const Gang& gang, Duration span) {
  const int64_t arrived = CountArrived(gang);
  return Cat(gang.title, " has been below its minimum for ", absl::FormatDuration(absl::FromChrono(span)),
             ": ", arrived, " of ", arrived + CountMissing(gang), " members have a node");
}

// A pod may be deleted only if Muster bound it and it has a controller to replace it.
bool MayRelease(const Pod& pod) {
  return pod.bound() && pod.controller && pod.annotations.Find(Keys().commit) != nullptr;
}

}  // namespace

ShortGangs::ShortGangs(PluginHost& host, Duration release_timeout, const Owners& owners,
                       const SucceededPods& succeeded)
    : host_(host),
      release_timeout_(release_timeout),
      owners_(owners),
      succeeded_(succeeded),
      evictor_(host.shared().Get<Evictor>(host)),
      short_(kShortGangs.With()),
      completed_(kShortGangOutcomes.With({"completed"})),
      released_(kShortGangOutcomes.With({"released"})) {}

void ShortGangs::Assessed(const Unit& unit, const Verdict& verdict, bool starting) {
  const std::string& key = unit.key;
  const bool sound = verdict.code != Verdict::Code::kInvalid;
  if (starting || !sound || !IsShort(unit)) {
    const auto ended = shortages_.extract(key);
    const bool completed = sound && HasKnownSize(unit) && CountMissing(*unit.gang) == 0;
    if (ended && completed && !ended.mapped().released) completed_.Add();
    return;
  }

  EventLoop& loop = host_.loop();
  auto found = shortages_.find(key);
  if (found == shortages_.end()) {
    found = shortages_.emplace(key, Shortage{.since = loop.Now(), .counted = metrics::GaugePart(short_, 1)})
                .first;
    found->second.report = loop.After(kReportAfter, [this, key] { Report(key); });
  }
  Shortage& shortage = found->second;
  shortage.member = unit.placed.front();
  shortage.release.Cancel();
  // Deleting helps only if there are pods that find no room. A gang that waits for its owner is left alone.
  if (evictor_.forbidden() || !verdict.passed() || unit.ready.empty()) return;
  const Gang& gang = *unit.gang;
  // What is left of a serving group may still serve.
  if (!gang.release_after && (gang.serving || release_timeout_ == Duration::zero())) return;
  const Duration limit = gang.release_after.value_or(release_timeout_);
  shortage.release = loop.After(std::max(limit - (loop.Now() - shortage.since), Duration::zero()),
                                [this, key, limit] { Release(key, limit); });
}

const Unit* ShortGangs::StillShort(const std::string& key) {
  const Pod& member = *shortages_.at(key).member;
  const PodPtr pod = host_.FindPod(member.ns, member.name);
  const Unit* unit = pod && host_.leading() ? host_.GangOf(*pod) : nullptr;
  return unit != nullptr && unit->key == key && IsShort(*unit) ? unit : nullptr;
}

void ShortGangs::Report(const std::string& key) {
  const Unit* unit = StillShort(key);
  if (unit == nullptr) return;
  const std::string note = DescribeShortfall(*unit->gang, kReportAfter);
  log::Warning("Gang is below its minimum",
               {{"gang", unit->gang->title}, {"missing", CountMissing(*unit->gang)}});
  for (size_t i = 0; i < std::min(unit->placed.size(), kMaxShortGangEvents); ++i)
    host_.events().Record(kGangBelowMinimum, *unit->placed[i], note);
}

std::string ShortGangs::WhyKeep(const Gang& gang, std::span<const PodPtr> victims) const {
  if (std::ranges::any_of(gang.members, &Member::guessed)) return "what it lacks is only a guess";
  if (GangNotes::Of(gang).some_finished) return "some of its pods have finished, so the others can too";
  return owners_.WhyKeep(gang, victims);
}

void ShortGangs::Release(const std::string& key, Duration limit) {
  if (!succeeded_.complete()) {
    shortages_.at(key).release =
        host_.loop().After(kReportAfter, [this, key, limit] { Release(key, limit); });
    return;
  }
  const Unit* unit = StillShort(key);
  if (unit == nullptr) return;
  std::vector<PodPtr> victims = unit->placed;
  std::erase_if(victims, [](const PodPtr& pod) { return !MayRelease(*pod); });
  if (victims.empty()) return;
  Shortage& shortage = shortages_.at(key);
  const std::string why = DescribeShortfall(*unit->gang, limit);
  if (const std::string kept = WhyKeep(*unit->gang, victims); !kept.empty() && !shortage.released) {
    if (std::exchange(shortage.kept, kept) == kept) return;
    for (const PodPtr& pod : std::span(victims).first(std::min(victims.size(), kMaxShortGangEvents)))
      host_.events().Record(kGangNotReleased, *pod, Cat(why, "; its pods are not deleted, as ", kept));
    return;
  }
  if (!std::exchange(shortage.released, true)) released_.Add();
  evictor_.Evict({std::move(victims)},
                 {.scheduler = host_.scheduler_name(),
                  .reason = "ReleasedByScheduler",
                  .message = why,
                  .event = &kGangReleased,
                  .note = why,
                  .stands = [this, key] { return shortages_.contains(key) && StillShort(key) != nullptr; },
                  .unit_key = key});
}

}  // namespace muster::gang
