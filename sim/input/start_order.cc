#include "sim/input/start_order.h"

#include <algorithm>

#include "proto/kinds/kinds.h"
#include "proto/kinds/workloads.pb.h"
#include "sim/input/claims.h"
#include "sim/input/ownership.h"

namespace muster::sim {

void StartOrder::Add(const ResourceType& type, const google::protobuf::Message& object, const Turn& turn) {
  if (const k8s::ObjectMeta& meta = MetaOf(object); !turn.sets.empty()) {
    members_[meta.uid()] = {meta.namespace_(), meta.name(), turn.sets};
    for (const std::string& set : turn.sets) sets_[set].uids.push_back(meta.uid());
  }
  if (turn.after.empty()) {
    server_.store().Put(type, object);
    return;
  }
  later_.push_back({&type, std::unique_ptr<google::protobuf::Message>(object.New()), turn.after,
                    turn.after_any ? 1 : turn.after.size()});
  later_.back().object->CopyFrom(object);
}

void StartOrder::Begin() {
  for (; begun_ < later_.size(); ++begun_) {
    for (const Await& await : later_[begun_].after) {
      Set& set = sets_[await.set];
      const int64_t pods = std::min(await.pods.value_or(INT64_MAX), std::ssize(set.uids));
      if (pods == 0) {
        Meet(begun_);
      } else if (await.complete) {
        set.on_complete.push_back(begun_);
      } else {
        set.on_running.emplace(pods, begun_);
      }
    }
  }
  if (later_.empty() || client_) return;
  client_ = server_.Connect();
  client_->Watch({.type = &kPods}, [this](const std::vector<WatchEvent>& events) {
    for (const WatchEvent& event : events) {
      if (event.type != WatchEvent::Type::kUpsert) continue;
      const auto& pod = dynamic_cast<const k8s::Pod&>(*event.object);
      if (!pod.spec().node_name().empty()) OnPlaced(pod.metadata().uid(), pod.spec().node_name());
    }
  });
}

void StartOrder::CopyFrom(const StartOrder& other) {
  members_ = other.members_;
  sets_ = other.sets_;
  begun_ = other.begun_;
  released_ = other.released_;
  for (const Later& each : other.later_) {
    Later& copy = later_.emplace_back(Later{each.type, nullptr, each.after, each.unmet});
    if (!each.object) continue;
    copy.object.reset(each.object->New());
    copy.object->CopyFrom(*each.object);
  }
  Begin();
}

void StartOrder::EditAbsentPods(absl::FunctionRef<void(k8s::Pod&)> edit) {
  for (const Later& each : later_) {
    if (auto* pod = dynamic_cast<k8s::Pod*>(each.object.get())) edit(*pod);
  }
}

void StartOrder::Meet(size_t later) {
  Later& entry = later_[later];
  if (!entry.object || --entry.unmet > 0) return;
  MutableMetaOf(*entry.object)
      .mutable_creation_timestamp()
      ->set_seconds(absl::ToUnixSeconds(loop_.WallNow()));
  server_.store().Put(*entry.type, *entry.object);
  entry.object.reset();
  ++released_;
}

void StartOrder::OnPlaced(const std::string& uid, const std::string& node) {
  const auto member = members_.find(uid);
  if (member == members_.end() || !std::exchange(member->second.node, node).empty()) return;
  for (const std::string& name : member->second.sets) {
    Set& set = sets_.at(name);
    const auto [first, last] = set.on_running.equal_range(++set.running);
    for (auto waiter = first; waiter != last; ++waiter) Meet(waiter->second);
  }
}

void StartOrder::CompleteStages() {
  std::set<std::string> gone;
  for (auto& [name, set] : sets_) {
    const auto was_evicted = [&](const std::string& uid) {
      return !server_.store().Find(kPods, members_.at(uid).ns, members_.at(uid).name);
    };
    if (set.on_complete.empty() || set.running < std::ssize(set.uids) ||
        std::ranges::any_of(set.uids, was_evicted))
      continue;
    for (const std::string& uid : set.uids) Complete(members_.at(uid));
    gone.insert(set.uids.begin(), set.uids.end());
    for (const size_t waiter : std::exchange(set.on_complete, {})) Meet(waiter);
  }
  if (!gone.empty()) ReleaseDeviceClaims(gone, server_.store());
}

void StartOrder::Complete(Member& member) {
  ObjectStore& store = server_.store();
  k8s::Pod pod = *store.Get<k8s::Pod>(kPods, member.ns, member.name);
  pod.mutable_spec()->set_node_name(member.node);
  pod.mutable_status()->set_phase("Succeeded");
  store.Put(kPods, pod);
  member.completed = true;

  const k8s::OwnerReference* owner = ControllerOf(pod.metadata());
  const auto running = owner != nullptr ? store.Get<k8s::Job>(kJobs, member.ns, owner->name()) : nullptr;
  if (!running || running->has_status()) return;
  k8s::Job job = *running;
  job.mutable_status()->set_succeeded(job.spec().has_completions() ? job.spec().completions()
                                                                   : job.spec().parallelism());
  k8s::JobStatus::Condition& complete = *job.mutable_status()->add_conditions();
  complete.set_type("Complete");
  complete.set_status("True");
  store.Put(kJobs, job);
}

bool StartOrder::HasCompleted(const std::string& uid) const {
  const auto member = members_.find(uid);
  return member != members_.end() && member->second.completed;
}

std::vector<StartOrder::AbsentPod> StartOrder::AbsentPods() const {
  // For each set that has not completed, the first pod without a node, or else the first pod.
  absl::flat_hash_map<std::string, const Member*> blockers;
  for (const auto& [name, set] : sets_) {
    const auto unplaced =
        std::ranges::find_if(set.uids, [&](const std::string& uid) { return members_.at(uid).node.empty(); });
    if (unplaced != set.uids.end()) {
      blockers[name] = &members_.at(*unplaced);
    } else if (!set.on_complete.empty()) {
      blockers[name] = &members_.at(set.uids.front());
    }
  }
  std::vector<AbsentPod> absent;
  for (const Later& later : later_) {
    const auto* pod = dynamic_cast<const k8s::Pod*>(later.object.get());
    if (pod == nullptr) continue;
    const auto await =
        std::ranges::find_if(later.after, [&](const Await& each) { return blockers.contains(each.set); });
    absent.push_back({pod, await == later.after.end() ? "" : blockers.at(await->set)->name});
  }
  return absent;
}

}  // namespace muster::sim
