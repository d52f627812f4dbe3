#include <set>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_join.h>

#include "base/natural_order.h"
#include "base/text.h"
#include "base/text_table.h"
#include "cmd/scheduler/subcommands/simulate/placement_run.h"
#include "explain/views/words.h"

namespace muster {
namespace {

std::vector<std::string> NodesOfJob(const PlacementRun::Job& job) {
  std::set<std::string, decltype(&NaturalLess)> nodes(&NaturalLess);
  for (const PlacementRun::PodOutcome& pod : job.pods) {
    if (!pod.node.empty()) nodes.insert(pod.node);
  }
  return {nodes.begin(), nodes.end()};
}

std::string WhereJobIs(const PlacementRun::Job& job,
                       const absl::flat_hash_map<std::string, std::string>& domains_by_node) {
  constexpr size_t kMaxNamed = 4;
  const std::vector<std::string> nodes = NodesOfJob(job);
  std::set<std::string> domains;
  for (const std::string& node : nodes) domains.insert(domains_by_node.at(node));
  std::string named =
      nodes.size() <= kMaxNamed ? absl::StrJoin(nodes, " ") : Counted(std::ssize(nodes), "node");
  if (domains.empty() || domains.contains("")) return named;
  return Cat(named, " in ",
             domains.size() <= 2 ? absl::StrJoin(domains, " and ") : Counted(std::ssize(domains), "domain"));
}

std::string JsonList(const std::vector<std::string>& items) {
  return items.empty() ? "[]" : Cat("[\n    ", absl::StrJoin(items, ",\n    "), "\n  ]");
}

std::string JsonOfPod(const PlacementRun::PodOutcome& pod) {
  return Cat(R"({"namespace": )", JsonString(pod.ns), R"(, "name": )", JsonString(pod.name),
             pod.node.empty() ? "" : Cat(R"(, "node": )", JsonString(pod.node)),
             pod.reason.empty() ? "" : Cat(R"(, "reason": )", JsonString(pod.reason)),
             pod.completed ? R"(, "completed": true})" : "}");
}

// Returns a further member of the output, or nothing for an empty list.
template <typename Item, typename Format>
std::string JsonUnlessEmpty(std::string_view key, const std::vector<Item>& items, Format format) {
  std::vector<std::string> lines;
  std::ranges::transform(items, std::back_inserter(lines), format);
  return items.empty() ? "" : Cat(",\n  \"", key, "\": ", JsonList(lines));
}

std::string JsonOfOmissions(const sim::Omissions& omissions) {
  const auto of_pod = [](const sim::Omissions::PodOnNode& pod) {
    return JsonOfPod({pod.ns, pod.name, pod.node});
  };
  const auto of_workload = [](const sim::Omissions::Workload& each) {
    return Cat(R"({"namespace": )", JsonString(each.ns), R"(, "name": )", JsonString(each.name),
               R"(, "kind": )", JsonString(each.kind), "}");
  };
  return Cat(JsonUnlessEmpty("suspended", omissions.suspended, of_workload),
             JsonUnlessEmpty("lost", omissions.lost, of_pod),
             JsonUnlessEmpty("onMissingNodes", omissions.stranded, of_pod));
}

// Returns what the last line says of them.
std::string OmissionsInBrief(const sim::Omissions& omissions) {
  std::string text;
  const auto add = [&](int64_t count, std::string_view noun, std::string_view rest) {
    if (count > 0) text += Cat(" ", Counted(count, noun), count == 1 ? " is " : " are ", rest, ".");
  };
  add(std::ssize(omissions.suspended), "workload", "suspended");
  add(std::ssize(omissions.lost), "pod", "lost");
  add(std::ssize(omissions.stranded), "pod", "on a node that is not in the input");
  return text;
}

}  // namespace

bool PlacementRun::all_placed() const {
  return omissions.lost.empty() && std::ranges::all_of(jobs, [](const Job& job) {
           return std::ranges::none_of(job.pods, &std::string::empty, &PodOutcome::node);
         });
}

std::string PlacementRun::AsText() const {
  absl::flat_hash_map<std::string, std::string> domains_by_node;
  for (const v1::Overview::Node& host : overview.nodes())
    domains_by_node[host.name()] = absl::StrJoin(host.path(), "/");
  std::vector<std::vector<std::string>> rows{{"NAME", "MIN", "PLACED", "STATE", "WHERE OR WHY"}};
  int64_t pods = 0;
  int64_t waiting = 0;
  for (const Job& job : jobs) {
    const v1::Gang& gang = job.summary;
    pods += std::ssize(job.pods);
    waiting += std::ranges::count(job.pods, "", &PodOutcome::node);
    rows.push_back({Cat(gang.namespace_(), "/", gang.name()), gang.lone_pod() ? "-" : Cat(gang.minimum()),
                    Cat(gang.placed(), "/", gang.members()), std::string(explain::WordsFor(gang.state())),
                    gang.message().empty() ? WhereJobIs(job, domains_by_node) : gang.message()});
  }
  for (const auto& [kind, ns, name] : omissions.suspended)
    rows.push_back(
        {Cat(ns, "/", name), "-", "0/0", "suspended", Cat("the ", kind, " has no pods; --resume tries it")});
  std::string text = rows.size() == 1 ? "" : AlignColumns(rows) + "\n";
  rows = {{"EVICTED", "FROM", "WHY"}};
  for (const PodOutcome& pod : evicted) rows.push_back({Cat(pod.ns, "/", pod.name), pod.node, pod.reason});
  if (!evicted.empty()) text += AlignColumns(rows) + "\n";
  rows = {{"LOST", "FROM", "WHY"}};
  for (const auto& [ns, name, node] : omissions.lost)
    rows.push_back({Cat(ns, "/", name), node, "its node is removed, and no controller makes it again"});
  if (!omissions.lost.empty()) text += AlignColumns(rows) + "\n";
  const std::string end = Cat(".", OmissionsInBrief(omissions), "\n");
  const std::string nodes = Counted(std::ssize(overview.nodes()), "node");
  if (pods == 0) return Cat(text, "No pod waits for the ", nodes, end);
  return Cat(text, pods - waiting, " of ", Counted(pods, "pod"), " placed; the cluster has ", nodes, end);
}

std::string PlacementRun::AsJson() const {
  const auto quote = [](std::string* out, const std::string& text) { *out += JsonString(text); };
  std::vector<std::string> pods;
  std::vector<std::string> gangs;
  for (const Job& job : jobs) {
    std::ranges::transform(job.pods, std::back_inserter(pods), JsonOfPod);
    const v1::Gang& gang = job.summary;
    if (gang.lone_pod()) continue;
    gangs.push_back(
        Cat(R"({"namespace": )", JsonString(gang.namespace_()), R"(, "name": )", JsonString(gang.name()),
            R"(, "state": ")", v1::Gang::State_Name(gang.state()), R"(", "minimum": )", gang.minimum(),
            R"(, "members": )", gang.members(), R"(, "placed": )", gang.placed(), R"(, "nodes": [)",
            absl::StrJoin(NodesOfJob(job), ", ", quote), "]",
            gang.message().empty() ? "" : Cat(R"(, "reason": )", JsonString(gang.message())), "}"));
  }
  std::vector<std::string> victims;
  std::ranges::transform(evicted, std::back_inserter(victims), JsonOfPod);
  return Cat("{\n  \"pods\": ", JsonList(pods), ",\n  \"gangs\": ", JsonList(gangs),
             ",\n  \"evicted\": ", JsonList(victims), JsonOfOmissions(omissions), "\n}\n");
}

}  // namespace muster
