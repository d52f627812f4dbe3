#include "cmd/scheduler/subcommands/check/report.h"

#include <algorithm>
#include <cmath>

#include <absl/strings/str_join.h>

#include "base/document_writer.h"
#include "base/text.h"
#include "base/text_table.h"
#include "plugins/queues/definitions/resource_names.h"

namespace muster::check {
namespace {

using document::ValuePtr;

constexpr std::array<std::string_view, 3> kSeverityNames = {"serious", "warning", "note"};
constexpr std::array<std::string_view, 6> kTopicNames = {"profile", "permission", "refused",
                                                         "ignored", "queue",      "topology"};

// How much of each list a page shows.
struct Limits {
  size_t findings = 40;
  size_t messages = 4;
  size_t objects = 3;
  size_t queues = 20;
};

std::string NameOf(Severity severity) {
  return std::string(kSeverityNames.at(static_cast<size_t>(severity)));
}
std::string NameOf(Topic topic) { return std::string(kTopicNames.at(static_cast<size_t>(topic))); }

using Case = std::pair<const std::string, std::set<std::string>>;

// Returns the messages about the most objects first.
std::vector<const Case*> CasesOf(const Finding& finding) {
  std::vector<const Case*> cases;
  cases.reserve(finding.objects_by_message.size());
  for (const Case& each : finding.objects_by_message) cases.push_back(&each);
  std::ranges::sort(cases, {}, [](const Case* each) {
    return std::pair(-std::ssize(each->second), std::string_view(each->first));
  });
  return cases;
}

std::string FindingAsText(const Finding& finding, const Limits& limits) {
  const std::vector<const Case*> cases = CasesOf(finding);
  std::string text = Cat("\n", NameOf(finding.severity), " (", NameOf(finding.topic), ")\n");
  for (size_t i = 0; i < std::min(cases.size(), limits.messages); ++i) {
    const auto& [message, objects] = *cases[i];
    const size_t shown = std::min(objects.size(), limits.objects);
    text += Cat("  ", Printable(message), "\n    in ",
                Printable(absl::StrJoin(objects.begin(),
                                        std::next(objects.begin(), static_cast<ptrdiff_t>(shown)), ", ")),
                shown < objects.size() ? Cat(" and ", objects.size() - shown, " more") : "", "\n");
  }
  if (cases.size() > limits.messages)
    text += Cat("  and ", cases.size() - limits.messages, " more like these, in ", finding.CountObjects(),
                " objects in all\n");
  return Cat(text, "  Remedy: ", Printable(finding.remedy), "\n");
}

std::string AmountCell(const std::string& resource, double amount) {
  if (std::isinf(amount)) return "any";
  constexpr double kGibibyte = 1 << 30;
  const bool is_bytes =
      resource == "memory" || resource == "ephemeral-storage" || resource.starts_with("hugepages-");
  if (is_bytes && amount > 0) return Cat(amount / kGibibyte, "Gi");
  return amount == std::floor(amount) ? Cat(std::llround(amount)) : Cat(amount);
}

std::string StateOf(const ReadQueue& queue) {
  const std::string& problem = queue.status.problem;
  return problem.empty() ? "open" : problem.ends_with(" is closed") ? "closed" : "invalid";
}

// Returns the resources that have a guarantee or a limit, or else the accelerators.
std::vector<QueueStatus::Resource> ResourcesToShow(const ReadQueue& queue) {
  std::vector<QueueStatus::Resource> shown;
  std::ranges::copy_if(
      queue.status.resources, std::back_inserter(shown),
      [&](const QueueStatus::Resource& each) { return each.limit || queue.StatedGuarantee(each) > 0; });
  if (shown.empty())
    std::ranges::copy_if(
        queue.status.resources, std::back_inserter(shown),
        [](const QueueStatus::Resource& each) { return each.name == queues::GpuResource().text(); });
  return shown;
}

std::string QueuesAsText(std::span<const ReadQueue> queues, bool has_nodes, const Limits& limits) {
  if (queues.empty()) return "\nQueues: none, so priority alone orders the jobs.\n";
  std::vector<std::vector<std::string>> rows{
      {"QUEUE", "PARENT", "STATE", "JOBS", "WEIGHT", "RECLAIM", "RESOURCE", "GUARANTEE", "LIMIT", "IN USE"}};
  const auto or_dash = [](std::string_view text) { return std::string(text.empty() ? "-" : text); };
  for (const ReadQueue& queue : queues.first(std::min(queues.size(), limits.queues))) {
    std::vector<std::string> lead{queue.status.key.text(), or_dash(queue.status.parent.text()),
                                  StateOf(queue),          Cat(queue.jobs),
                                  Cat(queue.spec.weight),  or_dash(queue.reclaim)};
    for (const QueueStatus::Resource& each : ResourcesToShow(queue)) {
      const double stated = queue.StatedGuarantee(each);
      std::vector<std::string>& row =
          rows.emplace_back(std::exchange(lead, std::vector<std::string>(lead.size())));
      row.insert(
          row.end(),
          {Cat(each.name, each.pool.empty() ? "" : " in ", each.pool),
           Cat(AmountCell(each.name, stated), has_nodes && each.guaranteed < stated
                                                  ? Cat(", cut to ", AmountCell(each.name, each.guaranteed))
                                                  : ""),
           each.limit ? AmountCell(each.name, *each.limit) : "-", AmountCell(each.name, each.allocated)});
    }
    if (lead[0].empty()) continue;
    lead.resize(rows[0].size(), "-");
    rows.push_back(std::move(lead));
  }
  return Cat("\nQueues:\n", AlignColumns(rows, "  "),
             queues.size() > limits.queues
                 ? Cat("  and ", queues.size() - limits.queues, " more; --all shows them\n")
                 : "");
}

std::string HierarchiesAsText(std::span<const ReadHierarchy> hierarchies) {
  std::vector<std::vector<std::string>> rows{{"PROFILE", "NODES", "LEVELS, THE WIDEST FIRST"}};
  for (const ReadHierarchy& each : hierarchies)
    rows.push_back({each.scheduler_name, Cat(each.nodes),
                    each.levels.empty() ? "none" : absl::StrJoin(each.levels, ", ")});
  return hierarchies.empty() ? "" : Cat("\nTopology:\n", AlignColumns(rows, "  "));
}

template <typename Items, typename Convert>
ValuePtr ListOf(const Items& items, Convert convert) {
  std::vector<ValuePtr> values;
  values.reserve(items.size());
  for (const auto& item : items) values.push_back(convert(item));
  return document::List(values);
}

ValuePtr TextValue(const std::string& text) { return document::Text(RepairedUtf8(text)); }
ValuePtr TextIfAny(const std::string& text) { return text.empty() ? nullptr : TextValue(text); }
ValuePtr AmountValue(double amount) {
  return std::isinf(amount) ? document::Text("unlimited") : document::Real(amount);
}

ValuePtr FindingAsJson(const Finding* finding) {
  const std::vector<const Case*> cases = CasesOf(*finding);
  const auto case_as_json = [](const Case* each) {
    return document::Map({{"message", TextValue(each->first)}, {"objects", ListOf(each->second, TextValue)}});
  };
  return document::Map({{"severity", TextValue(NameOf(finding->severity))},
                        {"topic", TextValue(NameOf(finding->topic))},
                        {"message", TextValue(cases[0]->first)},
                        {"remedy", TextValue(finding->remedy)},
                        {"count", document::Whole(static_cast<int64_t>(finding->CountObjects()))},
                        {"cases", ListOf(cases, case_as_json)}});
}

ValuePtr QueueAsJson(const ReadQueue& queue, bool has_nodes) {
  const auto resource_as_json = [&](const QueueStatus::Resource& each) {
    return document::Map({{"name", TextValue(each.name)},
                          {"pool", TextIfAny(each.pool)},
                          {"guarantee", AmountValue(queue.StatedGuarantee(each))},
                          {"effectiveGuarantee", has_nodes ? AmountValue(each.guaranteed) : nullptr},
                          {"limit", each.limit ? AmountValue(*each.limit) : nullptr},
                          {"allocated", AmountValue(each.allocated)},
                          {"fairShare", has_nodes ? AmountValue(each.fair_share) : nullptr}});
  };
  return document::Map(
      {{"name", TextValue(queue.status.key.text())},
       {"parent", TextIfAny(queue.status.parent.text())},
       {"state", TextValue(StateOf(queue))},
       {"namespaces", ListOf(queue.spec.namespaces, [](const Symbol& ns) { return TextValue(ns.text()); })},
       {"jobs", document::Whole(queue.jobs)},
       {"weight", document::Real(queue.spec.weight)},
       {"priority", document::Whole(queue.spec.priority)},
       {"reclaim", TextIfAny(std::string(queue.reclaim))},
       {"reclaimable", document::Flag(queue.spec.reclaimable)},
       {"resources", ListOf(queue.status.resources, resource_as_json)}});
}

}  // namespace

std::string Report::AsText(bool in_full) const {
  const Limits limits = in_full ? Limits{SIZE_MAX, SIZE_MAX, SIZE_MAX, SIZE_MAX} : Limits();
  std::string text =
      Cat(Printable(Cat("If Muster took over ", absl::StrJoin(scheduler_names, ", "), " in ", source, ": ",
                        Counted(workloads, "workload"), " with ", Counted(pods, "pod"), " checked.")),
          "\n");
  const std::vector<const Finding*> sorted = findings.Sorted();
  for (size_t i = 0; i < std::min(sorted.size(), limits.findings); ++i)
    text += FindingAsText(*sorted[i], limits);
  if (sorted.size() > limits.findings)
    text += Cat("\nand ", sorted.size() - limits.findings, " more findings; --all shows them\n");
  // An empty list would pass for a cluster without queues.
  if (!queues.empty() || findings.is_complete()) text += QueuesAsText(queues, !hierarchies.empty(), limits);
  text += HierarchiesAsText(hierarchies);
  if (!findings.gaps().empty()) text += "\nNot checked:\n";
  for (const Gap& gap : findings.gaps())
    text += Cat("  ", Printable(gap.what), "\n    ", Printable(gap.remedy), "\n");
  return Cat(text, "\n", Counted(findings.Count(Severity::kSerious), "serious finding"), ", ",
             Counted(findings.Count(Severity::kWarning), "warning"), " and ",
             Counted(findings.Count(Severity::kNote), "note"),
             findings.is_complete() ? ".\n" : ", but the check is incomplete.\n");
}

std::string Report::AsJson() const {
  const auto hierarchy_as_json = [](const ReadHierarchy& each) {
    return document::Map({{"schedulerName", TextValue(each.scheduler_name)},
                          {"levels", ListOf(each.levels, TextValue)},
                          {"nodes", document::Whole(each.nodes)}});
  };
  const auto gap_as_json = [](const Gap& gap) {
    return document::Map({{"what", TextValue(gap.what)}, {"remedy", TextValue(gap.remedy)}});
  };
  const ValuePtr root = document::Map(
      {{"schedulerNames", ListOf(scheduler_names, TextValue)},
       {"workloads", document::Whole(workloads)},
       {"pods", document::Whole(pods)},
       {"serious", document::Whole(findings.Count(Severity::kSerious))},
       {"complete", document::Flag(findings.is_complete())},
       {"findings", ListOf(findings.Sorted(), FindingAsJson)},
       {"queues",
        ListOf(queues, [&](const ReadQueue& queue) { return QueueAsJson(queue, !hierarchies.empty()); })},
       {"topology", ListOf(hierarchies, hierarchy_as_json)},
       {"notChecked", ListOf(findings.gaps(), gap_as_json)}});
  return Cat(document::ToJson(*root), "\n");
}

}  // namespace muster::check
