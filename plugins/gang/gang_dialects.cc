#include "plugins/gang/gang_dialects.h"

#include <algorithm>
#include <map>

#include "base/text.h"

namespace muster::gang {
namespace {

// The members that share a key.
struct Sharers {
  const Pod* any = nullptr;
  std::vector<const Pod*> ready;
  size_t count = 0;

  void Add(const ParsedGang& parsed, MemberId id) {
    const Member& member = parsed.gang.members[id];
    if (any == nullptr || member.counts()) any = member.pod.get();
    if (member.wants_node() && !std::ranges::binary_search(parsed.outdated, id))
      ready.push_back(member.pod.get());
    ++count;
  }
  std::span<const Pod* const> speakers() const {
    return ready.empty() ? std::span(&any, 1) : std::span<const Pod* const>(ready);
  }
};

// Sorts the members by the key that `dialect` gives them, if it states a size.
std::map<std::string, Sharers> SharersOf(const Dialect& dialect, const ParsedGang& parsed) {
  std::map<std::string, Sharers> by_key;
  for (const MemberId id : parsed.gang.root.members) {
    const Member& member = parsed.gang.members[id];
    std::string key = member.state == Member::State::kLeaving ? "" : dialect.KeyOf(*member.pod);
    if (!key.empty() && dialect.StrengthOf(*member.pod) != Dialect::Strength::kGrouping)
      by_key[std::move(key)].Add(parsed, id);
  }
  return by_key;
}

bool IsOfPresentStage(const Member& member) {
  return member.stages.first == 0 && member.state != Member::State::kLeaving;
}

// Returns a subgroup for each of the dialect's parts.
std::vector<Group> GroupsOf(const Dialect& dialect, const std::vector<GangDialects::Part>& parts,
                            const ParsedGang& parsed, bool optional) {
  std::map<std::string_view, Group> by_key;
  for (const GangDialects::Part& part : parts) {
    if (part.dialect != &dialect || part.promise.size <= 1) continue;
    by_key[part.key] = {
        .name = part.promise.title,
        .min_count = part.promise.size,
        .optional = optional,
        .disruption = parsed.serving ? Group::Disruption::kWhole : Group::Disruption::kDownToMinimum};
  }
  if (by_key.empty()) return {};
  for (const MemberId id : parsed.gang.root.members) {
    const Member& member = parsed.gang.members[id];
    const auto found = IsOfPresentStage(member) ? by_key.find(dialect.KeyOf(*member.pod)) : by_key.end();
    if (found != by_key.end()) found->second.members.push_back(id);
  }
  std::vector<Group> groups;
  groups.reserve(by_key.size());
  for (auto& [key, group] : by_key) groups.push_back(std::move(group));
  return groups;
}

// Has the minimum include one group of each LeaderWorkerSet, as for prefill and decode, if it is large
// enough.
void RequireEachSet(Gang& gang, const std::vector<Group>& groups) {
  std::map<std::string, Group> sets;
  for (const Group& group : groups) {
    const std::string& name = ValueOf(gang.members[group.members.front()].pod->labels, Keys().lws_name);
    Group& set = sets.try_emplace(name, Group{.name = Cat("LeaderWorkerSet ", Quoted(name)),
                                              .min_count = group.min_count,
                                              .min_groups = 1})
                     .first->second;
    set.min_count = std::min(set.min_count, group.min_count);
    set.members.insert(set.members.end(), group.members.begin(), group.members.end());
  }
  int64_t least = 0;
  for (const auto& [name, set] : sets) least += set.min_count;
  if (sets.size() < 2 || least > gang.root.min_count) return;
  for (auto& [name, set] : sets) {
    std::ranges::sort(set.members);
    Nest(gang.root, std::move(set));
  }
}

}  // namespace

GangDialects::GangDialects(const Owners& owners, GroupDialects& groups, PodCloseness& closeness)
    : owners_(owners),
      labels_([&owners](const Pod& pod) { return owners.index().SizedOwnerOf(pod); }),
      kueue_workloads_(owners.workloads()),
      all_{&exclusive_jobs_, &labels_} {
  all_.insert(all_.end(), groups.all().begin(), groups.all().end());
  all_.insert(all_.end(), {&kueue_groups_, &leader_workers_, &kueue_workloads_, &closeness});
}

std::string GangDialects::KeyOf(const Pod& pod) const {
  using enum Dialect::Strength;
  std::string best;
  Dialect::Strength strongest = kGrouping;
  for (const Dialect* dialect : all_) {
    std::string key = dialect->KeyOf(pod);
    if (key.empty()) continue;
    Dialect::Strength strength = dialect->StrengthOf(pod);
    if (strength == kWhole && dialect != &kueue_workloads_ && SplitsWorkload(*dialect, key, pod))
      strength = kPart;
    if (strength == kWhole) return key;
    if (best.empty() || strength > strongest) {
      best = std::move(key);
      strongest = strength;
    }
  }
  return best;
}

bool GangDialects::SplitsWorkload(const Dialect& dialect, const std::string& key, const Pod& pod) const {
  const KueueWorkload* workload = KueueGroupOf(pod).empty() ? owners_.workloads().Of(pod) : nullptr;
  if (workload == nullptr) return false;
  const auto sharing = std::ranges::count_if(
      workload->sets, [&](const KueuePodSet& set) { return set.marks && dialect.KeyOf(*set.marks) == key; });
  return sharing > 0 && sharing < std::ssize(workload->sets);
}

std::vector<Dialect*> GangDialects::Of(const Pod& pod, const std::string& key) const {
  std::vector<Dialect*> used;
  for (Dialect* dialect : all_) {
    const std::string own = dialect->KeyOf(pod);
    if (!own.empty()) used.insert(own == key ? used.begin() : used.end(), dialect);
  }
  return used;
}

Verdict GangDialects::ReadPromises(const ParsedGang& parsed, const Dialect& first, Promise& whole,
                                   std::vector<Part>& parts) const {
  Sharers everyone;
  for (const MemberId id : parsed.gang.root.members) {
    if (parsed.gang.members[id].state != Member::State::kLeaving) everyone.Add(parsed, id);
  }
  everyone.any = &parsed.sample;
  if (Verdict verdict = first.ReadPromise(parsed, everyone.speakers(), whole); !verdict.passed())
    return verdict;

  for (const Dialect* dialect : all_) {
    if (dialect == &first) continue;
    for (const auto& [key, sharers] : SharersOf(*dialect, parsed)) {
      Promise promise;
      Verdict verdict = dialect->ReadPromise(parsed, sharers.speakers(), promise);
      if (!verdict.passed() && !sharers.ready.empty()) return verdict;
      if (verdict.code != Verdict::Code::kSuccess) continue;
      if (sharers.count < everyone.count) {
        parts.push_back({dialect, key, std::move(promise)});
      } else if (promise.size >= whole.size) {
        whole.closed = promise.closed || (whole.closed && promise.size == whole.size);
        whole.size = promise.size;
      }
    }
  }
  return Verdict::Success();
}

Verdict GangDialects::AddParts(const ParsedGang& parsed, const std::vector<Part>& parts) const {
  Gang& gang = parsed.gang;
  if (parts.empty()) return Verdict::Success();

  // If the gang can do without some members, each part starts whole or not at all.
  const bool optional = gang.root.min_count < std::ranges::count_if(gang.members, IsOfPresentStage);
  std::vector<Group> added;
  for (const Dialect* dialect : all_) {
    std::vector<Group> groups = GroupsOf(*dialect, parts, parsed, optional);
    if (dialect == &leader_workers_ && optional && !gang.started) RequireEachSet(gang, groups);
    std::ranges::move(groups, std::back_inserter(added));
  }
  for (Group& group : added) {
    const std::string name = group.name;
    if (!Nest(gang.root, std::move(group)) && optional)
      return Verdict::Invalid(Cat(name, " shares only some of its pods with another subgroup"));
  }
  return Verdict::Success();
}

}  // namespace muster::gang
