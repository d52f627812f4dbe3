#include "plugins/gang/gang_scheduling.h"

#include <algorithm>
#include <array>

#include "base/check.h"
#include "base/text.h"
#include "framework/plugin/registration.h"
#include "plugins/gang/label_dialect.h"
#include "plugins/gang/pod_group_dialect.h"
#include "plugins/gang/unread_dialects.h"

namespace muster {
namespace {

Verdict CheckQuorum(const Unit& unit, const Gang& gang) {
  const size_t usable = unit.ready.size() + unit.placed.size();
  if (std::cmp_greater_equal(usable, gang.min_count)) return Verdict::Success();
  const size_t blocked = unit.blocked.size();
  const std::string exist = Cat(usable + blocked, " of ", gang.min_count, " members exist");
  if (blocked == 0) return Verdict::Wait(exist);
  const bool gated =
      std::ranges::none_of(unit.blocked, [](const PodPtr& pod) { return pod->spec.gates.empty(); });
  return Verdict::Wait(Cat(exist, ", but ", blocked, blocked == 1 ? " is " : " are ",
                           gated ? "gated" : "not ready to be scheduled"));
}

class GangScheduling final : public GangPlugin {
 public:
  explicit GangScheduling(PluginHost& host) : pod_groups_(host) {}

  std::string GangKey(const Pod& pod) const override {
    for (const Dialect* dialect : dialects_) {
      if (std::string key = dialect->KeyOf(pod); !key.empty()) return key;
    }
    return "";
  }

  Verdict Describe(const Unit& unit, Gang& gang) const override {
    const Pod& sample = SampleOf(unit);
    const Dialect& dialect = DialectOf(sample);
    Verdict verdict = dialect.Read(unit, sample, gang);
    if (verdict.passed() && &dialect != &pod_groups_ && !sample.spec.pod_group.empty()) {
      // Our own size outranks a PodGroup's, but that group's constraints still hold.
      Gang upstream;
      verdict = pod_groups_.Read(unit, sample, upstream);
      gang.required_topology = upstream.required_topology;
    }
    return verdict.passed() ? CheckQuorum(unit, gang) : verdict;
  }

  void Report(const Unit& unit, const Verdict& outcome) override {
    const Pod& sample = SampleOf(unit);
    DialectOf(sample).Report(sample, outcome);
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
  // In the order of precedence.
  std::array<Dialect*, 3> dialects_{&labels_, &pod_groups_, &unread_};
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
