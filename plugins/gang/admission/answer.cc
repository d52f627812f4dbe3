#include "plugins/gang/admission/answer.h"

#include <algorithm>

#include <absl/strings/str_split.h>

#include "base/text.h"
#include "plugins/gang/dialects/well_known_keys.h"
#include "proto/codec/json.h"
#include "proto/entries.h"
#include "proto/kinds/owners.pb.h"

namespace muster::gang {
namespace {

// Kueue allows 32,768 characters.
constexpr size_t kMaxAnswerLength = 32'000;
constexpr int64_t kMaxPodsOnNode = 10'000;
constexpr std::string_view kRoomIsHeld = "Room is held for ";
constexpr std::string_view kBeforeNodes = " (nodes: v=1";
constexpr std::string_view kBeforePlan = " (plan: ";

void LinkPods(const KueueWorkload& workload, k8s::KueueWorkload::AdmissionCheck& entry) {
  const std::string& key = Keys().kueue_workload.text();
  for (const KueuePodSet& set : workload.sets) {
    // Kueue does not start a job whose own value differs.
    if (FindEntry(set.pod->metadata().annotations(), key) != nullptr) continue;
    k8s::KueueWorkload::PodSetUpdate& update = *entry.add_pod_set_updates();
    update.set_name(set.name);
    SetEntry(*update.mutable_annotations(), key, workload.name);
  }
}

}  // namespace

Answer Answer::Holding(const NodesBySet& nodes) {
  int64_t pods = 0;
  std::string list;
  for (const auto& [set, names] : nodes) {
    pods += std::ssize(names);
    for (auto run = names.begin(); run != names.end() && list.size() < kMaxAnswerLength;) {
      const auto end = std::find_if(run, names.end(), [&](const Symbol& name) { return name != *run; });
      list += Cat(run == names.begin() ? Cat(" ", set, ":") : ",", run->text(),
                  end - run > 1 ? Cat("*", end - run) : "");
      run = end;
    }
  }
  return {kReady, Cat(kRoomIsHeld, Counted(pods, "pod"), ".", kBeforeNodes, list, ")")};
}

Answer Answer::Waiting(std::string_view why, std::string_view plan_note) {
  return {kPending, plan_note.empty() ? Cat(why) : Cat(why, kBeforePlan, plan_note, ")")};
}

std::string Answer::PatchFor(const KueueWorkload& workload, std::span<const KueueCheck* const> checks,
                             bool links_pods, const ResourceType& type, int64_t now) const {
  k8s::KueueWorkload patch;
  k8s::ObjectMeta& meta = *patch.mutable_metadata();
  meta.set_namespace_(workload.ns.text());
  meta.set_name(workload.name);
  // The Workload may have lost its quota and got other flavors since it was checked.
  meta.set_resource_version(workload.resource_version);
  for (const KueueCheck* check : checks) {
    k8s::KueueWorkload::AdmissionCheck& entry = *patch.mutable_status()->add_admission_checks();
    entry.set_name(check->name);
    entry.set_state(std::string(state));
    entry.set_message(message);
    entry.mutable_last_transition_time()->set_seconds(check->state == state ? check->changed_at : now);
    if (state == kRetry) entry.set_requeue_after_seconds(static_cast<int32_t>(retry_after_seconds));
    if (state == kReady && links_pods) LinkPods(workload, entry);
  }
  return ToJson(patch, &type);
}

std::string EvictionPatchFor(const KueueWorkload& workload, const KueueCheck& retry, int64_t now) {
  // A rejection is Kueue's to act on.
  if (retry.state != Answer::kRetry || !workload.reserved_at ||
      workload.requeue_at <= std::max(now, retry.changed_at) ||
      std::ranges::count(workload.checks, Answer::kRejected, &KueueCheck::state) > 0)
    return "";
  k8s::KueueWorkload patch;
  patch.mutable_metadata()->set_resource_version(workload.resource_version);
  k8s::KueueWorkload::Status& status = *patch.mutable_status();
  for (const k8s::Condition& condition : workload.conditions) {
    if (condition.type() != "Evicted") *status.add_conditions() = condition;
  }
  k8s::Condition& evicted = *status.add_conditions();
  evicted.set_type("Evicted");
  evicted.set_status("True");
  evicted.set_reason("AdmissionCheck");
  evicted.set_message(
      Truncated(Cat("The check ", retry.name, " sent it back: ", retry.message), kMaxAnswerLength));
  evicted.mutable_last_transition_time()->set_seconds(now);
  for (const KueueCheck& check : workload.checks) {
    k8s::KueueWorkload::AdmissionCheck& entry = *status.add_admission_checks();
    const bool was_open = check.state == Answer::kPending;
    entry.set_name(check.name);
    entry.set_state(std::string(Answer::kPending));
    entry.set_message(was_open
                          ? check.message
                          : Truncated(Cat("Reset by an eviction. It was ", check.state, ": ", check.message),
                                      kMaxAnswerLength));
    entry.mutable_last_transition_time()->set_seconds(was_open ? check.changed_at : now);
    const int64_t retries = was_open ? check.retries : check.state == Answer::kRetry ? check.retries + 1 : 0;
    if (retries > 0) entry.set_retry_count(static_cast<int32_t>(std::min<int64_t>(retries, INT32_MAX)));
  }
  return ToJson(patch);
}

std::optional<NodesBySet> HeldNodesIn(std::string_view message) {
  if (!message.starts_with(kRoomIsHeld)) return std::nullopt;
  NodesBySet nodes;
  const size_t start = message.find(Cat(kBeforeNodes, " "));
  if (start == std::string_view::npos || !message.ends_with(')')) return nodes;
  message.remove_suffix(1);
  for (const absl::string_view of_set :
       absl::StrSplit(ToAbsl(message.substr(start + kBeforeNodes.size())), ' ', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> set = absl::StrSplit(of_set, absl::MaxSplits(':', 1));
    std::vector<Symbol>& names = nodes[set.first];
    for (const absl::string_view run : absl::StrSplit(set.second, ',', absl::SkipEmpty())) {
      const std::pair<std::string, std::string> node = absl::StrSplit(run, '*');
      const int64_t count = std::clamp<int64_t>(ParseInt64(node.second).value_or(1), 1, kMaxPodsOnNode);
      if (std::ssize(names) < kMaxPodsOnNode * 10) names.insert(names.end(), count, Symbol(node.first));
    }
  }
  return nodes;
}

std::pair<std::string, std::string> ReasonAndPlanIn(std::string_view message) {
  const size_t start = message.rfind(kBeforePlan);
  if (start == std::string_view::npos || !message.ends_with(')')) return {Cat(message), ""};
  const std::string_view note = message.substr(start + kBeforePlan.size());
  return {Cat(message.substr(0, start)), Cat(note.substr(0, note.size() - 1))};
}

}  // namespace muster::gang
