#include "cmd/scheduler/shadow/pod_comparison.h"

#include <algorithm>

#include "base/go_duration.h"
#include "base/text.h"

namespace muster {
namespace {

// A bind that comes this long after the shadow's is no longer a matter of speed.
constexpr Duration kMuchLater = std::chrono::seconds(30);

const k8s::Pod& WirePod(const Object& object) { return dynamic_cast<const k8s::Pod&>(*object); }

std::string KeyOfWirePod(const k8s::Pod& pod) {
  return ObjectKey(pod.metadata().namespace_(), pod.metadata().name());
}

// The shadow would not repeat a message that the pod shows already, so the other scheduler's is hidden.
Object WithoutVerdict(const Object& object, std::string& message) {
  const auto& conditions = WirePod(object).status().conditions();
  const auto found = std::ranges::find(conditions, "PodScheduled", &k8s::PodCondition::type);
  if (found == conditions.end()) return object;
  message = found->message();
  auto copy = std::make_shared<k8s::Pod>(WirePod(object));
  copy->mutable_status()->mutable_conditions()->DeleteSubrange(static_cast<int>(found - conditions.begin()),
                                                               1);
  return copy;
}

bool IsOverfull(const ClusterState& cluster, NodeId node) {
  return std::ranges::any_of(cluster.node(node).allocatable, [&](const ResourceAmount& resource) {
    return cluster.resources()[resource.name].Free(node) < 0;
  });
}

}  // namespace

PodComparison::PodComparison(const SchedulerConfig& config, EventLoop& loop) : loop_(loop) {
  for (const ProfileConfig& profile : config.profiles) scheduler_names_.insert(profile.scheduler_name);
}

WatchHandler PodComparison::Intercept(WatchHandler shadow) {
  shadow_ = std::move(shadow);
  return [this](const std::vector<WatchEvent>& events) {
    std::vector<WatchEvent> out;
    for (const WatchEvent& event : events) {
      using enum WatchEvent::Type;
      if (event.type == kUpsert) {
        OnUpsert(event.object, out);
      } else if (event.type == kDelete) {
        OnDelete(event, out);
      } else {
        // The shadow decides nothing during a list, and would take a pod that is kept back for deleted.
        for (const auto& [due, key] : std::exchange(kept_back_, {})) ReleaseOne(key, out);
        is_listing_ = event.type == kListStart;
        if (is_listing_) ++listing_;
        if (event.type == kListEnd) ForgetUnlisted();
        out.push_back(event);
      }
    }
    if (!out.empty()) shadow_(std::move(out));
  };
}

void PodComparison::OnUpsert(const Object& object, std::vector<WatchEvent>& out) {
  const k8s::Pod& pod = WirePod(object);
  const std::string key = KeyOfWirePod(pod);
  if (const auto victim = victims_.find(key); victim != victims_.end()) victim->second = listing_;
  auto entry = waiters_.find(key);
  if (entry != waiters_.end() && MetaOf(*entry->second.shown).uid() != pod.metadata().uid()) {
    Close(entry);
    entry = waiters_.end();
  }
  if (pod.spec().node_name().empty() && scheduler_names_.contains(pod.spec().scheduler_name())) {
    Waiter& waiter = waiters_[key];
    waiter.listing = listing_;
    waiter.shown = WithoutVerdict(object, waiter.their_message);
    out.push_back({.object = waiter.shown});
  } else if (entry == waiters_.end()) {
    if (!is_listing_ && !pod.spec().node_name().empty()) filled_nodes_.insert(pod.spec().node_name());
    out.push_back({.object = object});
  } else if (const Object earlier = std::exchange(entry->second.bound, object);
             is_listing_ || !entry->second.node.empty()) {
    ReleaseOne(key, out);
  } else if (!earlier) {
    kept_back_.emplace_back(loop_.Now() + kMaxDelay, key);
    if (!release_.pending()) release_ = loop_.After(kMaxDelay, [this] { Release(loop_.Now()); });
  }
}

void PodComparison::OnDelete(const WatchEvent& event, std::vector<WatchEvent>& out) {
  const std::string key = KeyOfWirePod(WirePod(event.object));
  victims_.erase(key);
  if (const auto entry = waiters_.find(key); entry != waiters_.end()) Close(entry);
  out.push_back(event);
}

void PodComparison::ForgetUnlisted() {
  absl::erase_if(victims_, [&](const auto& victim) { return victim.second != listing_; });
  for (auto entry = waiters_.begin(); entry != waiters_.end();)
    entry = entry->second.listing == listing_ ? std::next(entry) : Close(entry);
}

PodComparison::Waiters::iterator PodComparison::Close(Waiters::iterator entry) {
  const auto& [key, waiter] = *entry;
  if (waiter.bound) {
    CountBind(key, waiter);
  } else if (!waiter.node.empty()) {
    differences_.Add(Differences::Kind::kLeftWaiting, key,
                     Cat("Muster chose ", waiter.node,
                         waiter.their_message.empty() ? "" : "; the pod says: ", waiter.their_message));
  }
  return waiters_.erase(entry);
}

void PodComparison::CountBind(const std::string& key, const Waiter& waiter) {
  using enum Differences::Kind;
  const std::string& node = WirePod(waiter.bound).spec().node_name();
  const std::string lead = Cat("bound to ", node);
  const auto delay = std::chrono::floor<std::chrono::seconds>(loop_.Now() - waiter.chosen_at);
  if (waiter.node.empty() && waiter.why_not.reason().empty()) {
    differences_.Add(kUndecided, key, lead);
  } else if (waiter.node.empty()) {
    differences_.Add(kBoundWhileWaiting, key, Cat(lead, "; Muster says: ", waiter.why_not.message()),
                     waiter.why_not.reason());
  } else if (delay >= kMuchLater && !waiter.their_message.empty()) {
    differences_.Add(kBoundLater, key,
                     Cat(lead, " ", FormatGoDuration(delay), " after Muster chose ", waiter.node));
  } else {
    differences_.Add(node == waiter.node ? kSameNode : kOtherNode, key,
                     Cat(lead, "; Muster chose ", waiter.node));
  }
  if (node != waiter.node) filled_nodes_.insert(node);
  bound_pods_.push_back(key);
}

void PodComparison::ReleaseOne(const std::string& key, std::vector<WatchEvent>& out) {
  const auto entry = waiters_.find(key);
  if (entry == waiters_.end() || !entry->second.bound) return;
  out.push_back({.object = entry->second.bound});
  Close(entry);
}

void PodComparison::Release(TimePoint until) {
  std::vector<WatchEvent> out;
  for (const std::string& key : std::exchange(decided_, {})) ReleaseOne(key, out);
  for (; !kept_back_.empty(); kept_back_.pop_front()) {
    const auto& [due, key] = kept_back_.front();
    const auto entry = waiters_.find(key);
    if (due > until && entry != waiters_.end() && entry->second.bound) break;
    ReleaseOne(key, out);
  }
  release_ = kept_back_.empty()
                 ? Timer()
                 : loop_.After(kept_back_.front().first - loop_.Now(), [this] { Release(loop_.Now()); });
  if (!out.empty()) shadow_(std::move(out));
}

void PodComparison::WouldBind(const std::string& key, const std::string& node) {
  const auto entry = waiters_.find(key);
  if (entry == waiters_.end()) return;
  entry->second.node = node;
  entry->second.chosen_at = loop_.Now();
  if (!entry->second.bound) return;
  decided_.push_back(key);
  release_ = loop_.After(Duration::zero(), [this] { Release(loop_.Now()); });
}

void PodComparison::WouldKeepWaiting(const std::string& key, const k8s::PodCondition& scheduled) {
  if (const auto entry = waiters_.find(key); entry != waiters_.end()) entry->second.why_not = scheduled;
}

void PodComparison::WouldDelete(const std::string& key, const std::string& how) {
  // The pod never goes, so the shadow tries again and again.
  if (victims_.try_emplace(key, listing_).second) differences_.Add(Differences::Kind::kWouldDelete, key, how);
}

void PodComparison::RetractOn(const Symbol& node, const SchedulerView& view, std::vector<WatchEvent>& out) {
  const std::optional<NodeId> id = view.cluster.Find(node);
  if (!id || !IsOverfull(view.cluster, *id)) return;
  const auto is_chosen = [&](const Pod& pod) {
    const auto entry = waiters_.find(pod.Key());
    return entry != waiters_.end() && !entry->second.node.empty();
  };
  for (const PodPtr& pod : view.cluster.pods(*id)) {
    const QueuedUnit* queued = is_chosen(*pod) ? view.units.FindUnitOf(*pod) : nullptr;
    if (queued == nullptr) continue;
    // A gang's choices stand or fall together.
    for (const auto& [name, member] : queued->members) {
      if (!is_chosen(*member.pod)) continue;
      Waiter& waiter = waiters_.at(member.pod->Key());
      waiter.node.clear();
      waiter.why_not.Clear();
      out.push_back({.type = WatchEvent::Type::kDelete, .object = waiter.shown});
      out.push_back({.object = waiter.shown});
    }
  }
}

void PodComparison::Review(const SchedulerView& view) {
  for (const std::string& key : std::exchange(bound_pods_, {})) {
    const PodPtr pod = view.pods.Find(key);
    const QueuedUnit* queued = pod ? view.units.FindUnitOf(*pod) : nullptr;
    if (queued != nullptr && queued->is_gang) gangs_.NoteBind(queued->unit.key, view.now);
  }
  gangs_.Review(view, false);
  std::vector<WatchEvent> out;
  for (const std::string& node : std::exchange(filled_nodes_, {})) RetractOn(Symbol(node), view, out);
  if (!out.empty()) shadow_(std::move(out));
}

void PodComparison::LogSummary(const std::optional<SchedulerView>& view) {
  if (view) gangs_.Review(*view, true);
  for (auto entry = waiters_.begin(); entry != waiters_.end();) entry = Close(entry);
  differences_.Log();
}

}  // namespace muster
