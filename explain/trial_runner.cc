#include "explain/trial_runner.h"

#include "framework/placement/failure.h"
#include "framework/placement/gang/group_search.h"
#include "framework/placement/rejections.h"
#include "framework/placement/trial_what_if.h"

namespace muster::explain {

Plan TrialRunner::Place(const UnitCopy& subject) {
  Plan plan;
  if (MayGoOn())
    Explore(subject, [&](SearchContext& context) {
      plan = GroupSearch(context, subject.unit, subject.gang()).Run(nullptr);
    });
  return plan;
}

QuotaCheck* TrialRunner::QuotaOf(const UnitCopy& subject) const {
  return view_.quotas() != nullptr ? view_.quotas()->CheckOf(subject.unit) : nullptr;
}

bool TrialRunner::FitsButForQuota(const UnitCopy& subject) {
  bool fits = false;
  if (!MayGoOn()) return false;
  Explore(subject, [&](SearchContext& context) {
    QuotaCheck* quota = QuotaOf(subject);
    if (quota == nullptr) return;
    quota->SetBound(QuotaCheck::Bound::kNone);
    fits = !GroupSearch(context, subject.unit, subject.gang()).Run(nullptr).empty();
  });
  return fits;
}

TrialResult TrialRunner::Attempt(const UnitCopy& subject, const NodeSet* within) {
  const Unit& unit = subject.unit;
  TrialResult outcome;
  Explore(subject, [&](SearchContext& context) {
    if (QuotaCheck* quota = QuotaOf(subject)) outcome.verdict = quota->Check();
    if (!outcome.verdict.passed()) {
      outcome.diagnosis = std::make_shared<Diagnosis>(
          Diagnosis{.node_count = context.cluster.nodes().count(), .over_quota = true});
      return;
    }
    GroupSearch search(context, unit, subject.gang());
    outcome.plan = search.Run(within);
    outcome.verdict = search.closest().fault;
    if (!outcome.plan.empty() || !outcome.verdict.passed()) return;

    cut_short_ = cut_short_ || context.out_of_steps();
    const Failure failure = DiagnoseFailure(context, unit, subject.gang(), std::move(search.closest()));
    gave_up_ = gave_up_ || failure.IsInconclusive();
    const std::string blame =
        within == nullptr && MayGoOn() ? cycle_.BlameHolds(unit, subject.gang(), *subject.profile) : "";
    const std::vector<Rejection> rejections = ExplainFailure(unit, failure, blame);
    outcome.verdict = rejections.empty()
                          ? Verdict::Unschedulable("")
                          : Verdict{rejections[0].code, WithoutTitle(rejections[0].message.text(), unit)};
    if (const Miss* unfit = failure.FirstUnfit()) {
      outcome.unfit = unfit->pod;
      outcome.diagnosis = unfit->diagnosis;
    }
    outcome.group = failure.group->name;
    outcome.fitting = failure.fitting;
    outcome.lack = failure.lack;
    outcome.shortage = ShortageOf(failure);
  });
  return outcome;
}

Foresight TrialRunner::Foresee(const UnitCopy& subject, const TrialResult& failed) {
  const Diagnosis none{.node_count = view_.cluster.nodes().count()};
  Foresight foresight;
  for (const auto& hook : subject.profile->post_filter) {
    auto* plugin = dynamic_cast<ForesightPlugin*>(hook.plugin);
    if (plugin == nullptr || !foresight.plan.empty() || none.node_count == 0 || !MayGoOn()) continue;
    Explore(subject, [&](SearchContext& context) {
      if (QuotaCheck* quota = QuotaOf(subject)) quota->Check();
      TrialWhatIf what_if(context, subject.unit, subject.gang());
      foresight = plugin->Foresee(subject.unit, failed.diagnosis ? *failed.diagnosis : none, what_if);
    });
  }
  return foresight;
}

MoveForesight TrialRunner::ForeseeMove(const UnitCopy& subject) {
  MoveForesight foresight;
  for (const auto& hook : subject.profile->post_filter) {
    auto* plugin = dynamic_cast<MoveForesightPlugin*>(hook.plugin);
    if (plugin == nullptr || !MayGoOn()) continue;
    Explore(subject, [&](SearchContext& context) {
      TrialWhatIf what_if(context, subject.unit, subject.gang());
      foresight = plugin->ForeseeMove(subject.unit, what_if);
    });
  }
  return foresight;
}

bool TrialRunner::MayGoOn() {
  cut_short_ = cut_short_ || cycle_.steps() + spent_ > caller_.steps;
  return !cut_short_;
}

void TrialRunner::ListVictims(const Foresight& foresight,
                              google::protobuf::RepeatedPtrField<v1::Victim>& victims) const {
  std::vector<MoveForesight::Step> steps;
  steps.reserve(foresight.victims.size());
  for (const PodPtr& pod : foresight.victims) steps.push_back({pod});
  ListVictims(steps, victims);
}

void TrialRunner::ListVictims(std::span<const MoveForesight::Step> steps,
                              google::protobuf::RepeatedPtrField<v1::Victim>& victims) const {
  std::vector<v1::Victim> listed;
  for (const auto& [pod, to] : steps) {
    if (pod->terminating) continue;
    v1::Victim& victim = listed.emplace_back();
    const Hold* hold = view_.holds.Find(pod->uid);
    victim.set_node(hold != nullptr ? hold->node.text() : pod->node_name.text());
    victim.set_new_node(to.text());
    victim.set_priority(pod->spec.priority);
    if (!caller_.MayKnow(pod->ns.text())) continue;
    victim.set_namespace_(pod->ns.text());
    victim.set_name(pod->name);
  }
  std::ranges::sort(listed, {}, [](const v1::Victim& each) {
    return std::tie(each.node(), each.namespace_(), each.name());
  });
  victims.Add(listed.begin(), listed.end());
}

std::vector<std::string> TrialRunner::Caveats(const UnitCopy& subject) const {
  std::vector<std::string> caveats;
  if (subject.may_be_tried && !subject.profile->advisors.empty()) caveats.emplace_back(kExtendersUnasked);
  if (cut_short_) caveats.emplace_back("The question ran out of its budget before all its trials were made.");
  if (gave_up_) caveats.emplace_back("A search gave up at its work limit, so a placement may exist.");
  return caveats;
}

}  // namespace muster::explain
