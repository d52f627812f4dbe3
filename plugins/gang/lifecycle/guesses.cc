#include "plugins/gang/lifecycle/guesses.h"

#include <algorithm>
#include <map>
#include <set>

#include <absl/container/flat_hash_set.h>

#include "base/text.h"
#include "framework/model/requests.h"
#include "plugins/gang/dialects/well_known_keys.h"
#include "plugins/gang/owners/placeholder_pod.h"

namespace muster::gang {
namespace {

constexpr int64_t kMaxPieces = 1000;

bool LeadsItsGang(const Pod& pod) {
  return ValueOf(pod.labels, Keys().lws_worker_index) == "0" ||
         ValueOf(pod.labels, Keys().spark_role) == "driver";
}

const Member kGuess{.state = Member::State::kExpected, .guessed = true};

// The missing pods may be meant for any pool of nodes.
void TolerateEveryPool(const ClusterState& cluster, Pod& pod) {
  // Nodes repeat their taints, so a set of the added keys avoids searching a growing list.
  const auto own = pod.spec.tolerations;
  absl::flat_hash_set<Symbol> added;
  NodeSet(cluster.hard_tainted()).ForEach([&](NodeId id) {
    for (const Taint& taint : cluster.node(id).taints) {
      // These taints report a node's health or its part in the cluster; they do not dedicate it to a
      // workload.
      const std::string& key = taint.key.text();
      if (key.starts_with("node.kubernetes.io/") || key.starts_with("node-role.kubernetes.io/") ||
          Tolerated(taint, own))
        continue;
      if (added.insert(taint.key).second)
        pod.spec.tolerations.push_back({.key = taint.key, .op = Toleration::Op::kExists});
    }
  });
}

Pod GuessLike(const Pod& seen, const ClusterState& cluster) {
  Pod model = PlaceholderFrom(seen);
  // The nodes of the known pod are the likeliest, so they are preferred, and never required.
  NodeAffinityRules likely;
  NodeSelectorTerm selected;
  for (const auto& [key, value] : seen.spec.node_selector)
    selected.labels.push_back(Requirement::Make(key, "In", {value}));
  if (!selected.labels.empty()) likely.preferred.push_back({100, std::move(selected)});
  model.spec.node_selector = {};
  model.spec.node_affinity = std::move(likely);
  model.spec.pod_affinity.clear();
  model.spec.spread.clear();
  model.spec.host_ports.clear();
  model.spec.priority = 0;
  TolerateEveryPool(cluster, model);
  return model;
}

std::vector<const Pod*> ModelsIn(const Gang& gang) {
  std::vector<const Pod*> pods;
  for (const Member& member : gang.members) {
    if (member.state != Member::State::kBlocked && member.state != Member::State::kLeaving)
      pods.push_back(member.pod.get());
  }
  return pods;
}

// Sets the pod's request for each remaining resource to one of `count` equal portions.
void GivePortion(const RemainingResources& remaining, int64_t index, int64_t count, Pod& pod) {
  std::map<std::string, int64_t> by_name;
  for (const auto& [name, amount] : pod.spec.requests.amounts) by_name[name.text()] = amount;
  for (const auto& [name, amount] : remaining.amounts()) {
    // Leftover bytes are dropped, so that the portions are identical.
    const bool takes_odd_one = IsExtendedResource(name) && index < amount % count;
    by_name[name.text()] = amount / count + (takes_odd_one ? 1 : 0);
  }
  ResourceList amounts;
  for (const auto& [name, amount] : by_name) amounts.push_back({Symbol(name), amount});
  SetRequests(pod, std::move(amounts));
}

// Returns how many pods like `seen` add up to `remaining`, or 0 if no number does. Memory is ignored, because
// operators compute it less exactly than cores and devices.
int64_t CopiesIn(const RemainingResources& remaining, const Pod& seen) {
  int64_t copies = 0;
  for (const auto& [name, amount] : remaining.amounts()) {
    if (name != CpuResource() && !IsExtendedResource(name)) continue;
    const int64_t each = AmountOf(seen.spec.requests.amounts, name);
    if (each == 0 && amount == 0) continue;
    if (each == 0 || amount == 0 || amount % each != 0 || (copies != 0 && copies != amount / each)) return 0;
    copies = amount / each;
  }
  return copies;
}

// Returns how many placeholders ("pieces") to split `remaining` into. Large ones might never fit, so each
// gets one device, or else one core; past 100 pieces up to four cores, as nodes limit their pod count.
int64_t CountPieces(const RemainingResources& remaining) {
  int64_t devices = 0;
  for (const auto& [name, amount] : remaining.amounts()) {
    if (IsExtendedResource(name)) devices = std::max(devices, amount);
  }
  const int64_t cores = AmountOf(remaining.amounts(), CpuResource()) / 1000;
  const int64_t pieces = devices > 0 ? devices : std::min(cores, std::max<int64_t>(100, cores / 4));
  return std::clamp<int64_t>(pieces, 1, kMaxPieces);
}

// Pieces prefer each other's nodes and the existing pod's, so that the room they hold suits larger pods.
void MakePiece(const std::string& gang_key, Pod& pod) {
  SetRequests(pod, {});
  pod.spec.resource_claims.clear();
  const auto prefer = [&](const Labels& labels) {
    LabelSelector selector;
    for (const auto& [key, value] : labels)
      selector.requirements.push_back(Requirement::Make(key, "In", {value}));
    pod.spec.pod_affinity.push_back(
        {.weight = 100, .selector = selector, .namespaces = {pod.ns}, .topology_key = Keys().hostname});
  };
  if (!pod.labels.empty()) prefer(pod.labels);
  SetValue(pod.labels, Keys().piece_of, gang_key);
  prefer(pod.labels);
}

}  // namespace

bool RemainingResources::Take(const Pod& pod) {
  bool took = false;
  for (auto& [name, amount] : amounts_) {
    const int64_t taken = std::min(amount, AmountOf(pod.spec.requests.amounts, name));
    amount -= taken;
    took = took || taken > 0;
  }
  return took;
}

bool RemainingResources::empty() const {
  return std::ranges::all_of(amounts_, [](const ResourceAmount& each) { return each.amount == 0; });
}

void GuessMembers(int64_t count, const RemainingResources& remaining, const ParsedGang& parsed,
                  const ClusterState& cluster, MissingPods& missing) {
  // The Jobs of a JobSet are equally large, and each may have a domain to itself. Any other gang is one job.
  struct GuessedJob {
    const Pod* seen = nullptr;
    int64_t size = 0;
    Pod model;
  };
  std::map<std::string, GuessedJob> jobs;
  for (const Pod* pod : ModelsIn(parsed.gang)) {
    GuessedJob& job = jobs[ValueOf(pod->labels, Keys().job_key)];
    if (job.seen == nullptr || LeadsItsGang(*job.seen)) job.seen = pod;
    ++job.size;
  }
  std::set<std::pair<int64_t, std::string>> smallest_first;
  for (auto& [key, job] : jobs) {
    job.model = GuessLike(*job.seen, cluster);
    smallest_first.emplace(job.size, key);
  }
  for (int64_t i = 0; i < count && !missing.full(); ++i) {
    const auto [size, key] = *smallest_first.begin();
    smallest_first.erase(smallest_first.begin());
    smallest_first.emplace(size + 1, key);
    Pod pod = jobs.at(key).model;
    if (!remaining.amounts().empty()) GivePortion(remaining, i, count, pod);
    missing.Add(Cat(key, key.empty() ? "" : "-", size), std::move(pod), kGuess);
  }
}

void GuessFromRemainder(const RemainingResources& remaining, const ParsedGang& parsed,
                        const ClusterState& cluster, MissingPods& missing) {
  for (const Pod* seen : ModelsIn(parsed.gang)) {
    const int64_t copies = LeadsItsGang(*seen) ? 0 : CopiesIn(remaining, *seen);
    if (copies == 0) continue;
    const Pod model = GuessLike(*seen, cluster);
    for (int64_t i = 0; i < copies && !missing.full(); ++i) missing.Add(Cat("rest-", i), model, kGuess);
    return;
  }
  Pod model = GuessLike(parsed.sample, cluster);
  MakePiece(parsed.unit.key, model);
  const int64_t pieces = CountPieces(remaining);
  for (int64_t i = 0; i < pieces; ++i) {
    Pod piece = model;
    GivePortion(remaining, i, pieces, piece);
    missing.Add(Cat("rest-", i), std::move(piece), kGuess);
  }
}

}  // namespace muster::gang
