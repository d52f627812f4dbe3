#include "cmd/scheduler/subcommands/check/submission.h"

#include <algorithm>

#include <absl/strings/str_join.h>

#include "base/spelling.h"
#include "base/text.h"
#include "cmd/scheduler/subcommands/check/group_links.h"
#include "plugins/gang/dialects/well_known_keys.h"
#include "proto/entries.h"
#include "proto/kinds/kinds.h"
#include "sim/input/admission.h"
#include "sim/input/workloads.h"

namespace muster::check {
namespace {

// A new pod waits up to a minute for its owner or its group's link, before anything else of it is read.
constexpr Duration kPastAllWaits = std::chrono::minutes(2);
constexpr size_t kMaxOwnerDepth = 8;

std::string TitleOf(std::string_view kind, const std::string& ns, const std::string& name) {
  return Cat(kind, " ", ObjectKey(ns, name));
}

bool IsToBeScheduled(const k8s::Pod& pod) {
  return pod.status().phase() != "Succeeded" && pod.status().phase() != "Failed" &&
         !pod.metadata().has_deletion_timestamp() &&
         FindEntry(pod.metadata().annotations(), "kubernetes.io/config.mirror") == nullptr;
}

// Returns the pod as it was before it got a node. It keeps the claims that were made for it.
k8s::Pod AsNew(const k8s::Pod& pod) {
  k8s::Pod copy = pod;
  copy.mutable_spec()->clear_node_name();
  copy.clear_status();
  *copy.mutable_status()->mutable_resource_claim_statuses() = pod.status().resource_claim_statuses();
  return copy;
}

// Muster reads these on an owner too, or the other scheduler's controller copies them from there.
template <typename Entries>
void InheritMarks(const Entries& from, Entries& to) {
  for (const k8s::StringEntry& entry : from) {
    const std::string& key = entry.key();
    if ((key.starts_with("muster.sched/") || key.starts_with("kai.scheduler/") ||
         key.starts_with("scheduling.volcano.sh/")) &&
        FindEntry(to, key) == nullptr)
      *to.Add() = entry;
  }
}

class Submitter {
 public:
  Submitter(const Takeover& takeover, Findings& findings)
      : takeover_(takeover), findings_(findings), store_(takeover.store()), admission_(store_) {
    for (const WatchSpec& spec : takeover.sandbox.server.watches()) {
      if (spec.type == &kPods) continue;
      for (const Object& object : store_.List(*spec.type)) NoteOwner(spec.type->kind, MetaOf(*object));
    }
    for (const Document& document : takeover.inventory.documents())
      NoteOwner(document.manifest.kind, document.meta);
  }

  Submission Run() {
    for (const Object& object : store_.List(kPods)) Withdraw(object);
    submission_.pods = std::ssize(pods_);
    for (const Document& document : takeover_.inventory.documents()) SampleTemplates(document);
    for (const GroupLink& link : GroupLinks()) SampleGroups(link);
    takeover_.sandbox.loop.RunUntilIdle();
    absl::flat_hash_set<std::string> owners;
    for (Object& object : pods_) {
      k8s::Pod pod = AsNew(dynamic_cast<const k8s::Pod&>(*std::exchange(object, nullptr)));
      LinkAsItsControllerWould(pod, takeover_.sandbox.server);
      store_.Put(kPods, pod);
      owners.insert(
          submission_.owner_of_pod.at(ObjectKey(pod.metadata().namespace_(), pod.metadata().name())));
    }
    submission_.workloads = std::ssize(owners);
    takeover_.sandbox.loop.Advance(kPastAllWaits);
    return std::move(submission_);
  }

 private:
  void NoteOwner(std::string_view kind, const k8s::ObjectMeta& meta) {
    if (const k8s::OwnerReference* owner = sim::ControllerOf(meta))
      parents_[TitleOf(kind, meta.namespace_(), meta.name())] =
          TitleOf(owner->kind(), meta.namespace_(), owner->name());
  }

  // Appends the owners of the last title, the outermost last.
  void Climb(std::vector<std::string>& titles) const {
    const size_t limit = titles.size() + kMaxOwnerDepth;
    for (auto parent = parents_.find(titles.back()); parent != parents_.end() && titles.size() < limit;
         parent = parents_.find(titles.back()))
      titles.push_back(parent->second);
  }

  std::vector<std::string> LineageOf(const k8s::Pod& pod) const {
    const k8s::ObjectMeta& meta = pod.metadata();
    std::vector<std::string> titles{TitleOf("Pod", meta.namespace_(), meta.name())};
    if (const k8s::OwnerReference* owner = sim::ControllerOf(meta))
      titles.push_back(TitleOf(owner->kind(), meta.namespace_(), owner->name()));
    Climb(titles);
    // The objects between these two kinds and their pods may be missing from files.
    for (const auto& [label, type] : {std::pair(&gang::Keys().job_set_name, &kJobSets),
                                      std::pair(&gang::Keys().lws_name, &kLeaderWorkerSets)}) {
      if (const std::string* name = FindEntry(meta.labels(), label->text()))
        titles.push_back(TitleOf(type->kind, meta.namespace_(), *name));
    }
    Climb(titles);
    return titles;
  }

  // Notes the pod's groups, as in use by a checked pod or by another.
  void NoteGroups(const k8s::Pod& pod, bool is_checked) {
    for (const GroupLink& link : GroupLinks()) {
      const std::string name = link.NameOn(pod);
      if (name.empty()) continue;
      const std::string title = TitleOf("PodGroup", pod.metadata().namespace_(), name);
      has_pods_.insert(title);
      if (is_checked) submission_.related.insert(title);
      if (is_checked) users_[link.type] = pod.spec().scheduler_name();
      if (!takeover_.scheduler_names.contains(pod.spec().scheduler_name())) users_.try_emplace(link.type);
    }
  }

  void Add(const Object& object, const std::vector<std::string>& lineage) {
    const auto& pod = dynamic_cast<const k8s::Pod&>(*object);
    NoteGroups(pod, true);
    submission_.owner_of_pod[ObjectKey(pod.metadata().namespace_(), pod.metadata().name())] = lineage.back();
    submission_.related.insert(lineage.begin() + (lineage.size() > 1 ? 1 : 0), lineage.end());
    submission_.namespaces.insert(pod.metadata().namespace_());
    submission_.scheduler_names.insert(pod.spec().scheduler_name());
    pods_.push_back(object);
  }

  void Withdraw(const Object& object) {
    const auto& pod = dynamic_cast<const k8s::Pod&>(*object);
    const bool is_checked = takeover_.scheduler_names.contains(pod.spec().scheduler_name()) &&
                            takeover_.CoversNamespace(pod.metadata().namespace_());
    if (IsToBeScheduled(pod) && !takeover_.scheduler_names.contains(pod.spec().scheduler_name()))
      submission_.other_scheduler_names.insert(pod.spec().scheduler_name());
    if (!is_checked || !IsToBeScheduled(pod)) {
      NoteGroups(pod, false);
      return;
    }
    const std::vector<std::string> lineage = LineageOf(pod);
    has_pods_.insert(lineage.begin() + 1, lineage.end());
    Add(object, lineage);
    store_.Delete(kPods, pod.metadata().namespace_(), pod.metadata().name());
  }

  // The scheduler knows no such owner, so it does not wait for one that is suspended or wants no pods.
  void AddSample(k8s::Pod pod, std::string_view kind, const k8s::ObjectMeta& owner) {
    k8s::ObjectMeta& meta = *pod.mutable_metadata();
    meta.clear_uid();
    meta.clear_owner_references();
    meta.set_namespace_(owner.namespace_());
    meta.set_name(Cat(owner.name(), "-sample-", ++samples_));
    k8s::ObjectMeta controller;
    controller.set_name(owner.name());
    controller.set_uid(meta.name());
    sim::SetController(meta, "check.muster.sched/v1", std::string(kind), controller);
    std::vector<std::string> lineage{meta.name(), TitleOf(kind, owner.namespace_(), owner.name())};
    Climb(lineage);
    Add(std::make_shared<k8s::Pod>(std::move(pod)), lineage);
  }

  void SampleTemplates(const Document& document) {
    const auto is_checked = [&](const std::string& name) {
      return takeover_.scheduler_names.contains(takeover_.SchedulerFor(name));
    };
    if (document.has_finished || has_pods_.contains(document.Title()) ||
        !takeover_.CoversNamespace(document.meta.namespace_()) ||
        std::ranges::none_of(document.scheduler_names, is_checked))
      return;
    // A Deployment keeps its old ReplicaSets, with templates that it no longer uses.
    if (document.manifest.kind == "ReplicaSet" && parents_.contains(document.Title())) return;
    for (const PodTemplate& each : TemplatesOf(document.manifest)) {
      if (!is_checked(each.scheduler_name)) continue;
      k8s::Pod pod = admission_.Apply(each.field, document.meta.namespace_());
      if (!each.field.status().ok() && !takeover_.inventory.Hides(kPriorityClasses.plural))
        findings_.Add(
            Severity::kWarning, Topic::kRefused, document.Title(),
            Cat("a pod template was checked only in part: ", Quoted(FromAbsl(each.field.status().message()))),
            "Correct the template, and check again.");
      pod.mutable_spec()->set_scheduler_name(takeover_.SchedulerFor(each.scheduler_name));
      InheritMarks(document.meta.labels(), *pod.mutable_metadata()->mutable_labels());
      InheritMarks(document.meta.annotations(), *pod.mutable_metadata()->mutable_annotations());
      AddSample(std::move(pod), document.manifest.kind, document.meta);
    }
  }

  // A group without pods names no scheduler. It is taken for ours unless only others' pods speak its dialect.
  void SampleGroups(const GroupLink& link) {
    const auto user = users_.find(link.type);
    const std::string name = user != users_.end() ? user->second : *takeover_.scheduler_names.begin();
    if (name.empty()) return;
    for (const Object& group : store_.List(*link.type)) {
      const k8s::ObjectMeta& meta = MetaOf(*group);
      if (has_pods_.contains(TitleOf("PodGroup", meta.namespace_(), meta.name())) ||
          !takeover_.CoversNamespace(meta.namespace_()) || HasCompleted(*group))
        continue;
      k8s::Pod pod = link.MemberOf(*group);
      pod.mutable_spec()->set_scheduler_name(name);
      AddSample(std::move(pod), "PodGroup", meta);
    }
  }

  const Takeover& takeover_;
  Findings& findings_;
  sim::ObjectStore& store_;
  sim::Admission admission_;
  Submission submission_;
  std::vector<Object> pods_;
  // These two go by title.
  absl::flat_hash_map<std::string, std::string> parents_;
  absl::flat_hash_set<std::string> has_pods_;
  // For each kind of group, a checked scheduler whose pods use it; empty if only others' do.
  absl::flat_hash_map<const ResourceType*, std::string> users_;
  int64_t samples_ = 0;
};

}  // namespace

bool Submission::Concerns(const Document& document) const { return related.contains(document.Title()); }

Submission SubmitAnew(const Takeover& takeover, Findings& findings) {
  Submission submission = Submitter(takeover, findings).Run();

  for (const auto& [name, count] : takeover.inventory.scheduler_names()) {
    if (!takeover.scheduler_names.contains(name)) submission.other_scheduler_names.insert(name);
  }
  const std::vector<std::string_view> others(submission.other_scheduler_names.begin(),
                                             submission.other_scheduler_names.end());
  for (const std::string& name : takeover.scheduler_names) {
    if (submission.scheduler_names.contains(name) || (submission.workloads == 0 && others.empty())) continue;
    findings.Add(
        submission.workloads == 0 ? Severity::kWarning : Severity::kNote, Topic::kProfile,
        Cat("scheduler name ", name),
        Cat("no pod or template that was read names the scheduler ", Quoted(name), DidYouMean(name, others)),
        "Pass the name that your jobs use with --scheduler-name, or their manifests with -f.");
  }
  if (!others.empty())
    findings.AddGap({Cat("The pods of other schedulers: ",
                         Truncated(absl::StrJoin(others, ", ", absl::StreamFormatter()), 500)),
                     "Pass --scheduler-name for each that Muster is to take over."});
  return submission;
}

}  // namespace muster::check
