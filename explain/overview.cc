#include "explain/overview.h"

#include <map>
#include <ranges>

#include <absl/container/flat_hash_set.h>

#include "base/natural_order.h"
#include "base/text.h"
#include "explain/idle_accelerators.h"
#include "explain/job_list.h"
#include "explain/questions.h"
#include "explain/queue_summary.h"
#include "explain/views/words.h"

namespace muster::explain {
namespace {

using ListedNode = v1::Overview::Node;

constexpr int kMaxExplainedJobs = 50;

void ListPortions(const SchedulerView& view, NodeId id, const JobNumbers& numbers, ListedNode& node) {
  const Accelerators& accelerators = *view.profiles[0]->accelerators;
  std::map<std::pair<bool, int32_t>, int64_t> amounts;
  for (const PodPtr& pod : view.cluster.pods(id)) {
    const int64_t amount = node.has_accelerators()
                               ? accelerators.TakenBy(pod->unreduced(), id)
                               : AmountOf(pod->unreduced().spec.requests.amounts, CpuResource());
    if (amount <= 0) continue;
    const auto job = numbers.find(pod->promised ? view.holds.Find(pod->uid)->owner : view.units.KeyOf(*pod));
    int64_t& sum = amounts[{pod->promised, job == numbers.end() ? 0 : job->second}];
    sum = std::min(sum + amount, kMaxAmount);
  }
  for (const auto& [whose, amount] : amounts) {
    v1::Overview::Portion& portion = *node.add_portions();
    portion.set_held(whose.first);
    portion.set_job(whose.second);
    portion.set_amount(Devices(amount));
  }
}

void DescribeNode(const SchedulerView& view, NodeId id, ListedNode& listed) {
  const Node& node = view.cluster.node(id);
  const Accelerators& accelerators = *view.profiles[0]->accelerators;
  const int64_t devices = accelerators.On(id);
  listed.set_name(node.name.text());
  listed.set_has_accelerators(devices > 0);
  listed.set_resource(accelerators.ResourceOn(id).text());
  listed.set_capacity(Devices(devices > 0 ? devices : AmountOf(node.allocatable, CpuResource())));
  listed.set_cordoned(node.unschedulable);
  listed.set_outage(std::string(OutageOf(node)));
  listed.set_maintenance_defect(RepairedUtf8(node.maintenance_defect.text()));
  if (node.maintenance && node.maintenance->end > absl::ToUnixSeconds(view.time_of_day)) {
    listed.set_maintenance_start(static_cast<double>(node.maintenance->start));
    listed.set_maintenance_end(static_cast<double>(node.maintenance->end));
  }
}

void AddToTotals(const ListedNode& node, const IdleAccelerators& unused, v1::Overview::Totals& totals) {
  totals.set_all(totals.all() + node.capacity());
  if (!node.outage().empty()) {
    totals.set_down(totals.down() + node.capacity());
    return;
  }
  for (const v1::Overview::Portion& portion : node.portions())
    totals.set_used(totals.used() + (portion.held() ? 0 : portion.amount()));
  totals.set_idle(totals.idle() + Devices(unused.idle));
  totals.set_reserved(totals.reserved() + Devices(unused.reserved));
  totals.set_stranded(totals.stranded() + Devices(unused.stranded));
}

void ListNodes(const SchedulerView& view, const Caller& caller, const JobNumbers& numbers,
               const NodeLocator& locator, v1::Overview& overview) {
  NodeSet(view.cluster.nodes()).ForEach([&](NodeId id) {
    ListedNode& node = *overview.add_nodes();
    DescribeNode(view, id, node);
    ListPortions(view, id, numbers, node);
    for (std::string& domain : locator.PathOf(view.cluster.node(id))) node.add_path(std::move(domain));
    if (node.has_accelerators())
      AddToTotals(node, IdleOn(view.cluster, *view.profiles[0]->accelerators, id),
                  *overview.mutable_totals());
  });
  auto& nodes = *overview.mutable_nodes();
  std::sort(nodes.pointer_begin(), nodes.pointer_end(), [](const ListedNode* a, const ListedNode* b) {
    return std::ranges::equal(a->path(), b->path())
               ? NaturalLess(a->name(), b->name())
               : std::ranges::lexicographical_compare(a->path(), b->path(), NaturalLess);
  });
  if (!caller.only_namespace) return;
  for (ListedNode& node : nodes) {
    if (std::ranges::none_of(node.portions(), &v1::Overview::Portion::job)) node.clear_name();
  }
}

// For one namespace, these are the queues that its jobs are in or would go to, and those above them.
void ListTeams(const SchedulerView& view, Quotas& quotas, v1::Overview& overview) {
  const std::vector<QueueStatus> all = quotas.Describe();
  absl::flat_hash_set<std::string> wanted{quotas.QueueOf({.ns = Symbol(overview.namespace_())}).text()};
  // Anyone can write a queue's name into a note on a pod, so the names in the list of jobs prove nothing.
  const Symbol ns(overview.namespace_());
  if (!ns.empty()) {
    view.pods.ForEach([&](const PodPtr& pod) {
      if (pod->ns == ns && pod->bound()) wanted.insert(quotas.QueueOf(*pod).text());
    });
    view.units.ForEach([&](const QueuedUnit& queued) {
      if (queued.members.begin()->second.pod->ns == ns) wanted.insert(queued.unit.queue.text());
    });
  }
  for (const QueueStatus& queue : std::views::reverse(all)) {
    if (wanted.contains(queue.key.text())) wanted.insert(queue.parent.text());
  }
  for (const QueueStatus& queue : all) {
    if (overview.namespace_().empty() || wanted.contains(queue.key.text()))
      *overview.add_queues() = SummaryOf(queue);
  }
}

}  // namespace

v1::Overview TakeOverview(const SchedulerView& view, const Caller& caller,
                          const v1::OverviewRequest& request) {
  v1::Overview overview;
  overview.set_time(static_cast<double>(absl::ToUnixSeconds(view.time_of_day)));
  overview.set_namespace_(request.namespace_());
  NodeLocator locator(*view.profiles[0]);
  const JobNumbers numbers = ListJobs(view, request, locator, overview);
  if (request.jobs_only() || !caller.knows_room) return overview;
  ListNodes(view, caller, numbers, locator, overview);
  if (Quotas* quotas = view.quotas()) ListTeams(view, *quotas, overview);
  return overview;
}

void ExplainFirstJobs(const SchedulerView& view, v1::Overview& overview) {
  for (int index = 0; index < std::min(overview.jobs_size(), kMaxExplainedJobs); ++index) {
    v1::Overview::Job& job = *overview.mutable_jobs(index);
    if (job.gang().state() == v1::Gang::PLACED) break;
    v1::ExplainRequest request;
    request.set_namespace_(job.gang().namespace_());
    job.pod().empty() ? request.set_gang(job.gang().name()) : request.set_pod(job.pod());
    const auto answer = Explain(view, {.steps = Caller::kStepsOnLiveScheduler}, request);
    if (answer.ok()) job.set_explanation(AsText(*answer));
  }
}

}  // namespace muster::explain
