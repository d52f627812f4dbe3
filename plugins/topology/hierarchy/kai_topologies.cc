#include "plugins/topology/hierarchy/kai_topologies.h"

#include "base/text.h"
#include "proto/kinds/kinds.h"
#include "proto/kinds/topology.pb.h"
#include "proto/unavailable.h"

namespace muster::topology {
namespace {

KaiTopologies::Topology KaiTopologyFromWire(const k8s::KaiTopology& wire) {
  KaiTopologies::Topology topology{wire.metadata().uid()};
  for (const k8s::KaiTopology::Level& level : wire.spec().levels()) {
    AddLevel(topology.levels, level.node_label());
    if (!level.alias().empty()) topology.labels.emplace(level.alias(), Symbol(level.node_label()));
  }
  return topology;
}

}  // namespace

KaiTopologies::KaiTopologies(PluginHost& host, std::function<void()> on_change)
    : topologies_(KaiTopologyFromWire, [on_change](const auto& before, const auto& after) {
        if (!before || !after || *before != *after) on_change();
      }) {
  host.Watch({.type = &kKaiTopologies, .optional = true},
             [this, notify = std::move(on_change)](const WatchEvent& event) {
               const bool was_failing = failing();
               topologies_.Apply(event);
               if (failing() != was_failing) notify();
             });
}

Mirror<KaiTopologies::Topology>::Ptr KaiTopologies::Of(const Closeness& request) const {
  return request.topology.empty() ? nullptr : topologies_.Find(request.topology.text());
}

Symbol KaiTopologies::LabelOf(const Closeness& request) const {
  const auto topology = Of(request);
  if (!topology) return request.key;
  const auto found = topology->labels.find(request.key.text());
  return found == topology->labels.end() ? request.key : found->second;
}

std::string KaiTopologies::WhyMissing(const Closeness& request) const {
  if (request.topology.empty() || Of(request)) return "";
  const std::string& why = topologies_.unavailable();
  return Cat("KAI Topology ", Quoted(request.topology.text()),
             why.empty() ? " does not exist" : Cat(" cannot be read: ", why));
}

bool KaiTopologies::failing() const { return unavailable::IsFailing(topologies_.unavailable()); }

}  // namespace muster::topology
