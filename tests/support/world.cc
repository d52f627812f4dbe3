#include "tests/support/world.h"

#include <algorithm>

#include <absl/strings/str_replace.h>

#include "base/check.h"
#include "base/log.h"
#include "base/text.h"
#include "cmd/scheduler/registry.h"
#include "framework/config/loader.h"
#include "proto/codec/json.h"
#include "proto/event.pb.h"
#include "proto/pod.pb.h"

namespace muster::test {
namespace {

SchedulerConfig ValidProfile(const std::string& profile_yaml, const std::vector<PluginInfo>& extra) {
  absl::StatusOr<SchedulerConfig> config = ProfileWith(profile_yaml, extra);
  Check(config.ok(), config.status().ToString());
  return *std::move(config);
}

}  // namespace

absl::StatusOr<SchedulerConfig> ProfileWith(const std::string& profile_yaml,
                                            const std::vector<PluginInfo>& extra) {
  PluginCatalog catalog = BuiltinPlugins();
  for (const PluginInfo& plugin : extra) catalog.emplace_back(plugin).on_by_default = true;
  const absl::StatusOr<Field> root =
      Field::Parse(Cat("apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n",
                       "profiles:\n- schedulerName: muster\n  ",
                       absl::StrReplaceAll(profile_yaml, {{"\n", "\n  "}}), "\n"),
                   "test.yaml");
  if (!root.ok()) return root.status();
  return ReadConfig(*root, catalog);
}

World::World(const std::string& profile_yaml, const std::vector<PluginInfo>& extra)
    : World(ValidProfile(profile_yaml, extra)) {}

World::World(SchedulerConfig config) : config_(std::move(config)) {
  log::Configure(log::Format::kText, -1);
  server_.SetFaults([this](const ApiRequest& request) {
    if (request.verb != Verb::kGet)
      ++requests_[request.lane == Lane::kEvent && request.type == &kPods ? "note" : request.subresource];
    return inject_ ? inject_(request) : sim::Fault();
  });
  Restart();
}

World::~World() { loop_.DropTasks(); }

void World::Restart(const Scheduler::Options& options) {
  loop_.DropTasks();
  scheduler_.reset();
  client_ = server_.Connect();
  scheduler_ = std::make_unique<Scheduler>(config_, options, loop_, *client_);
  scheduler_->StartWatching();
  scheduler_->StartScheduling();
}

void World::Put(const Builder& object) { server_.store().Put(object.type(), object.object()); }

Builder CreatedNow(Builder object, World& world) {
  const std::string now = absl::FormatTime("%FT%TZ", world.loop().WallNow(), absl::UTCTimeZone());
  return object.Json(Cat(R"({"metadata":{"creationTimestamp":")", now, R"("}})"));
}

void World::PutMany(int count, const std::string& prefix, const Builder& object) {
  Builder copy = object;
  for (int i = 0; i < count; ++i) Put(copy.Named(Cat(prefix, "-", i)));
}

void World::PutNodes(int count, sim::Pairs allocatable) {
  for (int i = 0; i < count; ++i) Put(MakeNode(Cat("n-", i), allocatable));
}

void World::PatchPod(const std::string& name, const std::string& json) {
  const ApiReply reply = server_.store().Execute(
      {.verb = Verb::kStrategicPatch, .type = &kPods, .ns = "default", .name = name, .patch = json});
  Check(reply.ok(), reply.message);
}

Seen World::Pod(const std::string& name, const std::string& ns) const {
  const auto pod = server_.store().Get<k8s::Pod>(kPods, ns, name);
  Check(pod != nullptr, Cat("pod ", name, " exists"));
  Seen seen{.node = pod->spec().node_name(), .nominated = pod->status().nominated_node_name()};
  for (const auto& entry : pod->metadata().annotations()) seen.annotations[entry.key()] = entry.value();
  for (const auto& condition : pod->status().conditions()) {
    if (condition.type() != "PodScheduled") continue;
    seen.reason = condition.reason();
    seen.message = condition.message();
  }
  return seen;
}

int World::Bound(const std::string& prefix) const {
  return static_cast<int>(std::ranges::count_if(server_.store().List(kPods), [&](const Object& object) {
    const auto& pod = dynamic_cast<const k8s::Pod&>(*object);
    return pod.metadata().name().starts_with(prefix) && !pod.spec().node_name().empty();
  }));
}

std::vector<std::string> World::Events(const std::string& pod) const {
  std::vector<std::string> lines;
  for (const Object& object : server_.store().List(kEvents)) {
    const auto& event = dynamic_cast<const k8s::Event&>(*object);
    if (event.regarding().name() == pod) lines.push_back(Cat(event.reason(), ": ", event.note()));
  }
  return lines;
}

int World::Requests(const std::string& subresource) const {
  const auto found = requests_.find(subresource);
  return found == requests_.end() ? 0 : found->second;
}

}  // namespace muster::test
