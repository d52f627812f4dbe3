#include "plugins/gang/gang_scheduling.h"

#include <algorithm>
#include <array>

#include "base/check.h"
#include "base/text.h"
#include "framework/plugin/registration.h"
#include "plugins/gang/closeness/pod_closeness.h"
#include "plugins/gang/label_dialect.h"
#include "plugins/gang/pod_group_dialect.h"
#include "plugins/gang/unread_dialects.h"

namespace muster {
namespace {

Verdict CheckQuorum(const Unit& unit, const Gang& gang) {
  const size_t usable = unit.ready.size() + unit.placed.size();
  if (std::cmp_greater_equal(usable, gang.root.min_count)) return Verdict::Success();
  const size_t blocked = unit.blocked.size();
  const std::string exist = Cat(usable + blocked, " of ", gang.root.min_count, " members exist");
  if (blocked == 0) return Verdict::Wait(exist);
  const bool gated =
      std::ranges::none_of(unit.blocked, [](const PodPtr& pod) { return pod->spec.gates.empty(); });
  return Verdict::Wait(Cat(exist, ", but ", blocked, blocked == 1 ? " is " : " are ",
                           gated ? "gated" : "not ready to be scheduled"));
}

class GangScheduling final : public GangPlugin {
 public:
  explicit GangScheduling(PluginHost& host) : pod_groups_(host), closeness_(host.cluster()) {}

  std::string GangKey(const Pod& pod) const override {
    for (const Dialect* dialect : dialects_) {
      if (std::string key = dialect->KeyOf(pod); !key.empty()) return key;
    }
    return "";
  }

  Verdict Describe(const Unit& unit, Gang& gang) const override {
    Reading reading{unit, SampleOf(unit), gang};
    std::vector<const Dialect*> spoken;
    std::ranges::copy_if(dialects_, std::back_inserter(spoken),
                         [&](const Dialect* dialect) { return !dialect->KeyOf(reading.sample).empty(); });
    Verdict verdict = spoken[0]->ReadSize(reading);
    for (const Dialect* dialect : spoken) {
      if (verdict.passed()) verdict = dialect->ReadTraits(reading);
    }
    if (verdict.passed()) closeness_.Rank(gang);
    if (verdict.passed()) verdict = spoken[0]->ReadSubgroups(reading);
    for (const Dialect* dialect : spoken) {
      if (verdict.passed()) verdict = dialect->ReadCloseness(reading);
    }
    if (verdict.passed()) verdict = closeness_.ReadRequests(reading);
    return verdict.passed() ? CheckQuorum(unit, gang) : verdict;
  }

  void Report(const Unit& unit, const Verdict& outcome) override {
    const Pod& sample = SampleOf(unit);
    DialectOf(sample).Report(unit, sample, outcome);
  }

 private:
  static const Pod& SampleOf(const Unit& unit) {
    return unit.ready.empty() ? *unit.placed[0] : *unit.ready[0];
  }

  Dialect& DialectOf(const Pod& member) const {
    const auto* found =
        std::ranges::find_if(dialects_, [&](const Dialect* each) { return !each->KeyOf(member).empty(); });
    Check(found != dialects_.end(), "a gang's member speaks a dialect");
    return **found;
  }

  PodGroupDialect pod_groups_;
  LabelDialect labels_;
  UnreadDialects unread_;
  PodCloseness closeness_;
  // In the order of precedence.
  std::array<Dialect*, 4> dialects_{&labels_, &pod_groups_, &unread_, &closeness_};
};

}  // namespace

PluginInfo GangSchedulingInfo() {
  PluginInfo info = DescribePlugin<GangScheduling>("GangScheduling");
  // Upstream's waits there; here the commit itself is the barrier.
  info.points.Add(ExtensionPoint::kPermit);
  info.warning_if_disabled = "the members of a gang are placed one by one";
  return info;
}

}  // namespace muster
