#include "cmd/scheduler/subcommands/check/queue_check.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "plugins/queues/definitions/args.h"
#include "plugins/queues/definitions/dialects.h"
#include "plugins/queues/definitions/resource_names.h"
#include "proto/kinds/kinds.h"

namespace muster::check {
namespace {

absl::flat_hash_map<Symbol, queues::QueueSpec> SpecsOf(const queues::QueueArgs& args,
                                                       const sim::ObjectStore& store) {
  std::vector<queues::QueueSpec> specs = args.queues;
  for (const auto& [type, read] :
       {std::pair(&kVolcanoQueues, &queues::ReadVolcanoQueue), std::pair(&kKaiQueues, &queues::ReadKaiQueue),
        std::pair(&kElasticQuotas, &queues::ReadElasticQuota)}) {
    for (const Object& object : store.List(*type)) specs.push_back(read(*object).spec);
  }
  // Of a namespace's ElasticQuotas, the oldest counts.
  std::ranges::sort(specs, {},
                    [](const queues::QueueSpec& spec) { return std::tie(spec.created_at, spec.title); });
  absl::flat_hash_map<Symbol, queues::QueueSpec> by_key;
  for (queues::QueueSpec& spec : specs) by_key.try_emplace(spec.key, std::move(spec));
  return by_key;
}

void CheckAmounts(const ReadQueue& queue, const absl::flat_hash_set<std::string>& offered,
                  Findings& findings) {
  const std::string title = Cat("queue ", queue.status.key.text());
  for (const QueueStatus::Resource& resource : queue.status.resources) {
    const double stated = queue.StatedGuarantee(resource);
    const bool is_extended = resource.name.find('/') != std::string::npos &&
                             resource.name.find("deviceclass/") == std::string::npos;
    if (is_extended && !offered.contains(resource.name) && (stated > 0 || resource.limit)) {
      findings.Add(Severity::kWarning, Topic::kQueue, title,
                   Cat("the queue names the resource ", Quoted(resource.name), ", which no node has"),
                   "Correct the name, unless those nodes are yet to come. A misspelt one limits nothing.");
    } else if (resource.guaranteed < stated && std::isfinite(stated)) {
      findings.Add(Severity::kWarning, Topic::kQueue, title,
                   Cat("the guarantees of ", Quoted(resource.name),
                       " add up to more than there is, so Muster shrinks them in proportion"),
                   "Lower the guarantees, or accept the amounts under Queues.");
    }
  }
}

void CheckElasticQuotas(const Takeover& takeover, Findings& findings) {
  std::map<std::string, std::vector<std::string>> by_namespace;
  for (const Document& document : takeover.inventory.documents()) {
    if (!document.Is(kElasticQuotas.group, kElasticQuotas.kind)) continue;
    by_namespace[document.meta.namespace_()].push_back(document.Title());
    const Field max = document.manifest.Open()["spec"]["max"];
    if (max.present() && !(max["cpu"].present() && max["memory"].present()))
      findings.Add(
          Severity::kNote, Topic::kQueue, document.Title(),
          "spec.max leaves out cpu or memory: CapacityScheduling then allows none, and Muster any amount",
          "Name both in spec.max if they are to be limited.");
  }
  for (const auto& [ns, titles] : by_namespace) {
    for (const std::string& title : titles.size() > 1 ? titles : std::vector<std::string>())
      findings.Add(Severity::kWarning, Topic::kQueue, title,
                   "the namespace has several ElasticQuotas, and only the oldest counts", "Keep one.");
  }
}

void ReportMissingQueueKinds(const Takeover& takeover, Findings& findings) {
  for (const auto& [groups, objects, name] : {std::tuple(&kVolcanoGroups, &kVolcanoQueues, "volcano"),
                                              std::tuple(&kKaiGroups, &kKaiQueues, "kai-scheduler")}) {
    const bool is_in_use = takeover.scheduler_names.contains(name) || !takeover.store().List(*groups).empty();
    if (!takeover.inventory.is_live() && is_in_use && takeover.store().List(*objects).empty())
      findings.AddGap({Cat("The queues that jobs name, as the files have no Queue of ", objects->group, "."),
                       Cat("Add the output of kubectl get queues.", objects->group, " -o yaml.")});
  }
}

}  // namespace

double ReadQueue::StatedGuarantee(const QueueStatus::Resource& resource) const {
  const auto pool = std::ranges::find(pools, resource.pool);
  const Symbol name(resource.name);
  const queues::Terms* terms = spec.FindTerms(
      {name, pool == pools.end() ? queues::kWholeCluster : static_cast<int>(pool - pools.begin())});
  // A parent without a guarantee of its own passes on its children's.
  if (terms == nullptr || terms->guarantee == 0 || terms->guarantee == queues::kUnlimited)
    return resource.guaranteed;
  return static_cast<double>(terms->guarantee) / static_cast<double>(queues::UnitsPerWhole(name));
}

std::vector<ReadQueue> ReadQueues(const Takeover& takeover) {
  Quotas* quotas = takeover.sandbox.View().quotas();
  if (quotas == nullptr) return {};
  const queues::QueueArgs args =
      queues::ReadQueueArgs(takeover.SharedArgsOf("Queues")).value_or(queues::QueueArgs());
  auto specs = SpecsOf(args, takeover.store());
  constexpr std::array<std::string_view, 3> kReclaimNames = {"Never", "Guarantee", "FairShare"};
  std::vector<ReadQueue> read;
  for (QueueStatus& status : quotas->Describe()) {
    ReadQueue& queue = read.emplace_back(ReadQueue{.spec = std::move(specs[status.key])});
    queue.status = std::move(status);
    for (const queues::Pool& pool : args.pools) queue.pools.push_back(pool.name);
    // The roots that Muster adds above Volcano's queues and ElasticQuotas have no definition.
    if (!queue.spec.key.empty())
      queue.reclaim = kReclaimNames.at(static_cast<size_t>(args.ReclaimOf(queue.spec.dialect)));
  }
  return read;
}

void CheckQueues(const Takeover& takeover, std::span<const ReadUnit> units, std::span<ReadQueue> queues,
                 Findings& findings) {
  absl::flat_hash_map<Symbol, absl::flat_hash_set<std::string_view>> owners;
  for (const ReadUnit& unit : units) {
    owners[unit.queue].insert(unit.owner);
    if (!queues.empty() && unit.queue.empty() && !unit.is_refused_by_queue && !unit.is_admitted)
      findings.Add(Severity::kNote, Topic::kQueue, unit.owner,
                   "the job is in no queue, so no limit binds it and reclaim never takes it",
                   R"(To leave nobody out, add a queue with namespaces: ["*"] to the args of Queues.)");
  }
  const SchedulerView view = takeover.sandbox.View();
  absl::flat_hash_set<std::string> offered;
  NodeSet(view.cluster.nodes()).ForEach([&](NodeId node) {
    for (const ResourceAmount& each : view.cluster.node(node).allocatable) offered.insert(each.name.text());
  });
  // Devices that come by claim are in no node's allocatable.
  const bool knows_room = !offered.empty() && takeover.store().List(kDeviceClasses).empty();
  for (ReadQueue& queue : queues) {
    queue.jobs = std::ssize(owners[queue.status.key]);
    const std::string& problem = queue.status.problem;
    if (!problem.empty() && !problem.ends_with(" is closed")) {
      findings.Add(Severity::kSerious, Topic::kQueue, Cat("queue ", queue.status.key.text()), problem,
                   "Correct the queue. Until then its jobs wait.");
    } else if (knows_room) {
      CheckAmounts(queue, offered, findings);
    }
  }
  CheckElasticQuotas(takeover, findings);
  ReportMissingQueueKinds(takeover, findings);
}

}  // namespace muster::check
