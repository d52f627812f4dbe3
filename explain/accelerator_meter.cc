#include "explain/accelerator_meter.h"

#include "explain/idle_accelerators.h"
#include "explain/places.h"
#include "framework/loop/scheduler.h"
#include "framework/loop/scheduler_view.h"
#include "framework/plugin/profile.h"

namespace muster::explain {
namespace {

constexpr Duration kInterval = std::chrono::seconds(1);
// A node takes a few microseconds, so the meter stays well under 1% of the loop's time.
constexpr Duration kPausePerNode = std::chrono::milliseconds(1);

const metrics::Gauges kAll("muster_accelerators", "Accelerators on the cluster's nodes.", {"resource"});
const metrics::Gauges kDown("muster_accelerators_down", "Accelerators on nodes that are down.", {"resource"});
const metrics::Gauges kAllocated("muster_accelerators_allocated",
                                 "Accelerators that pods have, on nodes that are up.", {"resource"});
const metrics::Gauges kIdle("muster_accelerators_idle", "Accelerators that no pod has, on nodes that are up.",
                            {"resource"});
const metrics::Gauges kReserved("muster_accelerators_reserved",
                                "Idle accelerators that are held for pods that wait.", {"resource"});
const metrics::Gauges kStranded("muster_accelerators_stranded",
                                "Idle accelerators that the cluster's usual pods could not use.",
                                {"resource"});

}  // namespace

AcceleratorMeter::AcceleratorMeter(EventLoop& loop, Scheduler& scheduler)
    : loop_(loop), scheduler_(scheduler), next_(loop.After(kInterval, [this] { Measure(); })) {}

void AcceleratorMeter::Measure() {
  const std::optional<SchedulerView> view = scheduler_.View();
  const int64_t nodes = view ? static_cast<int64_t>(view->cluster.nodes().count()) : 0;
  next_ = loop_.After(kInterval + (kPausePerNode * nodes), [this] { Measure(); });
  struct Sums {
    int64_t all = 0;
    int64_t down = 0;
    IdleAccelerators unused;
  };
  absl::flat_hash_map<Symbol, Sums> by_resource;
  if (view && view->leading) {
    const Accelerators& accelerators = *view->profiles[0]->accelerators;
    NodeSet(view->cluster.nodes()).ForEach([&](NodeId node) {
      const int64_t all = accelerators.On(node);
      if (all == 0) return;
      Sums& sums = by_resource[accelerators.ResourceOn(node)];
      sums.all += all;
      if (OutageOf(view->cluster.node(node)).empty()) {
        sums.unused += IdleOn(view->cluster, accelerators, node);
      } else {
        sums.down += all;
      }
    });
  }
  // The parts keep their places, so that a scrape never sees a gauge at zero or twice its value.
  for (const auto& [resource, parts] : parts_) by_resource.try_emplace(resource);
  for (const auto& [resource, sums] : by_resource) {
    std::vector<metrics::GaugePart>& parts = parts_[resource];
    size_t index = 0;
    for (const auto& [family, milli] :
         {std::pair(&kAll, sums.all), std::pair(&kDown, sums.down),
          std::pair(&kAllocated, sums.all - sums.down - sums.unused.idle),
          std::pair(&kIdle, sums.unused.idle), std::pair(&kReserved, sums.unused.reserved),
          std::pair(&kStranded, sums.unused.stranded)}) {
      if (index == parts.size())
        parts.emplace_back(family->With({resource.empty() ? "claims" : resource.text()}));
      parts[index++].Set(static_cast<double>(milli) / kMilliPerDevice);
    }
  }
}

}  // namespace muster::explain
