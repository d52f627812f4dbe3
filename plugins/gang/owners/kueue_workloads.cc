#include "plugins/gang/owners/kueue_workloads.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "framework/model/from_wire.h"
#include "plugins/gang/dialects/well_known_keys.h"
#include "proto/entries.h"
#include "proto/kinds/kinds.h"
#include "proto/kinds/owners.pb.h"

namespace muster::gang {
namespace {

// A slice is a table with a column for each level. A column that is the same in all rows is given once.
void ReadSlice(const k8s::KueueTopologyAssignment::Slice& slice, std::vector<KueuePodSet::Domain>& domains) {
  const k8s::KueueTopologyAssignment::PodCounts& counts = slice.pod_counts();
  int rows = 1;
  for (const auto& column : slice.values_per_level()) rows = std::max(rows, column.individual().roots_size());
  for (int row = 0; row < rows; ++row) {
    KueuePodSet::Domain& domain = domains.emplace_back();
    domain.count = row < counts.individual_size() ? counts.individual(row) : counts.universal();
    for (const auto& column : slice.values_per_level()) {
      const auto& own = column.individual();
      domain.values.emplace_back(row < own.roots_size() ? Cat(own.prefix(), own.roots(row), own.suffix())
                                                        : column.universal());
    }
  }
}

void ReadAssignment(const k8s::KueueWorkload::Assignment& wire, KueuePodSet& set) {
  // An elastic job that shrinks changes only the count in the spec, not that in the admission.
  set.admitted = wire.has_count() ? std::min(set.requested, wire.count()) : set.requested;
  for (const k8s::StringEntry& flavor : wire.flavors()) {
    if (std::ranges::count(set.flavors, flavor.value()) == 0) set.flavors.push_back(flavor.value());
  }
  const k8s::KueueTopologyAssignment& topology = wire.topology_assignment();
  set.levels = SymbolsFromWire(topology.levels());
  for (const auto& domain : topology.domains())
    set.domains.push_back({SymbolsFromWire(domain.values()), domain.count()});
  for (const auto& slice : topology.slices()) ReadSlice(slice, set.domains);
  std::erase_if(set.domains,
                [&](const KueuePodSet::Domain& each) { return each.values.size() != set.levels.size(); });
}

std::vector<Toleration> TolerationsFromWire(const google::protobuf::RepeatedPtrField<k8s::Toleration>& wire) {
  k8s::Pod pod;
  *pod.mutable_spec()->mutable_tolerations() = wire;
  return PodFromWire(pod).spec.tolerations;
}

KueueWorkload::State StateOf(const k8s::KueueWorkload::Status& status) {
  using enum KueueWorkload::State;
  // Kueue may leave the condition out until the checks have passed.
  const auto is_admitted = std::ranges::find(status.conditions(), "Admitted", &k8s::Condition::type);
  const bool has_passed =
      is_admitted != status.conditions().end()
          ? is_admitted->status() == "True"
          : std::ranges::count(status.admission_checks(), "Ready",
                               &k8s::KueueWorkload::AdmissionCheck::state) == status.admission_checks_size();
  KueueWorkload::State state =
      has_passed && !status.admission().pod_set_assignments().empty() ? kAdmitted : kPending;
  for (const k8s::Condition& each : status.conditions()) {
    const bool holds = each.status() == "True";
    if (each.type() == "Finished" && holds)
      return each.reason() == "WorkloadSliceReplaced" ? kReplaced : kFinished;
    if (each.type() == "Evicted" && holds && state == kAdmitted) state = kEvicted;
  }
  return state;
}

std::optional<int64_t> DeadlineOf(const k8s::KueueWorkload& wire) {
  const k8s::KueueWorkload::Status& status = wire.status();
  const auto admitted = std::ranges::find(status.conditions(), "Admitted", &k8s::Condition::type);
  if (!wire.spec().has_maximum_execution_time_seconds() || admitted == status.conditions().end() ||
      admitted->status() != "True" || !admitted->has_last_transition_time())
    return std::nullopt;
  return admitted->last_transition_time().seconds() + wire.spec().maximum_execution_time_seconds() -
         std::max(status.accumulated_past_execution_time_seconds(),
                  status.accumulated_past_exexcution_time_seconds());
}

PodPtr MarksOf(const k8s::PodTemplate& wire, const std::string& ns) {
  k8s::Pod marks;
  *marks.mutable_metadata() = wire.metadata();
  marks.mutable_metadata()->set_namespace_(ns);
  *marks.mutable_spec()->mutable_scheduling_group() = wire.spec().scheduling_group();
  *marks.mutable_spec()->mutable_workload_ref() = wire.spec().workload_ref();
  return std::make_shared<const Pod>(PodFromWire(marks));
}

KueueCheck CheckFromWire(const k8s::KueueWorkload::AdmissionCheck& wire) {
  const auto names_request = [](const k8s::KueueWorkload::PodSetUpdate& update) {
    return FindEntry(update.annotations(), "autoscaling.x-k8s.io/consume-provisioning-request") != nullptr;
  };
  return {.name = wire.name(),
          .state = wire.state(),
          .message = wire.message(),
          .changed_at = wire.last_transition_time().seconds(),
          .retries = wire.retry_count(),
          .orders_nodes = std::ranges::any_of(wire.pod_set_updates(), names_request)};
}

// Reads how far the Workload has come on its way to admission.
void ReadProgress(const k8s::KueueWorkload& wire, KueueWorkload& workload) {
  workload.resource_version = wire.metadata().resource_version();
  workload.queue = wire.spec().queue_name();
  workload.priority = wire.spec().priority();
  workload.is_active = wire.spec().active();
  std::ranges::transform(wire.status().admission_checks(), std::back_inserter(workload.checks),
                         CheckFromWire);
  bool is_losing_quota = !workload.is_active || workload.deleting || !wire.status().has_admission();
  for (const k8s::Condition& each : wire.status().conditions()) {
    const bool holds = each.status() == "True";
    const int64_t since = each.last_transition_time().seconds();
    if (each.type() == "QuotaReserved" && holds) workload.reserved_at = since;
    if (each.type() == "QuotaReserved" && !holds) workload.why_unreserved = each.message();
    if (each.type() == "Admitted" && holds) workload.admitted_at = since;
    if ((each.type() == "Evicted" || each.type() == "Finished") && holds) is_losing_quota = true;
  }
  if (is_losing_quota) workload.reserved_at.reset();
  workload.requeue_at = wire.status().requeue_state().requeue_at().seconds();
  if (workload.reserved_at && workload.requeue_at > 0)
    workload.conditions.assign(wire.status().conditions().begin(), wire.status().conditions().end());
}

KueueWorkload KueueWorkloadFromWire(const k8s::KueueWorkload& wire) {
  const k8s::ObjectMeta& meta = wire.metadata();
  KueueWorkload workload{{meta, wire.spec().SerializeAsString() + wire.status().SerializeAsString()},
                         StateOf(wire.status())};
  workload.deadline = DeadlineOf(wire);
  ReadProgress(wire, workload);
  for (const k8s::OwnerReference& owner : meta.owner_references()) {
    if (!workload.job)
      workload.job = {Symbol(owner.api_version()), Symbol(owner.kind()), Symbol(owner.name()),
                      Symbol(owner.uid())};
    workload.owner_kind = owner.kind();
    workload.owner_uids.push_back(owner.uid());
  }
  if (const std::string* first = FindEntry(meta.annotations(), Keys().kueue_slice.text()))
    workload.first_slice = *first;
  const auto& assignments = wire.status().admission().pod_set_assignments();
  for (const k8s::KueueWorkload::PodSet& each : wire.spec().pod_sets()) {
    const auto assignment =
        std::ranges::find(assignments, each.name(), &k8s::KueueWorkload::Assignment::name);
    if (assignment == assignments.end() && !assignments.empty()) continue;
    KueuePodSet& set =
        (assignments.empty() ? workload.unassigned : workload.sets)
            .emplace_back(KueuePodSet{.name = each.name(),
                                      .requested = each.count(),
                                      .admitted = each.count(),
                                      .pod = std::make_shared<const k8s::PodTemplate>(each.template_())});
    if (!assignments.empty()) ReadAssignment(*assignment, set);
    for (const auto& reclaimable : wire.status().reclaimable_pods()) {
      if (reclaimable.name() == set.name)
        set.finished = std::max<int64_t>(0, std::min(reclaimable.count(), set.requested));
    }
    for (const k8s::KueueWorkload::AdmissionCheck& check : wire.status().admission_checks()) {
      for (const k8s::KueueWorkload::PodSetUpdate& update : check.pod_set_updates()) {
        if (update.name() != set.name) continue;
        set.updates.push_back({LabelsFromWire(update.labels()), LabelsFromWire(update.annotations()),
                               LabelsFromWire(update.node_selector()),
                               TolerationsFromWire(update.tolerations())});
      }
    }
    if (assignments.size() > 1) set.marks = MarksOf(each.template_(), meta.namespace_());
  }
  return workload;
}

KueueFlavor KueueFlavorFromWire(const k8s::KueueFlavor& wire) {
  return {{wire.metadata(), wire.spec().SerializeAsString()},
          {.node_selector = LabelsFromWire(wire.spec().node_labels()),
           .tolerations = TolerationsFromWire(wire.spec().tolerations())}};
}

template <typename T>
WatchListener KueueListener(Mirror<T>& mirror, const OwnerIndex& index) {
  return [&mirror, &index](const WatchEvent& event) {
    const std::string was_unavailable = mirror.unavailable();
    mirror.Apply(event);
    if (event.type == WatchEvent::Type::kListEnd || mirror.unavailable() != was_unavailable) index.OnListed();
  };
}

}  // namespace

KueueWorkloads::KueueWorkloads(const OwnerIndex& index)
    : index_(index),
      workloads_(KueueWorkloadFromWire,
                 [this](const auto& before, const auto& after) { OnChange(before.get(), after.get()); }),
      flavors_(KueueFlavorFromWire,
               [&index](const auto& before, const auto& after) {
                 if (!before || !after || before->digest != after->digest) index.Notify("");
               }),
      workload_versions_(index.host(), std::array{&kKueueWorkloads, &kKueueWorkloadsV1beta1},
                         KueueListener(workloads_, index)),
      flavor_versions_(index.host(), std::array{&kKueueFlavors, &kKueueFlavorsV1beta1},
                       KueueListener(flavors_, index)) {}

void KueueWorkloads::OnChange(const KueueWorkload* before, const KueueWorkload* after) {
  if (before != nullptr && after != nullptr && before->digest == after->digest &&
      before->first_slice == after->first_slice)
    return;
  const KueueWorkload& changed = after != nullptr ? *after : *before;
  const std::string key = ObjectKey(changed.ns.text(), changed.name);
  for (const KueueWorkload* workload : {before, after}) {
    if (workload == nullptr || workload->first_slice.empty()) continue;
    const std::string first = ObjectKey(changed.ns.text(), workload->first_slice);
    if (workload == after) {
      slices_[first].insert(key);
    } else if (slices_[first].erase(key); slices_[first].empty()) {
      slices_.erase(first);
    }
    index_.Notify(first);
  }
  index_.Notify(key);
}

const std::string& KueueWorkloads::NameFor(const Pod& pod) {
  const std::string& workload = ValueOf(pod.annotations, Keys().kueue_workload);
  if (workload.empty()) return workload;
  // An elastic job gets a new Workload whenever it grows. They share the name of the first.
  const std::string& first = ValueOf(pod.annotations, Keys().kueue_slice);
  return first.empty() ? workload : first;
}

const KueueWorkload* KueueWorkloads::Of(const Pod& pod) const {
  const std::string& name = ValueOf(pod.annotations, Keys().kueue_workload);
  if (name.empty()) return nullptr;
  const KueueWorkload* best = Find(ObjectKey(pod.ns.text(), name));
  const auto slices = slices_.empty() ? slices_.end() : slices_.find(ObjectKey(pod.ns.text(), NameFor(pod)));
  if (slices == slices_.end()) return best;
  const auto rank = [](const KueueWorkload& each) {
    return std::tuple(each.state == KueueWorkload::State::kAdmitted,
                      each.state != KueueWorkload::State::kReplaced, each.created_at);
  };
  for (const std::string& key : slices->second) {
    const KueueWorkload* slice = Find(key);
    if (slice != nullptr && (best == nullptr || rank(*slice) > rank(*best))) best = slice;
  }
  return best;
}

}  // namespace muster::gang
