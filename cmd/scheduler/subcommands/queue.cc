#include <algorithm>

#include "base/thread_loop.h"
#include "cmd/scheduler/options/settings.h"
#include "cmd/scheduler/options/version.h"
#include "cmd/scheduler/subcommands/arguments.h"
#include "cmd/scheduler/subcommands/cluster_copy.h"
#include "cmd/scheduler/subcommands/console.h"
#include "cmd/scheduler/subcommands/subcommands.h"
#include "explain/views/job_table.h"
#include "framework/loop/scheduler.h"
#include "framework/loop/scheduler_view.h"
#include "kube/client.h"

namespace muster {
namespace {

constexpr int kCannotList = 1;
// The pods of a gang change one by one.
constexpr Duration kSettleBeforeListing = std::chrono::milliseconds(500);

struct QueueArguments : CommonArguments {
  bool all_namespaces = false;
  bool watch = false;
  std::string scheduler_name;
};

absl::StatusOr<QueueArguments> ParseQueueArguments(const std::vector<std::string>& arguments) {
  QueueArguments parsed;
  SubcommandParser parser(
      "queue", "Lists the jobs that wait, with their places and expected starts, and those that run.",
      parsed);
  parser.app().add_flag("-A,--all-namespaces", parsed.all_namespaces, "List the jobs of every namespace");
  parser.app().add_flag("-w,--watch", parsed.watch, "List them again whenever something changes");
  parser.Text("--scheduler-name", "NAME", parsed.scheduler_name, "The pods' schedulerName, if not muster");
  if (absl::Status status = parser.Parse(arguments, "Default: the context's, or else default"); !status.ok())
    return status;
  if (!parsed.configs.empty() && !parsed.scheduler_name.empty())
    return absl::InvalidArgumentError("--scheduler-name cannot go with --config, whose profiles have names");
  return parsed;
}

// Lets a scheduler that only watches run on the rights of one namespace's viewer. It sees no nodes, and none
// of the kinds that the viewer may not list, but for pods.
class ViewerApi final : public ApiServer {
 public:
  struct Listener {
    std::function<void()> on_change;
    std::function<void(const std::string& why)> on_pods_unavailable;
  };

  ViewerApi(ApiServer& api, EventLoop& loop, std::string ns, Listener listener)
      : api_(api), loop_(loop), ns_(std::move(ns)), listener_(std::move(listener)) {}

  void Watch(WatchSpec spec, WatchHandler handler) override {
    const std::vector<WatchEvent> nothing{{WatchEvent::Type::kListStart}, {WatchEvent::Type::kListEnd}};
    if (spec.type == &kNodes) {
      loop_.Post([handler, nothing] { handler(nothing); });
      return;
    }
    const bool is_required = !std::exchange(spec.optional, true);
    spec.ns = ns_;
    api_.Watch(spec, [=, this, type = spec.type](std::vector<WatchEvent> events) {
      const auto lost = std::ranges::find(events, WatchEvent::Type::kUnavailable, &WatchEvent::type);
      if (lost != events.end() && type == &kPods) {
        listener_.on_pods_unavailable(lost->message);
        return;
      }
      if (lost != events.end() && is_required) events = nothing;
      handler(std::move(events));
      listener_.on_change();
    });
  }
  void Send(ApiRequest request, ReplyHandler on_reply) override {
    api_.Send(std::move(request), std::move(on_reply));
  }

 private:
  ApiServer& api_;
  EventLoop& loop_;
  std::string ns_;
  Listener listener_;
};

class QueueCommand {
 public:
  explicit QueueCommand(const QueueArguments& arguments) : arguments_(arguments) {}

  absl::Status Run(const SchedulerConfig& config, const kube::ClusterConfig& cluster) {
    const auto client = kube::Connect(cluster, {.user_agent = Cat("muster/", Version())}, loop_);
    if (!client.ok()) return client.status();
    ns_ = arguments_.all_namespaces ? "" : NamespaceToUse(arguments_, cluster);
    ViewerApi api(
        **client, loop_, ns_,
        {.on_change = [this] { OnChange(); },
         .on_pods_unavailable = [this](const std::string& why) { End(absl::UnavailableError(why)); }});
    Scheduler scheduler(config, {}, loop_, api);
    scheduler_ = &scheduler;
    const Timer timeout = loop_.After(arguments_.timeout, [&] {
      if (!has_listed_)
        End(absl::DeadlineExceededError(
            Cat(cluster.server, " did not list the pods and their owners in time")));
    });
    Greet(api, cluster, [&](const absl::Status& greeted) {
      greeted.ok() ? scheduler.StartWatching([this] { loop_.Post([this] { List(); }); }) : End(greeted);
    });
    loop_.Run();
    return outcome_;
  }

 private:
  void End(absl::Status outcome) {
    outcome_.Update(std::move(outcome));
    loop_.Stop();
  }

  void OnChange() {
    if (arguments_.watch && !next_.pending()) next_ = loop_.After(kSettleBeforeListing, [this] { List(); });
  }

  void List() {
    const std::optional<SchedulerView> view = scheduler_->View();
    if (!view) return;
    const std::vector<explain::ListedJob> jobs = explain::ListJobs(*view);
    const bool is_first = !std::exchange(has_listed_, true);
    const std::string json = explain::JobsAsJson(jobs);
    if (std::exchange(shown_, json) == json) return;
    if (jobs.empty() && !arguments_.json)
      console::Note(Cat("no job of ", view->profiles[0]->scheduler_name.text(), " is in ",
                        ns_.empty() ? "any namespace" : Cat("namespace ", Quoted(ns_))));
    const std::string text =
        arguments_.json ? json
        : jobs.empty()  ? ""
                        : Cat(is_first ? "" : "\n",
                             explain::JobsAsText(jobs, ns_.empty(), absl::ToUnixSeconds(loop_.WallNow())));
    if (const absl::Status printed = console::Print(text); !printed.ok() || !arguments_.watch) End(printed);
  }

  const QueueArguments& arguments_;
  ThreadLoop loop_;
  Scheduler* scheduler_ = nullptr;
  std::string ns_;
  bool has_listed_ = false;
  std::string shown_;
  Timer next_;
  absl::Status outcome_;
};

}  // namespace

int RunQueue(const std::vector<std::string>& arguments, const PluginCatalog& catalog) {
  const absl::StatusOr<QueueArguments> parsed = ParseQueueArguments(arguments);
  if (!parsed.ok()) return console::Misused("queue", parsed.status());
  if (parsed->help) return console::Print(*parsed->help).ok() ? 0 : kCannotList;
  // Only the plugins that say which pods form a job, and why it is not tried, have anything to watch here.
  PluginCatalog listing = catalog;
  for (PluginInfo& plugin : listing) {
    plugin.on_by_default =
        plugin.on_by_default && (plugin.name == "GangScheduling" || plugin.name == "SchedulingGates" ||
                                 plugin.name == "PrioritySort" || plugin.name == "DefaultBinder");
  }
  absl::StatusOr<SchedulerConfig> config = LoadSettings({.config = parsed->config()}, listing);
  if (!config.ok()) return console::Fail(config.status(), console::kBadInput);
  if (!parsed->scheduler_name.empty()) config->profiles[0].scheduler_name = parsed->scheduler_name;
  const absl::StatusOr<kube::ClusterConfig> cluster =
      kube::LoadClusterConfig({.kubeconfig = parsed->kubeconfig, .context = parsed->context});
  if (!cluster.ok()) return console::Fail(cluster.status(), console::kBadInput);
  const absl::Status listed = QueueCommand(*parsed).Run(*config, *cluster);
  return listed.ok() ? 0 : console::Fail(listed, kCannotList);
}

}  // namespace muster
