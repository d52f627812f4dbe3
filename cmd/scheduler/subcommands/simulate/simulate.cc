#include <filesystem>
#include <fstream>

#include <absl/strings/str_join.h>

#include "cmd/scheduler/subcommands/console.h"
#include "cmd/scheduler/subcommands/simulate/comparison.h"
#include "cmd/scheduler/subcommands/simulate/profiles.h"
#include "cmd/scheduler/subcommands/simulate/simulate_input.h"
#include "cmd/scheduler/subcommands/subcommands.h"

namespace muster {
namespace {

constexpr int kSomeWait = 1;

absl::Status WriteReport(const std::string& path, const std::string& page) {
  std::ofstream file(path, std::ios::binary);
  if (file << page << std::flush) return absl::OkStatus();
  return absl::UnavailableError(
      Cat("--report: cannot write ", path, ": ", std::generic_category().message(errno)));
}

const explain::History* HistoryOf(const PlacementRun& /*run*/) { return nullptr; }
const explain::History* HistoryOf(const TraceRun& run) { return &run.history; }

// A page shows one cluster, so the second profile gets a page of its own beside the first.
template <typename Run>
absl::Status WriteReports(const SimulateArguments& arguments, std::span<const SimulatedProfile> profiles,
                          const std::vector<Run>& runs) {
  const std::string subtitle = arguments.from_cluster ? "simulation of the live cluster" : "simulation";
  const auto page = [&](size_t index) {
    return explain::RenderPage(runs.size() == 1 ? subtitle : Cat(subtitle, " with ", profiles[index].title),
                               runs[index].overview, HistoryOf(runs[index]));
  };
  if (absl::Status written = WriteReport(arguments.report, page(0)); !written.ok() || runs.size() == 1)
    return written;
  std::filesystem::path second = arguments.report;
  second.replace_filename(Cat(second.stem().string(), "-b", second.extension().string()));
  absl::Status written = WriteReport(second, page(1));
  if (written.ok())
    console::Note(Cat("the page of A is ", arguments.report, ", and that of B is ", second.string()));
  return written;
}

// `Run` is a PlacementRun or a TraceRun.
template <typename Run>
std::string OutputOf(bool json, std::span<const SimulatedProfile> profiles, const std::vector<Run>& runs) {
  if (runs.size() == 1) return json ? runs[0].AsJson() : runs[0].AsText();
  const Comparison comparison = Compare(runs[0], runs[1]);
  const Comparison::Both<std::string> titles{profiles[0].title, profiles[1].title};
  return json ? comparison.AsJson(titles, {runs[0].AsJson(), runs[1].AsJson()}) : comparison.AsText(titles);
}

template <typename Run>
int Conclude(const SimulateArguments& arguments, std::span<const SimulatedProfile> profiles,
             const std::vector<Run>& runs) {
  absl::Status written = console::Print(OutputOf(arguments.json, profiles, runs));
  if (!arguments.report.empty()) written.Update(WriteReports(arguments, profiles, runs));
  if (!written.ok()) return console::Fail(written, kOtherFailure);
  return std::ranges::all_of(runs, &Run::all_placed) ? 0 : kSomeWait;
}

int SimulatePlacement(const SimulateArguments& arguments, std::span<SimulatedProfile> profiles) {
  std::deque<Sandbox> sandboxes;
  if (const std::optional<int> failed = FillSandboxes(arguments, profiles, sandboxes)) return *failed;
  std::vector<PlacementRun> runs;
  for (; !sandboxes.empty(); sandboxes.pop_front()) {
    runs.push_back(PlaceWaitingPods(sandboxes.front()));
    if (!arguments.report.empty()) explain::ExplainFirstJobs(sandboxes.front().View(), runs.back().overview);
  }
  return Conclude(arguments, profiles, runs);
}

void NoteWhatWasNotRead(const std::string& path, const sim::Trace& trace) {
  constexpr size_t kMaxListBytes = 2000;
  if (!trace.unread_columns.empty())
    console::Note(Cat(path, ": columns that are not read: ",
                      Truncated(absl::StrJoin(trace.unread_columns, ", "), kMaxListBytes)));
  if (!trace.left_out.empty()) console::Note(Cat(path, ": left out: ", trace.LeftOutInWords()));
  for (const std::string& assumption : trace.assumptions) console::Note(Cat(path, ": ", assumption));
}

// Racks are counted by the profile that knows more levels, or one without any would seem to span a single
// rack.
void ShareLevels(sim::TraceCluster& a, sim::TraceCluster& b) {
  absl::flat_hash_map<std::string, sim::TraceHost*> by_name;
  for (sim::TraceHost& host : a.hosts) by_name[host.name] = &host;
  for (sim::TraceHost& host : b.hosts) {
    std::vector<std::string>& other = by_name.at(host.name)->path;
    if (host.path.size() > other.size()) other = host.path;
    host.path = other;
  }
}

int SimulateTrace(const SimulateArguments& arguments, std::span<SimulatedProfile> profiles) {
  const absl::StatusOr<sim::Trace> trace = sim::ReadTrace(arguments.trace, arguments.sacct_format);
  if (!trace.ok()) return console::Fail(trace.status(), console::kBadInput);
  NoteWhatWasNotRead(arguments.trace == "-" ? "stdin" : arguments.trace, *trace);
  std::deque<Sandbox> sandboxes;
  if (const std::optional<int> failed = FillSandboxes(arguments, profiles, sandboxes)) return *failed;
  std::vector<TraceSetup> setups;
  for (SimulatedProfile& profile : profiles) {
    absl::StatusOr<TraceSetup> setup = SetUpTrace(*trace, sandboxes[setups.size()]);
    if (!setup.ok()) {
      const std::string whose = profiles.size() > 1 ? Cat("with ", profile.title, ": ") : "";
      return console::Fail(absl::InvalidArgumentError(Cat(whose, setup.status().message())),
                           console::kBadInput);
    }
    profile.notes = setup->notes;
    setups.push_back(*std::move(setup));
  }
  PrintNotes(profiles);
  if (setups.size() > 1) ShareLevels(setups[0].cluster, setups[1].cluster);
  std::vector<TraceRun> runs;
  for (TraceSetup& setup : setups) {
    runs.push_back(ReplayTrace(std::move(setup), sandboxes.front()));
    sandboxes.pop_front();
  }
  return Conclude(arguments, profiles, runs);
}

absl::Status CheckRunArguments(const SimulateArguments& arguments) {
  if (arguments.configs.size() > 2) {
    return absl::InvalidArgumentError(Cat("--config is given ", arguments.configs.size(),
                                          " times; give it once, or twice to compare two profiles"));
  }
  if (arguments.trace == "-" && std::ranges::count(arguments.files, "-") > 0)
    return absl::InvalidArgumentError("--trace and -f cannot both read standard input");
  if (!arguments.sacct_format.empty() && arguments.trace.empty())
    return absl::InvalidArgumentError("--sacct-format is for --trace, which is missing");
  return absl::OkStatus();
}

}  // namespace

int RunSimulate(const std::vector<std::string>& arguments, const PluginCatalog& catalog) {
  const absl::StatusOr<SimulateArguments> parsed = ParseSimulateArguments(arguments);
  if (!parsed.ok()) return console::Misused("simulate", parsed.status());
  if (parsed->help) return console::Print(*parsed->help).ok() ? 0 : kOtherFailure;
  if (const absl::Status checked = CheckRunArguments(*parsed); !checked.ok())
    return console::Misused("simulate", checked);
  absl::StatusOr<std::vector<SimulatedProfile>> profiles = LoadProfiles(*parsed, catalog);
  if (!profiles.ok()) return console::Fail(profiles.status(), console::kBadInput);
  PrintNotes(*profiles);
  return parsed->trace.empty() ? SimulatePlacement(*parsed, *profiles) : SimulateTrace(*parsed, *profiles);
}

}  // namespace muster
