#include "cmd/scheduler/subcommands/simulate/trace_setup.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "base/spelling.h"
#include "base/text.h"
#include "explain/overview.h"
#include "plugins/queues/definitions/spec.h"
#include "proto/entries.h"
#include "proto/node.pb.h"
#include "sim/input/expansion_budget.h"
#include "sim/trace/replay.h"

namespace muster {
namespace {

// The labels by which GPU operators and clouds name a node's model.
constexpr auto kModelLabels = std::to_array<std::string_view>(
    {"nvidia.com/gpu.product", "amd.com/gpu.product-name", "cloud.google.com/gke-accelerator",
     "karpenter.k8s.aws/instance-gpu-name", "k8s.amazonaws.com/accelerator", "accelerator"});

template <typename Names>
std::string SomeOf(const Names& names) {
  constexpr size_t kMaxNamed = 10;
  std::string text;
  size_t count = 0;
  for (const auto& name : names) {
    if (count == kMaxNamed) return Cat(text, " and ", names.size() - count, " more");
    text += Cat(count++ == 0 ? "" : ", ", Quoted(name));
  }
  return text;
}

template <typename Key>
Key CommonestOf(const std::map<Key, size_t>& counts) {
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
}

// Uses the most common kind of accelerator. A pod takes at most as many as most hosts have.
void FindHosts(const SchedulerView& view, TraceSetup& setup) {
  const v1::Overview overview = explain::TakeOverview(view);
  const auto allocatable = [&](const v1::Overview::Node& host) {
    return AmountOf(view.cluster.node(*view.cluster.Find(Symbol(host.name()))).allocatable,
                    Symbol(host.resource()));
  };
  std::map<std::pair<std::string, int64_t>, size_t> kinds;
  for (const v1::Overview::Node& host : overview.nodes()) {
    if (!host.resource().empty()) ++kinds[{host.resource(), allocatable(host)}];
  }
  if (kinds.empty()) return;
  sim::TraceCluster& cluster = setup.cluster;
  std::tie(cluster.gpu_resource, cluster.gpus_per_host) = CommonestOf(kinds);
  int64_t others = 0;
  // A job without GPUs may land on any node.
  for (const v1::Overview::Node& host : overview.nodes()) {
    const bool serves = host.resource() == cluster.gpu_resource;
    cluster.hosts.push_back(
        {host.name(), {host.path().begin(), host.path().end()}, serves ? allocatable(host) : 0});
    others += host.has_accelerators() && !serves ? 1 : 0;
  }
  if (others > 0) {
    setup.notes.push_back(Cat("the trace's jobs ask for ", cluster.gpu_resource, ", and leave out ",
                              Counted(others, "node"), " with other accelerators"));
  }
}

// Gives each job its queue, and a namespace that may use it.
absl::Status AssignQueues(const SchedulerView& view, TraceSetup& setup) {
  const std::vector<QueueStatus> all =
      view.quotas() != nullptr ? view.quotas()->Describe() : std::vector<QueueStatus>();
  absl::flat_hash_map<std::string_view, const QueueStatus*> by_name;
  std::vector<std::string_view> names;
  names.reserve(all.size());
  for (const QueueStatus& queue : all)
    by_name.try_emplace(names.emplace_back(queues::NameIn(queue.key)), &queue);
  std::set<std::string> unknown;
  int64_t strays = 0;
  for (sim::TraceJob& job : setup.trace.jobs) {
    const bool is_named = !job.queue.empty();
    if (!is_named) {
      const bool by_partition =
          job.account.empty() || (!by_name.contains(job.account) && by_name.contains(job.partition));
      job.queue = by_partition ? job.partition : job.account;
    }
    if (job.queue.empty() || all.empty()) continue;
    if (const auto found = by_name.find(job.queue); found != by_name.end()) {
      // No queue can list this name, as no namespace can have it.
      job.ns = found->second->ns.empty() ? "Unlisted" : found->second->ns.text();
    } else if (is_named) {
      return absl::InvalidArgumentError(Cat("--trace: job ", Quoted(job.id), " names the queue ",
                                            Quoted(job.queue), ", which is not defined",
                                            DidYouMean(job.queue, names)));
    } else {
      job.queue_is_defined = false;
      unknown.insert(job.queue);
      ++strays;
    }
  }
  if (strays > 0) {
    setup.notes.push_back(Cat("no queue is named as the account or partition of ", Counted(strays, "job"),
                              " (", SomeOf(unknown),
                              "), so they go in the queue that takes the namespace default, or in none",
                              DidYouMean(*unknown.begin(), names)));
  }
  // A pod that may not preempt cannot take back its queue's guarantee either.
  if (!all.empty() && std::exchange(setup.trace.priorities_only_order, false)) {
    for (sim::TraceJob& job : setup.trace.jobs) job.priority = 0;
    setup.notes.emplace_back("the column Priority is not used, as the queues' fair order takes its place");
  }
  return absl::OkStatus();
}

// The GPU models of the nodes, and the sizes of the nodes that have each.
class GpuModels {
 public:
  struct Match {
    std::string affinity;
    std::map<int64_t, size_t> hosts_by_gpus;  // Empty if no node has the model.
  };

  GpuModels(const sim::TraceCluster& cluster, const sim::ObjectStore& store) {
    for (const sim::TraceHost& host : cluster.hosts) {
      if (host.gpus == 0) continue;
      ++any_.hosts_by_gpus[host.gpus];
      const auto node = store.Get<k8s::Node>(kNodes, "", host.name);
      for (const std::string_view key : kModelLabels) {
        if (const std::string* model = FindEntry(node->metadata().labels(), key)) {
          ++hosts_[{std::string(key), *model}][host.gpus];
          names_.insert(*model);
          break;
        }
      }
    }
  }

  const Match& any() const { return any_; }
  const std::set<std::string>& names() const { return names_; }

  const Match& Find(const std::string& wanted) {
    const auto [entry, is_new] = matches_.try_emplace(wanted);
    Match& match = entry->second;
    if (!is_new) return match;
    std::vector<std::string> terms;
    for (const auto& [label, sizes] : hosts_) {
      if (!Names(wanted, label.second)) continue;
      terms.push_back(Cat(R"({"matchExpressions":[{"key":)", JsonString(label.first),
                          R"(,"operator":"In","values":[)", JsonString(label.second), "]}]}"));
      for (const auto& [gpus, hosts] : sizes) match.hosts_by_gpus[gpus] += hosts;
    }
    match.affinity = Cat(R"({"affinity":{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":)",
                         R"({"nodeSelectorTerms":[)", absl::StrJoin(terms, ","), "]}}}}");
    return match;
  }

 private:
  static std::set<std::string> WordsOf(absl::string_view name) {
    return absl::StrSplit(absl::AsciiStrToLower(name), absl::ByAnyChar(" -_."), absl::SkipEmpty());
  }

  // Whole words are compared, so "a100" names NVIDIA-A100-SXM4-80GB, and "a10" does not.
  static bool Names(const std::string& wanted, const std::string& model) {
    const std::vector<absl::string_view> alternatives = absl::StrSplit(wanted, '|', absl::SkipWhitespace());
    return std::ranges::any_of(alternatives, [&](absl::string_view each) {
      return std::ranges::includes(WordsOf(model), WordsOf(each));
    });
  }

  // The hosts of each size, by the key and value of their label.
  std::map<std::pair<std::string, std::string>, std::map<int64_t, size_t>> hosts_;
  std::set<std::string> names_;
  std::map<std::string, Match> matches_;
  Match any_;
};

// Keeps each job to the nodes of its model, and cuts it into pods for their size.
void AssignModels(const sim::ObjectStore& store, TraceSetup& setup) {
  GpuModels models(setup.cluster, store);
  std::set<std::string> unheeded;
  for (sim::TraceJob& job : setup.trace.jobs) {
    const GpuModels::Match* match =
        job.gpu_model.empty() || job.gpus == 0 ? &models.any() : &models.Find(job.gpu_model);
    if (match->hosts_by_gpus.empty() && (models.names().empty() || setup.trace.models_are_allocated)) {
      unheeded.insert(job.gpu_model);
      match = &models.any();
    }
    if (match->hosts_by_gpus.empty()) {
      job.obstacle =
          Cat("no node has the GPU model ", Quoted(job.gpu_model), "; there are ", SomeOf(models.names()));
      continue;
    }
    if (match == &models.any()) job.gpu_model.clear();
    if (!job.gpu_model.empty()) setup.affinities.try_emplace(job.gpu_model, match->affinity);
    // A job that states its nodes keeps that shape if any node can take it.
    job.gpus_per_host =
        job.nodes > 0 ? match->hosts_by_gpus.rbegin()->first : CommonestOf(match->hosts_by_gpus);
  }
  if (!unheeded.empty()) {
    setup.notes.push_back(Cat("no node has a label such as ", kModelLabels[0], " that names the GPU model ",
                              SomeOf(unheeded), ", so those jobs run on any"));
  }
}

// Returns the label key that a level means, which may be given by its last word.
absl::StatusOr<std::string> LabelOfLevel(const std::string& level, const std::set<std::string>& keys) {
  const std::string word = absl::AsciiStrToLower(level);
  if (keys.contains(level)) return level;
  if (word == "none" || word == "any") return "";
  if (word == "host" || word == "node") return "kubernetes.io/hostname";
  std::vector<std::string> found;
  std::vector<std::string_view> known;
  for (const std::string_view key : keys) {
    const std::string_view last_word = key.substr(key.find_last_of("/.-") + 1);
    if (last_word == word || key.substr(key.find('/') + 1) == word) found.emplace_back(key);
    known.insert(known.end(), {key, last_word});
  }
  if (found.size() == 1) return found[0];
  return absl::InvalidArgumentError(
      found.empty() ? Cat("which is no label of a node", DidYouMean(level, known))
                    : Cat("which may be any of ", SomeOf(found), "; write the whole key"));
}

absl::Status AssignLevels(const sim::ObjectStore& store, std::vector<sim::TraceJob>& jobs) {
  std::set<std::string> keys;
  for (const Object& node : store.List(kNodes)) {
    for (const k8s::StringEntry& label : MetaOf(*node).labels()) keys.insert(label.key());
  }
  absl::flat_hash_map<std::string, std::string> labels{{"", ""}};
  for (sim::TraceJob& job : jobs) {
    for (std::string* level : {&job.required_topology, &job.preferred_topology}) {
      if (!labels.contains(*level)) {
        const absl::StatusOr<std::string> label = LabelOfLevel(*level, keys);
        if (!label.ok()) {
          return absl::InvalidArgumentError(Cat("--trace: job ", Quoted(job.id), " names the topology level ",
                                                Quoted(*level), ", ", label.status().message()));
        }
        labels[*level] = *label;
      }
      *level = labels.at(*level);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<TraceSetup> SetUpTrace(sim::Trace trace, Sandbox& sandbox) {
  const SchedulerView view = sandbox.View();
  TraceSetup setup{.trace = std::move(trace), .cluster = {.exists = true}};
  if (absl::Status assigned = AssignQueues(view, setup); !assigned.ok()) return assigned;
  FindHosts(view, setup);
  if (sim::GpusOf(setup.cluster) == 0)
    return absl::InvalidArgumentError(
        "--trace needs nodes with accelerators, such as nvidia.com/gpu, and found none");
  AssignModels(sandbox.server.store(), setup);
  if (absl::Status assigned = AssignLevels(sandbox.server.store(), setup.trace.jobs); !assigned.ok())
    return assigned;
  if (const int64_t pods = sim::PodCountOf(setup.trace.jobs, setup.cluster);
      pods > sim::ExpansionBudget::kMaxPods) {
    return absl::InvalidArgumentError(Cat("--trace: its jobs have ", pods,
                                          " pods on these nodes, and the limit is ",
                                          sim::ExpansionBudget::kMaxPods, "; replay a part of it"));
  }
  return setup;
}

}  // namespace muster
