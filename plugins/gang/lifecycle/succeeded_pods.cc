#include "plugins/gang/lifecycle/succeeded_pods.h"

#include <algorithm>

#include <absl/container/flat_hash_set.h>

#include "framework/model/from_wire.h"
#include "plugins/gang/dialects/well_known_keys.h"
#include "proto/pod.pb.h"

namespace muster::gang {
namespace {

// A Job may have any number of completions. Beyond this many, more are neither counted nor remembered.
constexpr size_t kMaxSucceededMembers = 10'000;

// A pod that is told to stop and exits with 0 also has phase Succeeded.
bool WasDisrupted(const k8s::Pod& pod) {
  const auto disrupts = [](const k8s::PodCondition& condition) {
    return condition.type() == "DisruptionTarget" && condition.status() == "True";
  };
  return std::ranges::any_of(pod.status().conditions(), disrupts) || pod.metadata().has_deletion_timestamp();
}

}  // namespace

SucceededPods::SucceededPods(PluginHost& host, const Owners& owners, const GangKeyOf& key_of,
                             GangProgress& progress, std::function<void(const std::string&)> on_succeeded)
    : host_(host),
      owners_(owners),
      key_of_(key_of),
      progress_(progress),
      on_succeeded_(std::move(on_succeeded)) {
  host.Watch({.type = &kPods, .field_selector = "status.phase=Succeeded", .optional = true},
             [this](const WatchEvent& event) { OnEvent(event); });
}

std::vector<PodPtr> SucceededPods::OfRun(const ParsedGang& parsed, const Run& run) const {
  std::vector<PodPtr> pods;
  const auto gang = by_gang_.find(parsed.key);
  if (gang == by_gang_.end() || !gang->second.contains(run.id)) return pods;
  // The watch of unfinished pods may lag, and a pod that was made again under its name has not finished.
  absl::flat_hash_set<std::string_view> alive;
  for (const MemberId id : run.members) alive.insert(parsed.gang.members[id].pod->name);
  for (const auto& [uid, entry] : gang->second.at(run.id)) {
    const Pod& pod = *entry.pod;
    const bool counts = pod.controller || !parsed.unit.placed.empty() || !entry.deleted;
    if (counts && !alive.contains(pod.name) && pod.spec.scheduler_name == parsed.sample.spec.scheduler_name)
      pods.push_back(entry.pod);
    if (pod.controller && pods.size() == kMaxSucceededMembers) break;
  }
  std::ranges::sort(pods, std::greater(),
                    [](const PodPtr& pod) { return std::tie(pod->created_at, pod->name); });
  return pods;
}

int64_t SucceededPods::CountBeside(const ParsedGang& parsed, std::span<const Run> runs) const {
  const auto gang = by_gang_.find(parsed.key);
  if (gang == by_gang_.end()) return 0;
  absl::flat_hash_set<std::string_view> own;
  absl::flat_hash_set<std::string_view> commits;
  int64_t owners_since = INT64_MIN;
  for (const Run& run : runs) {
    own.insert(run.id);
    owners_since =
        std::max(owners_since, run.knowledge == Run::Knowledge::kNone ? INT64_MAX : run.created_at);
    for (const MemberId id : run.members)
      commits.insert(ValueOf(parsed.gang.members[id].pod->annotations, Keys().commit));
  }
  commits.erase("");
  int64_t count = 0;
  size_t examined = 0;
  for (const auto& [run, entries] : gang->second) {
    if (own.contains(run)) continue;
    for (const auto& [uid, entry] : entries) {
      if (++examined > kMaxSucceededMembers) return count;
      count += commits.contains(ValueOf(entry.pod->annotations, Keys().commit)) ||
                       BoundAt(*entry.pod) >= owners_since
                   ? 1
                   : 0;
    }
  }
  return count;
}

void SucceededPods::Regroup(const std::string& key) {
  std::vector<Entry> moved;
  const auto collect = [&](const std::string& gang, const Runs& runs) {
    for (const auto& [run, entries] : runs) {
      for (const auto& [uid, entry] : entries) {
        if (key_of_(*entry.pod) != gang || owners_.RunOf(*entry.pod) != run) moved.push_back(entry);
      }
    }
  };
  if (key.empty()) {
    for (const auto& [gang, runs] : by_gang_) collect(gang, runs);
  } else if (by_gang_.contains(key)) {
    collect(key, by_gang_.at(key));
  }
  for (Entry& entry : moved) {
    Erase(entry.pod->uid);
    Insert(std::move(entry));
  }
}

void SucceededPods::Forget(const std::string& key) {
  const auto found = by_gang_.find(key);
  if (found == by_gang_.end()) return;
  std::vector<std::string> deleted;
  for (const auto& [run, entries] : found->second) {
    for (const auto& [uid, entry] : entries) {
      if (entry.deleted) deleted.push_back(uid);
    }
  }
  for (const std::string& uid : deleted) Erase(uid);
}

void SucceededPods::OnEvent(const WatchEvent& event) {
  using enum WatchEvent::Type;
  if (event.type == kUpsert) {
    const auto& pod = dynamic_cast<const k8s::Pod&>(*event.object);
    if (Has(pod.metadata().uid())) {
      EntryOf(pod.metadata().uid()).listing = listing_;
    } else if (!WasDisrupted(pod)) {
      Insert({std::make_shared<const Pod>(PodFromWire(pod)), listing_});
    }
  } else if (event.type == kDelete) {
    OnDeleted(MetaOf(*event.object).uid());
  } else if (event.type == kListEnd) {
    complete_ = true;
    std::vector<std::string> gone;
    for (const auto& [uid, place] : places_) {
      if (EntryOf(uid).listing != listing_) gone.push_back(uid);
    }
    for (const std::string& uid : gone) OnDeleted(uid);
  } else {
    complete_ = false;
    ++listing_;
  }
}

SucceededPods::Entry& SucceededPods::EntryOf(const std::string& uid) {
  const Place& place = places_.at(uid);
  return by_gang_.at(place.gang).at(place.run).at(uid);
}

void SucceededPods::Insert(Entry entry) {
  const std::string key = key_of_(*entry.pod);
  if (key.empty()) return;
  const std::string uid = entry.pod->uid;
  const Place& place = places_[uid] = {key, owners_.RunOf(*entry.pod)};
  by_gang_[key][place.run][uid] = std::move(entry);
  on_succeeded_(key);
  RequeueGangsOf(key);
}

void SucceededPods::OnDeleted(const std::string& uid) {
  if (!Has(uid)) return;
  const Place place = places_.at(uid);
  if (progress_.IsDependedOn(place.gang) &&
      by_gang_.at(place.gang).at(place.run).size() <= kMaxSucceededMembers) {
    EntryOf(uid).deleted = true;
  } else {
    Erase(uid);
  }
  RequeueGangsOf(place.gang);
}

void SucceededPods::RequeueGangsOf(const std::string& key) {
  // The progress of other schedulers' gangs is not followed, and a separate run has another key.
  host_.RequeueUnit(key);
  progress_.OnOwnerChanged(key);
}

void SucceededPods::Erase(const std::string& uid) {
  const Place place = std::move(places_.extract(uid).mapped());
  Runs& runs = by_gang_.at(place.gang);
  runs.at(place.run).erase(uid);
  if (runs.at(place.run).empty()) runs.erase(place.run);
  if (runs.empty()) by_gang_.erase(place.gang);
}

}  // namespace muster::gang
