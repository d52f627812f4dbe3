#include <algorithm>

#include "base/check.h"
#include "base/document.h"
#include "framework/plugin/registration.h"
#include "plugins/builtin.h"
#include "plugins/gang/dialects/label_dialect.h"
#include "plugins/gang/dialects/leader_worker_dialect.h"
#include "plugins/gang/dialects/member_checks.h"
#include "plugins/gang/groups/group_dialects.h"
#include "plugins/gang/groups/kueue_dialects.h"
#include "plugins/gang/lifecycle/gang_args.h"
#include "plugins/gang/lifecycle/gang_stages.h"
#include "plugins/gang/marks/pod_marks.h"
#include "plugins/gang/resource_quotas/resource_quota_ledger.h"
#include "plugins/gang/topology_requests/pod_closeness.h"

namespace muster::gang {
namespace {

// `other_names` are the further keys that `args` may have.
GangArgs ReadGangArgs(const Field& args, std::vector<std::string_view> other_names) {
  other_names.insert(other_names.begin(),
                     {"admitVolcanoGroups", "checkWholeGroup", "holdTimeout", "releaseTimeout"});
  args.AllowOnly(other_names);
  const GangArgs defaults;
  const GangArgs read{.admit_volcano_groups = args["admitVolcanoGroups"].Bool(defaults.admit_volcano_groups),
                      .check_whole_group = args["checkWholeGroup"].Bool(defaults.check_whole_group),
                      .hold_timeout = args["holdTimeout"].GoDuration(defaults.hold_timeout),
                      .release_timeout = args["releaseTimeout"].GoDuration(defaults.release_timeout)};
  if (read.hold_timeout <= Duration::zero())
    args["holdTimeout"].Fail(R"(expected a time above 0, such as "15m")");
  if (read.release_timeout < Duration::zero())
    args["releaseTimeout"].Fail(R"(expected a time such as "10m", or "0s" for never)");
  return read;
}

class GangScheduling final : public GangPlugin,
                             public PreEnqueuePlugin,
                             public PostFilterPlugin,
                             public PermitPlugin {
 public:
  GangScheduling(const GangArgs& args, const GangExtension::Factory& make_extension, PluginHost& host)
      : evictor_(host.shared().Get<Evictor>(host)),
        quotas_(host.shared().Get<ResourceQuotaLedger>(host)),
        groups_(host.shared().Get<GroupDialects>(host)),
        stages_(args, host, [this](const Pod& pod) { return GangKey(pod); }),
        closeness_(host.cluster()),
        marks_(host, args.admit_volcano_groups),
        extension_(make_extension(host)) {
    if (args.admit_volcano_groups) groups_.volcano_status().EnqueueAll();
    dialects_.push_back(&labels_);
    dialects_.insert(dialects_.end(), groups_.all().begin(), groups_.all().end());
    dialects_.insert(dialects_.end(), {&kueue_groups_, &leader_workers_, &kueue_workloads_, &closeness_});
    groups_.OnRegroup([this](const std::string& key) { stages_.Regroup(key); });
  }

  void StartLeading() override { groups_.volcano_status().StartLeading(); }

  // A gang under eviction waits, or a replacement would make up a minimum with members about to go.
  Verdict PreEnqueue(const Pod& pod) const override {
    if (Verdict verdict = marks_.Check(pod); !verdict.passed()) return verdict;
    if (evictor_.gangs_under_eviction().empty() || !evictor_.gangs_under_eviction().contains(GangKey(pod)))
      return Verdict::Success();
    return Verdict::Wait("waiting for the eviction of its gang to finish");
  }

  std::string GangKey(const Pod& pod) const override {
    std::string fallback;
    for (const Dialect* dialect : dialects_) {
      std::string key = dialect->KeyOf(pod);
      if (key.empty()) continue;
      if (dialect->DeclaresGang(pod)) return key;
      if (fallback.empty()) fallback = std::move(key);
    }
    return fallback;
  }

  Verdict Describe(const Unit& unit, Gang& gang) const override {
    ParsedGang parsed{unit, SampleOf(unit), gang};
    const std::vector<Dialect*> dialects = DialectsOf(parsed.sample, unit.key);
    Check(!dialects.empty(), "a gang's member uses a dialect");
    Verdict verdict = dialects[0]->ReadSize(parsed);
    for (const Dialect* dialect : dialects) {
      if (verdict.passed()) verdict = dialect->ReadTraits(parsed);
    }
    Verdict within_quota;
    if (verdict.passed()) {
      stages_.Complete(parsed);
      within_quota = quotas_.Check(unit, gang);
      closeness_.Rank(gang);
    }
    if (verdict.passed()) verdict = dialects[0]->ReadSubgroups(parsed);
    if (verdict.passed()) verdict = CheckPriorities(parsed);
    for (const Dialect* dialect : dialects) {
      if (verdict.passed()) verdict = dialect->ReadCloseness(parsed);
    }
    if (verdict.passed()) verdict = closeness_.ReadRequests(parsed);
    gang.release_after = parsed.release_after;
    if (!verdict.passed()) gang.size.reset();
    if (verdict.passed()) verdict = within_quota;
    if (verdict.passed() && !parsed.outage.empty())
      verdict =
          Verdict::Wait(Cat("the objects that describe its missing members cannot be read: ", parsed.outage));
    return verdict.passed() ? CheckQuorum(gang) : verdict;
  }

  void Assessed(const Unit& unit, const Verdict& verdict) override {
    groups_.Assessed(unit);
    quotas_.Assessed(unit, verdict);
    stages_.Assessed(unit, verdict);
    extension_->Assessed(unit, verdict);
  }

  void Planned(const Unit& unit, const Plan& plan) override { extension_->Planned(unit, plan); }

  void Report(const Unit& unit, const Verdict& outcome) override {
    const Pod& sample = SampleOf(unit);
    for (Dialect* dialect : DialectsOf(sample, unit.key)) dialect->Report(unit, sample, outcome);
  }

  void Forget(const std::string& key) override {
    groups_.Forget(key);
    quotas_.Forget(key);
    stages_.Forget(key);
    extension_->Forget(key);
  }

  PostFilterResult PostFilter(const Unit& unit, const Diagnosis& diagnosis, WhatIf& what_if) override {
    return extension_->PostFilter(unit, diagnosis, what_if);
  }

  bool NeedsPermit(const Pod& pod) const override { return groups_.NamesAGroup(pod); }
  PermitResult Permit(const BindContext& context, Completion decide) override {
    return groups_.Confirm(context.pod, decide);
  }

 private:
  static const Pod& SampleOf(const Unit& unit) {
    if (!unit.ready.empty()) return *unit.ready[0];
    return unit.placed.empty() ? *unit.blocked[0] : *unit.placed[0];
  }

  // Returns the dialects that the pod uses, the one that gave the gang its key first.
  std::vector<Dialect*> DialectsOf(const Pod& pod, const std::string& gang_key) const {
    std::vector<Dialect*> used;
    for (Dialect* dialect : dialects_) {
      const std::string key = dialect->KeyOf(pod);
      if (!key.empty()) used.insert(key == gang_key ? used.begin() : used.end(), dialect);
    }
    return used;
  }

  Evictor& evictor_;
  ResourceQuotaLedger& quotas_;
  LabelDialect labels_;
  GroupDialects& groups_;
  GangStages stages_;
  PodCloseness closeness_;
  PodMarks marks_;
  std::unique_ptr<GangExtension> extension_;
  KueueGroupDialect kueue_groups_;
  LeaderWorkerDialect leader_workers_;
  KueueWorkloadDialect kueue_workloads_{stages_.workloads()};
  // All dialects, in order of precedence.
  std::vector<Dialect*> dialects_;
};

}  // namespace

PluginInfo GangSchedulingInfo(GangExtension::Info extension) {
  const auto configure = [extension = std::move(extension)](const Field& field) {
    const GangArgs args = ReadGangArgs(field, extension.arg_names);
    return FactoryOf<GangScheduling>(args, extension.configure(field));
  };
  return {.name = "GangScheduling",
          .points = PointsOf<GangScheduling>(),
          .configure = configure,
          .warning_if_disabled = "the members of a gang are placed one by one"};
}

}  // namespace muster::gang
