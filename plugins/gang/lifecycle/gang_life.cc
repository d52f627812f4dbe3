#include "plugins/gang/lifecycle/gang_life.h"

#include "framework/plugin/scheduler_internals.h"
#include "framework/plugin/shared_parts.h"

namespace muster::gang {

GangLife::GangLife(const GangArgs& args, PluginHost& host, GangKeyOf key_of)
    : args_(args),
      host_(host),
      owners_(host.shared().Get<Owners>(host)),
      separate_(host.shared().Get<SeparateRuns>(host)),
      key_of_(std::move(key_of)),
      unit_key_of_([this](const Pod& pod) { return UnitKeyOf(pod); }),
      progress_(host, args.hold_timeout),
      succeeded_(host, owners_, key_of_, progress_,
                 [this](const std::string& key) { gaps_.OnSucceeded(key); }),
      rejected_(host, unit_key_of_, args.hold_timeout),
      early_starts_(args_, host),
      gaps_(host, succeeded_),
      short_gangs_(host, args.release_timeout, owners_, succeeded_),
      admissions_(host, owners_.workloads()),
      sources_{args_, host.cluster(), owners_, progress_, succeeded_, rejected_, early_starts_, key_of_} {
  const auto changed = [this](const std::string& key) {
    progress_.OnOwnerChanged(key);
    admissions_.OnWorkloadChanged(key);
  };
  const auto regroup = [this] {
    succeeded_.Regroup("");
    host_.internals().RegroupAll();
  };
  owners_.index().Listen({changed, regroup});
}

void GangLife::Assessed(const Unit& unit, const Verdict& verdict) {
  const Gang& gang = *unit.gang;
  if (const GangNotes& notes = GangNotes::Of(gang); notes.regroup) {
    for (const std::string& key : notes.separate) separate_.Add(key);
    succeeded_.Regroup(unit.key);
    host_.internals().RegroupUnitOf(unit.ready.empty() ? *unit.placed.front() : *unit.ready.front());
  }
  progress_.Assessed(unit);
  early_starts_.Assessed(unit);
  gaps_.Assessed(unit);
  const bool starting = gang.hold_for > Duration::zero() && !progress_.WasWhole(unit) &&
                        (std::ranges::count(gang.members, Member::State::kExpected, &Member::state) > 0 ||
                         gang.root.min_count > gang.size);
  short_gangs_.Assessed(unit, verdict, starting);
}

void GangLife::Forget(const std::string& key) {
  progress_.Forget(key);
  early_starts_.Forget(key);
  gaps_.Forget(key);
  succeeded_.Forget(key);
  short_gangs_.Forget(key);
  separate_.Forget(key);
}

}  // namespace muster::gang
