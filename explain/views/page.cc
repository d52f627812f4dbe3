#include "explain/views/page.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "base/text.h"
#include "explain/views/page_style.h"
#include "explain/views/words.h"
#include "framework/plugin/accelerators.h"

namespace muster::explain {
namespace {

using NodeUsage = Overview::NodeUsage;

// Above this, nodes are drawn small, and show their names on hovering.
constexpr size_t kMaxNamedNodes = 400;
constexpr size_t kMaxGangRows = 2000;
constexpr int64_t kMaxCells = 16;

std::string Escaped(std::string_view text) {
  return absl::StrReplaceAll(
      RepairedUtf8(text), {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

struct Usage {
  int64_t capacity = 0;
  int64_t used = 0;
  IdleAccelerators unused;
};

// Formats an amount that is counted in thousandths.
std::string Whole(int64_t milli) {
  return milli % 1000 == 0 ? Cat(milli / 1000) : Cat(static_cast<double>(milli) / 1000);
}

// The last digits of shares, and of a mean over kinds of pod, say nothing.
std::string ToTenths(int64_t milli) { return Whole((milli + 50) / 100 * 100); }

// Sums the hosts' accelerators.
Usage UsageOf(std::span<const NodeUsage> hosts) {
  constexpr int64_t kMaxOnHost = 1'000'000 * kMilliPerDevice;
  Usage usage;
  for (const NodeUsage& host : hosts) {
    if (!host.has_accelerators) continue;
    usage.capacity += std::min(host.capacity, kMaxOnHost);
    usage.unused += host.unused;
    for (const Overview::Portion& portion : host.portions)
      usage.used += portion.held ? 0 : std::min(portion.amount, kMaxOnHost);
  }
  return usage;
}

// Calls `visit` for each run of hosts that agree in `key`.
template <typename Key, typename Visit>
void ForEachRun(std::span<const NodeUsage> hosts, Key key, Visit visit) {
  while (!hosts.empty()) {
    const std::string name = key(hosts[0]);
    const auto end = std::ranges::find_if(hosts, [&](const NodeUsage& host) { return key(host) != name; });
    visit(name, std::span(hosts.begin(), end));
    hosts = std::span(end, hosts.end());
  }
}

// Draws the highest value in each of 300 slices of time.
std::string Chart(const std::string& caption, std::span<const sim::Load> loads, int64_t sim::Load::* value,
                  int64_t top) {
  constexpr int kSlices = 300;
  constexpr int kHeight = 120;
  const Duration end = std::max(loads.back().time, Duration(kSlices));
  std::vector<int64_t> peaks(kSlices + 1);
  const auto slice_of = [&](Duration time) { return std::min<int64_t>(time / (end / kSlices), kSlices); };
  for (size_t i = 0; i + 1 < loads.size(); ++i) {
    for (int64_t slice = slice_of(loads[i].time); slice <= slice_of(loads[i + 1].time); ++slice)
      peaks[slice] = std::max(peaks[slice], loads[i].*value);
  }
  top = std::max({top, std::ranges::max(peaks), int64_t{1}});
  std::string path = "M44 130";
  for (int slice = 0; slice < kSlices; ++slice) path += Cat("V", 130 - (peaks[slice] * kHeight / top), "h2");
  const double hours = sim::HoursIn(end);
  const std::string length = hours > 72  ? Cat(std::lround(hours / 24), " days")
                             : hours > 2 ? Cat(std::lround(hours), " hours")
                                         : Cat(std::lround(hours * 60), " minutes");
  return Cat(
      "<figure><figcaption>", caption, R"(</figcaption><svg viewBox="0 0 650 150" role="img" aria-label=")",
      caption,
      R"("><line x1="44" x2="644" y1="10" y2="10"/><line x1="44" x2="644" y1="130" y2="130"/><path d=")",
      path, R"(V130z"/><text x="38" y="14" text-anchor="end">)", top,
      R"(</text><text x="38" y="134" text-anchor="end">0</text>)",
      R"(<text x="44" y="146">first arrival</text><text x="644" y="146" text-anchor="end">)", length,
      "</text></svg></figure>");
}

class Page {
 public:
  explicit Page(const Overview& overview)
      : overview_(overview), large_(overview.hosts.size() > kMaxNamedNodes) {}

  std::string Render(const std::string& subtitle, const History* history) {
    Head();
    Put(large_ ? R"(<main class="large">)" : "<main>", "<h1>Muster <small>", Escaped(subtitle),
        "</small></h1>");
    for (const std::string& caveat : overview_.caveats)
      Put(R"(<div class="note">)", Escaped(caveat), "</div>");
    Totals();
    if (history != nullptr) Trace(*history);
    Teams();
    Queue();
    Maintenance();
    Nodes();
    Gangs();
    Put("</main></body></html>\n");
    return std::move(html_);
  }

 private:
  template <typename... Parts>
  void Put(const Parts&... parts) {
    html_ += Cat(parts...);
  }

  void Head() {
    Put(R"(<!DOCTYPE html><html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">)",
        R"(<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">)",
        "<title>Muster</title><style>", kPageStyle);
    for (size_t gang = 0; gang < overview_.gangs.size(); ++gang) {
      // Stepping the hue by the golden angle gives neighbouring gangs distinct colours.
      Put(".g", gang, "{--c:hsl(", (210 + (gang * 137)) % 360, " 62% ", 42 + ((gang % 3) * 9), "%)}#g", gang,
          ":target~main .bar .g", gang, "{opacity:1}\n");
    }
    Put("</style></head><body>");
    for (size_t gang = 0; gang < overview_.gangs.size(); ++gang)
      Put(R"(<i class="pick" id="g)", gang, R"("></i>)");
    Put(R"(<i id="all" style="position:fixed"></i>)");
  }

  void Totals() {
    const Usage usage = UsageOf(overview_.hosts);
    const auto total = [&](const std::string& figure, std::string_view words) {
      Put("<div><b>", figure, "</b>", words, "</div>");
    };
    Put(R"(<div class="totals">)");
    total(Cat(overview_.hosts.size()), "nodes");
    if (usage.capacity > 0) {
      total(Cat(Whole(usage.used), " of ", Whole(usage.capacity)), "accelerators in use");
      total(ToTenths(usage.unused.idle), "idle");
      total(ToTenths(usage.unused.reserved), "idle and reserved");
      total(ToTenths(usage.unused.stranded), "idle and stranded");
    }
    total(Cat(std::ranges::count(overview_.gangs, v1::Gang::PLACED, &v1::Gang::state)), "gangs placed");
    total(Cat(overview_.queue_length), "jobs waiting");
    Put("</div>");
  }

  void Trace(const History& history) {
    Put("<h2>Over time</h2>");
    if (!history.loads.empty()) {
      Put(R"(<div class="charts">)", Chart("GPUs allocated", history.loads, &sim::Load::gpus, history.gpus),
          Chart("Jobs waiting", history.loads, &sim::Load::waiting, 0), "</div>");
    }
    Put("<figure><pre>", Escaped(sim::FiguresAsText(history.figures)), "</pre></figure>");
  }

  void Row(const v1::Gang& gang, int index, const std::vector<std::string>& last) {
    const std::string name = Escaped(Cat(gang.namespace_(), "/", gang.name()));
    Put("<tr><td>",
        index == Overview::kLonePods
            ? Cat(R"(<i class="key"></i>)", name)
            : Cat(R"(<a href="#g)", index, R"("><i class="key g)", index, R"("></i>)", name, "</a>"),
        gang.queue().empty() ? "" : Cat(" <small>", Escaped(gang.queue()), "</small>"), "</td><td>",
        gang.placed(), " of ", gang.members(), "</td><td>", gang.priority(), "</td><td>",
        WordsFor(gang.state()), "</td>");
    for (const std::string& cell : last) Put("<td>", Escaped(cell), "</td>");
    Put("</tr>\n");
  }

  void OpenTable(std::string_view id, std::string_view heading, size_t shown, size_t all,
                 std::string_view last) {
    Put("<h2>", heading, shown < all ? Cat(" <small>the first ", shown, " of ", all, "</small>") : "",
        R"(</h2><div class="scroll"><table id=")", id,
        R"("><tr><th>Name</th><th>Placed</th><th>Priority</th><th>State</th><th>)", last, "</th></tr>");
  }

  void Teams() {
    if (overview_.teams.empty()) return;
    const size_t shown = std::min(overview_.teams.size(), kMaxGangRows);
    Put("<h2>Teams' queues",
        shown < overview_.teams.size()
            ? Cat(" <small>the first ", shown, " of ", overview_.teams.size(), "</small>")
            : "",
        R"(</h2><div class="scroll"><table id="teams"><tr>)");
    for (const std::string_view column : kQueueColumns) Put("<th>", column, "</th>");
    Put("</tr>");
    absl::flat_hash_map<std::string, int> depths;
    for (const v1::Queue& team : std::span(overview_.teams).first(shown)) {
      const int depth = team.parent().empty() ? 0 : depths[team.parent()] + 1;
      depths[team.name()] = depth;
      const int rows = team.resources_size() + (!team.problem().empty() || team.resources().empty() ? 1 : 0);
      Put(R"(<tr><td rowspan=")", rows, R"(" style="text-indent:)", depth, R"(em">)", Escaped(team.name()),
          "</td>");
      if (rows > team.resources_size())
        Put(R"(<td colspan="7">)", team.problem().empty() ? "idle" : Escaped(team.problem()), "</td></tr>",
            rows > 1 ? "<tr>" : "");
      for (const v1::Queue::Resource& resource : team.resources()) {
        if (&resource != &team.resources(0)) Put("<tr>");
        for (const std::string& cell : CellsOf(resource)) Put("<td>", Escaped(cell), "</td>");
        Put("</tr>\n");
      }
    }
    Put("</table></div>");
  }

  void Queue() {
    if (overview_.queue.empty()) return;
    OpenTable("queue", "Queue", overview_.queue.size(), overview_.queue_length, "Expected start</th><th>Why");
    for (const auto& [gang, index] : overview_.queue)
      Row(gang, index, {ExpectedStartOf(gang), gang.message()});
    Put("</table></div>");
  }

  void Maintenance() {
    std::map<std::string, std::vector<std::string>> by_window;
    for (const NodeUsage& host : overview_.hosts) {
      if (!host.maintenance.empty()) by_window[host.maintenance].push_back(host.name);
    }
    if (by_window.empty()) return;
    Put(R"(<h2>Maintenance</h2><div class="scroll"><table id="maintenance"><tr><th>Window</th><th>Nodes</th></tr>)");
    for (const auto& [window, names] : by_window)
      Put("<tr><td>", Escaped(window), "</td><td>", Escaped(absl::StrJoin(names, " ")), "</td></tr>\n");
    Put("</table></div>");
  }

  void Gangs() {
    const auto all = static_cast<size_t>(
        std::ranges::count_if(overview_.gangs, [](const v1::Gang& gang) { return gang.placed() > 0; }));
    if (all == 0) return;
    OpenTable("gangs", "Gangs on nodes", std::min(all, kMaxGangRows), all, "Nodes");
    size_t shown = 0;
    for (int index = 0; index < std::ssize(overview_.gangs) && shown < kMaxGangRows; ++index) {
      const v1::Gang& gang = overview_.gangs[index];
      if (gang.placed() == 0) continue;
      Row(gang, index, {Cat(gang.nodes())});
      ++shown;
    }
    Put("</table></div>");
  }

  void Nodes() {
    Put(R"(<h2>Nodes <small class="note"><i class="key g0"></i>a gang<i class="key"></i>lone pods<i class="key g0 held"></i>reserved)",
        R"(<i class="key free"></i>free<i class="key cordoned"></i>cordoned &nbsp; Thin bars are CPU. Click a gang to single it out. )",
        R"(<a class="all" href="#all">Show all</a></small></h2>)");
    const auto block_of = [](const NodeUsage& host) {
      return host.path.empty()       ? "Nodes in no domain"
             : host.path.size() == 1 ? "Domains"
                                     : absl::StrJoin(host.path.begin(), host.path.end() - 1, " / ");
    };
    ForEachRun(overview_.hosts, block_of, [&](const std::string& block, std::span<const NodeUsage> hosts) {
      const Usage usage = UsageOf(hosts);
      Put("<details open><summary>", Escaped(block), " <small>", Counted(std::ssize(hosts), "node"),
          usage.capacity > 0
              ? Cat(", ", Whole(usage.used), " of ", Whole(usage.capacity), " accelerators in use")
              : "",
          R"(</small></summary><div class="racks">)");
      ForEachRun(
          hosts, [](const NodeUsage& host) { return host.path.empty() ? "" : host.path.back(); },
          [&](const std::string& rack, std::span<const NodeUsage> in_rack) {
            Put(rack.empty() ? R"(<div class="rack">)"
                             : Cat(R"(<div class="rack racked"><h3>)", Escaped(rack), "</h3>"),
                R"(<div class="nodes">)");
            for (const NodeUsage& host : in_rack) Node(host);
            Put("</div></div>\n");
          });
      Put("</div></details>");
    });
  }

  void Node(const NodeUsage& host) {
    std::string tip = Cat(host.name, host.cordoned ? " (cordoned)" : "", ": ", Whole(host.capacity), " ",
                          !host.has_accelerators  ? "cpu"
                          : host.resource.empty() ? "devices"
                                                  : host.resource);
    if (!host.maintenance.empty()) tip += Cat("\nmaintenance: ", host.maintenance);
    if (host.unused.stranded >= 50) tip += Cat("\n", ToTenths(host.unused.stranded), " stranded");
    std::string cells;
    double used = 0;
    double overlaid = 0;
    for (const auto& [index, held, amount] : host.portions) {
      const bool lone = index == Overview::kLonePods;
      tip += Cat(
          "\n", Whole(amount), held ? " reserved for " : " used by ",
          lone ? "lone pods" : Cat(overview_.gangs[index].namespace_(), "/", overview_.gangs[index].name()));
      const double width = std::min(100.0, 100 * static_cast<double>(amount) /
                                               static_cast<double>(std::max<int64_t>(host.capacity, 1)));
      // Reserved room that is still in use is drawn over its users.
      const bool over = held && used + width > 100.01;
      cells += Cat("<a", lone ? "" : Cat(R"( tabindex="-1" href="#g)", index, "\""), R"( class=")",
                   lone ? "" : Cat("g", index), held ? " held" : "", over ? " over" : "",
                   R"(" style="width:)", width, "%", over ? Cat(";right:", overlaid, "%") : "", R"("></a>)");
      (over ? overlaid : used) += width;
    }
    const bool has_cells = host.has_accelerators && host.capacity <= kMaxCells * kMilliPerDevice;
    Put(R"(<div class="node)", host.has_accelerators ? "" : " cpu", host.cordoned ? " cordoned" : "",
        R"(" title=")", Escaped(tip), R"("><div class="bar")",
        has_cells ? Cat(R"( style="--n:)", Whole(host.capacity), "\"") : "", ">", cells, "</div>",
        large_ ? "" : Escaped(host.name), "</div>");
  }

  const Overview& overview_;
  bool large_;
  std::string html_;
};

}  // namespace

std::string RenderPage(const std::string& subtitle, const Overview& overview, const History* history) {
  return Page(overview).Render(subtitle, history);
}

}  // namespace muster::explain
