#include "explain/views/words.h"

#include <cmath>

#include <absl/strings/str_join.h>
#include <google/protobuf/util/json_util.h>

#include "base/check.h"
#include "base/text.h"
#include "base/text_table.h"

namespace muster::explain {
namespace {

using Rows = std::vector<std::vector<std::string>>;

constexpr int kMaxVictimsShown = 20;

std::string Section(const std::string& heading, const Rows& rows) {
  return rows.empty() ? "" : Cat("\n", Printable(heading), "\n", AlignColumns(rows, "  "));
}

std::string Whose(const std::string& ns, const std::string& name) {
  return name.empty() ? "(another namespace)" : Cat(ns, "/", name);
}

std::string Headline(const v1::ExplainResponse& explanation) {
  const v1::Gang& gang = explanation.gang();
  const std::string size = gang.lone_pod() ? ""
                                           : Cat(gang.placed(), " of ", Counted(gang.members(), "member"),
                                                 " placed, minimum ", gang.minimum(), ", ");
  std::string text = Printable(Cat(gang.lone_pod() ? "pod " : "gang ", Whose(gang.namespace_(), gang.name()),
                                   ": ", WordsFor(gang.state()), " (", size, "priority ", gang.priority(),
                                   gang.queue().empty() ? "" : ", queue ", gang.queue(), ")")) +
                     "\n";
  if (!gang.message().empty()) text += Cat("  ", Printable(gang.message()), "\n");
  const std::string& reported = explanation.reported();
  if (!reported.empty() && reported != gang.message() && gang.state() != v1::Gang::GATED) {
    const bool adds = !gang.message().empty() && reported.starts_with(gang.message());
    const size_t rest =
        adds ? std::min(reported.find_first_not_of(". ", gang.message().size()), reported.size()) : 0;
    text +=
        Cat("  The scheduler ", adds ? "adds" : "last said", ": ", Printable(reported.substr(rest)), "\n");
  }
  if (gang.position() > 0)
    text += Cat("  It is number ", gang.position(), " in its queue; expected start: ", ExpectedStartOf(gang),
                ".\n");
  if (gang.position() == 0 && gang.state() == v1::Gang::WAITING && explanation.ahead_count() > 0)
    text += "  It is not among the planned jobs, so it has no expected start yet.\n";
  if (explanation.owned_count() > 1)
    text +=
        Cat("  Its owner has ", explanation.owned_count(), " gangs or lone pods, ",
            explanation.owned_waiting() == 0 ? "all placed" : Cat(explanation.owned_waiting(), " waiting"),
            "; this is the first", explanation.owned_waiting() == 0 ? ".\n" : " that waits.\n");
  return text;
}

std::string LostText(const v1::ExplainResponse& explanation) {
  Rows rows;
  for (const v1::LostMember& lost : explanation.lost_members())
    rows.push_back({lost.pod(), Cat("on ", lost.node(), ", which is ", lost.node_state()),
                    lost.terminating() ? "stuck terminating" : "not yet evicted"});
  return Section("On nodes that are down:", rows);
}

std::string RolesText(const v1::ExplainResponse& explanation) {
  std::string text;
  for (const v1::Role& role : explanation.roles()) {
    Rows rows{{Counted(role.open_nodes(), "node"), "would take one"}};
    for (const auto& each : role.exclusions())
      rows.push_back({Counted(each.nodes(), "node"),
                      Cat(each.plugin(), each.plugin().empty() ? "" : ": ", each.reason())});
    text += Section(Cat(role.name(), " (", Counted(role.pods(), "pod"), role.requests().empty() ? "" : " of ",
                        role.requests(), "):"),
                    rows);
  }
  if (const v1::ClosestDomain& domain = explanation.closest_domain(); explanation.has_closest_domain())
    text += Section("Closest domain:", {{Cat(domain.name(), " takes ", domain.fits(), " of ", domain.needs(),
                                             ", and lacks ", domain.lacks())}});
  return text;
}

std::vector<std::string> CellsOf(const v1::Queue::Resource& resource) {
  const auto text = [&](double amount) -> std::string {
    if (std::isinf(amount)) return "-";
    const bool is_bytes = resource.name() == "memory" || resource.name() == "ephemeral-storage" ||
                          resource.name().starts_with("hugepages-");
    constexpr double kGibibyte = 1U << 30U;
    const double rounded = std::round(100 * (is_bytes ? amount / kGibibyte : amount)) / 100;
    return Cat(rounded >= 1e5 ? Cat(std::llround(rounded)) : Cat(rounded),
               is_bytes && amount > 0 ? "Gi" : "");
  };
  return {Cat(resource.name(), resource.pool().empty() ? "" : " in ", resource.pool()),
          text(resource.allocated()),
          text(resource.held()),
          text(resource.waiting()),
          text(resource.guaranteed()),
          text(resource.fair_share()),
          text(resource.limit())};
}

std::string QueuesText(const v1::ExplainResponse& explanation) {
  Rows rows;
  for (const v1::Queue& queue : explanation.queues()) {
    for (const v1::Queue::Resource& resource : queue.resources()) {
      rows.push_back(CellsOf(resource));
      rows.back().insert(rows.back().begin(), &resource == &queue.resources(0) ? queue.name() : "");
    }
  }
  if (!rows.empty())
    rows.insert(rows.begin(),
                {"Queue", "Resource", "Allocated", "Held", "Waiting", "Guaranteed", "Fair share", "Limit"});
  return Section("Its queue:", rows);
}

std::string RivalsText(const v1::ExplainResponse& explanation) {
  Rows ahead;
  for (const v1::Gang& gang : explanation.ahead())
    ahead.push_back({Whose(gang.namespace_(), gang.name()), Counted(gang.members() - gang.placed(), "pod"),
                     Cat("priority ", gang.priority())});
  if (const int more = explanation.ahead_count() - explanation.ahead_size(); more > 0)
    ahead.push_back({Cat("and ", more, " more")});
  Rows holds;
  for (const v1::Hold& hold : explanation.holds()) {
    holds.push_back(
        {hold.own() ? "for itself" : Cat("for ", Whose(hold.namespace_(), hold.name())),
         Cat(Counted(hold.pods(), "pod"), " on ", Counted(hold.nodes(), "node")),
         Cat(hold.kind() == v1::Hold::NOMINATION ? "nominated" : "reserved",
             hold.age_seconds() < 60 ? "" : Cat(" ", Counted(hold.age_seconds() / 60, "minute"), " ago"))});
  }
  return Section("Ahead of it:", ahead) + Section("Room that is held:", holds);
}

std::string SuggestionsText(const v1::ExplainResponse& explanation) {
  std::string text;
  for (const v1::Suggestion& suggestion : explanation.suggestions()) {
    text += Cat("  - ", Printable(suggestion.text()), suggestion.victims().empty() ? "\n" : ":\n");
    Rows victims;
    for (const v1::Victim& victim : suggestion.victims()) {
      if (victims.size() < kMaxVictimsShown)
        victims.push_back({Whose(victim.namespace_(), victim.name()), Cat("on ", victim.node()),
                           victim.new_node().empty() ? Cat("priority ", victim.priority())
                                                     : Cat("to ", victim.new_node())});
    }
    if (const int more = suggestion.victims_size() - kMaxVictimsShown; more > 0)
      victims.push_back({Cat("and ", more, " more")});
    text += AlignColumns(victims, "      ");
  }
  if (!text.empty()) return Cat("\nWhat would help, each confirmed by a trial:\n", text);
  return explanation.roles().empty() ? "" : "\nNo single change that was tried would make it fit.\n";
}

// One row for each run of ranks in one domain.
std::string SeatsText(const v1::ExplainResponse& explanation) {
  const auto& seats = explanation.seats();
  Rows rows;
  for (int first = 0, end = 0; first < seats.size(); first = end) {
    std::vector<std::string> nodes;
    for (; end < seats.size() && std::ranges::equal(seats[end].domain(), seats[first].domain()); ++end) {
      if (nodes.empty() || nodes.back() != seats[end].node()) nodes.push_back(seats[end].node());
    }
    std::vector<std::string>& row = rows.emplace_back();
    if (!explanation.gang().lone_pod())
      row.push_back(end - first == 1 ? Cat("rank ", seats[first].rank())
                                     : Cat("ranks ", seats[first].rank(), "-", seats[end - 1].rank()));
    row.push_back(absl::StrJoin(seats[first].domain(), "/"));
    row.push_back(Truncated(absl::StrJoin(nodes, " "), 100));
  }
  if (std::ranges::all_of(seats, [](const v1::Seat& seat) { return seat.domain().empty(); })) {
    for (auto& row : rows) row.erase(row.end() - 2);
  }
  return Section(explanation.gang().state() == v1::Gang::FITS ? "Where it would go:" : "Where it is:", rows);
}

}  // namespace

std::string_view WordsFor(v1::Gang::State state) {
  switch (state) {
    case v1::Gang::PLACED:
      return "placed";
    case v1::Gang::GATED:
      return "gated";
    case v1::Gang::HELD:
      return "held by Kueue";
    case v1::Gang::INCOMPLETE:
      return "incomplete";
    case v1::Gang::INVALID:
      return "invalid";
    case v1::Gang::WAITING:
      return "waits for room";
    case v1::Gang::WAITING_FOR_QUOTA:
      return "waits for quota";
    case v1::Gang::FITS:
      return "fits";
    case v1::Gang::OTHER_SCHEDULER:
      return "not ours";
    default:
      return "unknown";
  }
}

std::string ExpectedStartOf(const v1::Gang& gang) {
  if (gang.expected_start().empty()) return gang.position() > 0 ? "unknown" : "";
  return Cat(gang.expected_start(), gang.start_is_bound() ? " (bound)" : " (guess)");
}

std::string AsText(const v1::ExplainResponse& explanation) {
  Rows caveats;
  for (const std::string& caveat : explanation.caveats()) caveats.push_back({Cat("- ", caveat)});
  return Cat(Headline(explanation), LostText(explanation), RolesText(explanation), QueuesText(explanation),
             RivalsText(explanation), SuggestionsText(explanation), SeatsText(explanation),
             Section("Not taken into account:", caveats));
}

std::string AsJson(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  options.always_print_primitive_fields = true;
  std::string json;
  Check(google::protobuf::util::MessageToJsonString(message, &json, options).ok(),
        "an answer has a JSON form");
  return json;
}

}  // namespace muster::explain
