#include "plugins/gang/lifecycle/separate_runs.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "framework/plugin/shared_parts.h"

namespace muster::gang {
namespace {

std::string KeyOfRun(const std::string& key, const std::string& run) { return Cat(key, "|", run); }

bool HasWholeSize(const Run& run, int64_t size) {
  int64_t pods = run.done;
  for (const Role& role : run.roles) pods += role.wanted;
  return std::max(pods, std::ssize(run.members)) >= size;
}

}  // namespace

std::string SeparateRuns::UnitKeyOf(const Pod& pod, std::string key) const {
  if (keys_.empty() || key.empty()) return key;
  std::string separate = KeyOfRun(key, owners_.RunOf(pod));
  return keys_.contains(separate) ? separate : key;
}

SeparateRuns::Latecomers SeparateRuns::Find(const ParsedGang& parsed, std::span<const Run> runs,
                                            int64_t size) {
  Latecomers late;
  if (runs.size() < 2 || size < 2) return late;
  struct Candidate {
    const Run* run = nullptr;
    bool started = false;
    bool ready = false;
    int64_t since = INT64_MAX;
  };
  std::vector<Candidate> oldest_first;
  for (const Run& run : runs) {
    if (!run.finishes || !run.owner) continue;
    Candidate& candidate = oldest_first.emplace_back(Candidate{&run, run.done > 0});
    for (const MemberId id : run.members) {
      const Member& member = parsed.gang.members[id];
      candidate.started = candidate.started || member.counts();
      candidate.ready = candidate.ready || member.wants_node();
      candidate.since = std::min(candidate.since, member.pod->created_at);
    }
  }
  std::ranges::sort(oldest_first, {}, [](const Candidate& each) {
    return std::tuple(each.since, !each.started, std::string_view(each.run->id));
  });
  // Runs that started together are one gang, even if one of them could have done without the others.
  absl::flat_hash_set<Symbol> whole_kinds;
  absl::flat_hash_set<Symbol> started_kinds;
  for (const auto& [run, started, ready, since] : oldest_first) {
    const Symbol& kind = run->owner->kind;
    const bool whole = HasWholeSize(*run, size);
    const bool follows_a_start = !started && ready && started_kinds.contains(kind);
    if (whole && (follows_a_start || ((started || ready) && whole_kinds.contains(kind)))) {
      late.keys.push_back(KeyOfRun(parsed.key, run->id));
    } else if (follows_a_start) {
      late.others.push_back(run);
    }
    if (whole) whole_kinds.insert(kind);
    if (started) started_kinds.insert(kind);
  }
  return late;
}

}  // namespace muster::gang
