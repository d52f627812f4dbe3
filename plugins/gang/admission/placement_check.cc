#include "plugins/gang/admission/placement_check.h"

#include <algorithm>

#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "base/text_table.h"
#include "base/unix_time.h"

namespace muster::gang {
namespace {

constexpr Duration kCheckInterval = std::chrono::milliseconds(500);
// A write that was forbidden, say, is tried again after this.
constexpr Duration kPauseAfterLostAnswer = std::chrono::seconds(10);

const metrics::Counters kAnswers("muster_admission_check_answers_total",
                                 "Changes of state that were written to Kueue's Workloads, by the new state.",
                                 {"state"});

std::string WorkloadKeyIn(const std::string& unit_key) {
  return unit_key.substr(UnitKeyOfWorkload("").size());
}

std::string WithDetail(const std::string& lead, const std::string& detail) {
  return detail.empty() ? lead : Cat(lead, ": ", detail);
}

// Says why Kueue holds a Workload, and where it stands in the plan.
std::pair<std::string, std::string> WhyHeld(const KueueWorkload& workload) {
  if (!workload.is_active) return {WithDetail("its Workload is deactivated", workload.why_unreserved), ""};
  if (!workload.reserved_at) {
    const std::string until =
        workload.requeue_at > 0 ? Cat(" until ", FormatRfc3339(workload.requeue_at)) : "";
    return {WithDetail(Cat("it has no quota", until), workload.why_unreserved), ""};
  }
  std::optional<std::pair<std::string, std::string>> first;
  for (const KueueCheck& check : workload.checks) {
    if (check.state == Answer::kReady) continue;
    const auto [reason, plan_note] = ReasonAndPlanIn(check.message);
    if (!first || !plan_note.empty())
      first = {WithDetail(Cat("it has quota, and waits for the check ", check.name), reason), plan_note};
  }
  return first.value_or(std::pair("it has quota, and is about to be admitted", ""));
}

}  // namespace

PlacementCheck::PlacementCheck(PluginHost& host)
    : host_(host),
      accelerators_(Accelerators::Of(host)),
      owners_(host.shared().Get<Owners>(host)),
      workloads_(owners_.workloads()),
      served_(host, [this] { OnWorkloadChanged(""); }),
      pods_(host, workloads_,
            [this](const std::string& key) {
              const auto check = checks_.find(key);
              if (check == checks_.end()) return;
              check->second.OnPodsChanged();
              UpdateSoon(key);
            }),
      maker_(host, owners_, pods_,
             [this](const KueuePodSet& set) {
               return profiles_.contains(Symbol(set.pod->spec().scheduler_name()));
             }),
      parts_{host,
             served_,
             pods_,
             maker_,
             host.shared().Get<Prospects>(host),
             host.shared().Get<SupplySlot>(host)} {
  host.shared().Get<QueueManagerSlot>(host).installed = this;
  owners_.index().Listen({[this](const std::string& key) { OnWorkloadChanged(key); }, [] {}});
  for (const std::string_view state : {Answer::kReady, Answer::kRetry, Answer::kRejected})
    kAnswers.With({state});
}

void PlacementCheck::AddProfile(const Symbol& scheduler_name, WorkloadCheck::Profile profile) {
  if (!profile.args->admission_check.empty()) served_.AddController(profile.args->admission_check);
  profiles_[scheduler_name] = std::move(profile);
}

void PlacementCheck::StartLeading() {
  if (std::exchange(has_led_, true)) return;
  served_.ActivateAll();
  OnWorkloadChanged("");
  // The promises of earlier leaders are kept before any unit is decided.
  UpdateDue();
}

const WorkloadCheck::Profile* PlacementCheck::ProfileOf(const KueueWorkload& workload) const {
  for (const KueuePodSet& set : PodSetsOf(workload)) {
    if (const auto found = profiles_.find(Symbol(set.pod->spec().scheduler_name())); found != profiles_.end())
      return &found->second;
  }
  return nullptr;
}

void PlacementCheck::OnWorkloadChanged(const std::string& key) {
  if (!key.empty()) pods_.OnWorkloadChanged(key);
  if (!host_.leading()) return;
  const auto outdate = [this](const std::string& changed) {
    if (const auto check = checks_.find(changed); check != checks_.end()) check->second.Outdate();
    UpdateSoon(changed);
  };
  if (!key.empty()) {
    if (checks_.contains(key) || answered_.contains(key) || workloads_.Find(key) != nullptr) outdate(key);
    return;
  }
  for (const auto& [checked, check] : checks_) outdate(checked);
  workloads_.ForEach([&](const KueueWorkload& workload) {
    if (workload.reserved_at && !served_.Of(workload).empty())
      UpdateSoon(ObjectKey(workload.ns.text(), workload.name));
  });
}

void PlacementCheck::UpdateSoon(const std::string& key) {
  due_.insert(key);
  if (!soon_.pending()) soon_ = host_.loop().After(Duration::zero(), [this] { UpdateDue(); });
}

void PlacementCheck::UpdateDue() {
  const std::set<std::string> keys = std::exchange(due_, {});
  // During an outage nothing is known to have ended.
  if (host_.leading() && !workloads_.hidden()) {
    // Room that must move could take what another Workload has been promised, and has yet to hold again.
    for (const bool may_move : {false, true}) {
      for (const std::string& key : keys) Update(key, may_move);
    }
  }
  if (!(checks_.empty() && answered_.empty()) && host_.leading() && !tick_.pending())
    tick_ = host_.loop().After(kCheckInterval, [this] { Tick(); });
}

void PlacementCheck::Tick() {
  for (const auto& [key, check] : checks_) due_.insert(key);
  for (const auto& [key, answer] : answered_) due_.insert(key);
  UpdateDue();
}

bool PlacementCheck::IsToCheck(const KueueWorkload& workload) const {
  const auto is_against = [](const KueueCheck& check) {
    return check.state == Answer::kRetry || check.state == Answer::kRejected;
  };
  return workload.reserved_at && !served_.Of(workload).empty() &&
         std::ranges::none_of(workload.checks, is_against);
}

void PlacementCheck::Update(const std::string& key, bool may_move) {
  const KueueWorkload* workload = workloads_.Find(key);
  if (const auto version = answered_.find(key);
      version != answered_.end() &&
      (workload == nullptr || workload->resource_version != version->second.first ||
       host_.loop().Now() >= version->second.second + kPauseAfterLostAnswer))
    answered_.erase(version);
  const bool is_to_check = workload != nullptr && IsToCheck(*workload);
  auto check = checks_.find(key);
  if (check != checks_.end() && (!is_to_check || !check->second.IsFor(*workload))) {
    check->second.End();
    checks_.erase(std::exchange(check, checks_.end()));
  }
  if (may_move && !EvictionOf(key).empty()) Evict(key);
  if (!is_to_check) return;
  const WorkloadCheck::Profile* profile = ProfileOf(*workload);
  const auto is_open = [](const KueueCheck* each) {
    return each->state == Answer::kPending || HeldNodesIn(each->message);
  };
  if (check == checks_.end() && profile != nullptr && std::ranges::any_of(served_.Of(*workload), is_open))
    check = checks_.try_emplace(key, parts_, *profile, *workload).first;
  if (check != checks_.end()) check->second.Update(*workload, may_move);
  if (!may_move) return;
  if (UnwrittenAnswer(key)) {
    Write(key);
  } else if (check != checks_.end() && check->second.is_over()) {
    checks_.erase(check);
  }
}

std::optional<Answer> PlacementCheck::UnwrittenAnswer(const std::string& key) const {
  const KueueWorkload* workload = workloads_.Find(key);
  if (workload == nullptr || !IsToCheck(*workload)) return std::nullopt;
  const std::vector<const KueueCheck*> entries = served_.Of(*workload);
  const auto check = checks_.find(key);
  Answer answer;
  if (check != checks_.end() && check->second.IsFor(*workload)) {
    answer = check->second.answer();
  } else if (ProfileOf(*workload) == nullptr &&
             std::ranges::count(entries, Answer::kPending, &KueueCheck::state) > 0) {
    answer = {Answer::kReady, "Its pods are for another scheduler."};
  }
  answer.message = Printable(answer.message);
  const auto is_shown = [&](const KueueCheck* each) { return answer.IsShownIn(*each); };
  return answer.state.empty() || std::ranges::all_of(entries, is_shown) ? std::nullopt
                                                                        : std::optional(answer);
}

void PlacementCheck::Write(const std::string& key) {
  const KueueWorkload& workload = *workloads_.Find(key);
  if (answered_.contains(key) || workloads_.type() == nullptr) return;
  const auto new_state = std::make_shared<std::string_view>();
  const auto make_patch = [this, key, new_state, type = workloads_.type()]() -> std::optional<std::string> {
    // The answer may be for flavors that have changed since.
    const std::optional<Answer> answer = due_.contains(key) ? std::nullopt : UnwrittenAnswer(key);
    if (!answer || !host_.leading()) {
      answered_.erase(key);
      return std::nullopt;
    }
    const KueueWorkload& current = *workloads_.Find(key);
    const std::vector<const KueueCheck*> entries = served_.Of(current);
    *new_state = entries.front()->state != answer->state ? answer->state : "";
    answered_[key] = {current.resource_version, host_.loop().Now()};
    return answer->PatchFor(current, entries, ProfileOf(current) != nullptr, *type,
                            absl::ToUnixSeconds(host_.loop().WallNow()));
  };
  const auto on_written = [key, new_state] {
    if (new_state->empty()) return;
    kAnswers.With({*new_state}).Add();
    log::Info("Answered Kueue", {{"workload", key}, {"state", *new_state}});
  };
  host_.status_writer().Submit({.type = workloads_.type(),
                                .ns = workload.ns.text(),
                                .name = workload.name,
                                .make_patch = make_patch,
                                .on_written = on_written,
                                .verb = Verb::kApply});
}

std::string PlacementCheck::EvictionOf(const std::string& key) const {
  const KueueWorkload* workload = workloads_.Find(key);
  if (workload == nullptr || workload->requeue_at == 0 || !host_.leading()) return "";
  const std::vector<const KueueCheck*> entries = served_.Of(*workload);
  return entries.empty()
             ? ""
             : EvictionPatchFor(*workload, *entries.front(), absl::ToUnixSeconds(host_.loop().WallNow()));
}

void PlacementCheck::Evict(const std::string& key) {
  const KueueWorkload& workload = *workloads_.Find(key);
  const auto make_patch = [this, key] {
    std::string patch = EvictionOf(key);
    return patch.empty() ? std::nullopt : std::optional(std::move(patch));
  };
  host_.status_writer().Submit({.type = workloads_.type(),
                                .ns = workload.ns.text(),
                                .name = workload.name,
                                .make_patch = make_patch,
                                .verb = Verb::kMergePatch});
}

const StandIns& PlacementCheck::StandInsAround(const Pod& stand_in) const {
  const auto check = checks_.find(WorkloadKeyOf(stand_in));
  return check != checks_.end() ? check->second.stand_ins() : asked_;
}

void PlacementCheck::Fitted(const Unit& unit, const Plan& plan) {
  const std::string key = WorkloadKeyOf(*unit.ready[0]);
  checks_.at(key).Fitted(unit, plan);
  UpdateSoon(key);
}

std::vector<std::string> PlacementCheck::AdmissionsOf(std::span<const PodPtr> pods) const {
  std::set<std::string> keys;
  for (const PodPtr& pod : pods) {
    if (pod->stand_in) continue;
    for (const std::string& key : pods_.WorkloadsOf(*pod)) keys.insert(UnitKeyOfWorkload(key));
  }
  return {keys.begin(), keys.end()};
}

void PlacementCheck::Committed(const Unit& unit) {
  for (const std::string& admission : unit.admissions) {
    const std::string key = WorkloadKeyIn(admission);
    const auto check = checks_.find(key);
    if (check == checks_.end()) continue;
    const KueueWorkload* workload = workloads_.Find(key);
    if (workload != nullptr && check->second.IsFor(*workload)) check->second.OnCommitted(*workload);
    UpdateSoon(key);
  }
}

std::optional<HeldJob> PlacementCheck::AsHeld(const KueueWorkload& workload) const {
  if (workload.state != KueueWorkload::State::kPending || workload.deleting || ProfileOf(workload) == nullptr)
    return std::nullopt;
  const auto [why, plan_note] = WhyHeld(workload);
  HeldJob job{.key = UnitKeyOfWorkload(ObjectKey(workload.ns.text(), workload.name)),
              .ns = workload.ns,
              .name = JobNameOf(workload),
              .owner_kind = JobNameOf(workload) == workload.name ? "" : workload.owner_kind,
              .queue = workload.queue,
              .message = Cat("Kueue holds it: ", why),
              .plan_note = plan_note,
              .priority = workload.priority,
              .created_at = workload.created_at};
  for (const KueuePodSet& set : PodSetsOf(workload)) {
    const int64_t count = PodsToRun(set);
    const int64_t each = accelerators_.TakenBy(owners_.admission().Admit(*set.pod, workload.ns));
    job.pods += count;
    job.accelerators = std::min(job.accelerators + (std::min(each, int64_t{1} << 24) * count), kMaxAmount);
  }
  return job;
}

void PlacementCheck::ForEachHeld(absl::FunctionRef<void(const HeldJob&)> visit) const {
  workloads_.ForEach([&](const KueueWorkload& workload) {
    if (const std::optional<HeldJob> job = AsHeld(workload)) visit(*job);
  });
}

std::optional<HeldJob> PlacementCheck::HolderOf(const Pod& pod) const {
  for (const std::string& key : pod.stand_in ? std::vector{WorkloadKeyOf(pod)} : pods_.WorkloadsOf(pod)) {
    const KueueWorkload* workload = workloads_.Find(key);
    if (std::optional<HeldJob> job = workload != nullptr ? AsHeld(*workload) : std::nullopt) return job;
  }
  return std::nullopt;
}

std::vector<PodPtr> PlacementCheck::StandInsOf(const HeldJob& job) const {
  const std::string key = WorkloadKeyIn(job.key);
  if (const auto check = checks_.find(key); check != checks_.end()) return check->second.stand_ins().First();
  asked_ = maker_.For(*workloads_.Find(key));
  return asked_.First();
}

}  // namespace muster::gang
