#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "framework/cluster/mirror.h"
#include "framework/plugin/host.h"
#include "plugins/queues/definitions/dialects.h"

namespace muster::queues {

// Watches Volcano's and KAI's Queues, and ElasticQuotas.
class QueueObjects {
 public:
  // Construct it along with the plugins. `on_change` is called when Specs or WhyHidden may have changed.
  QueueObjects(PluginHost& host, std::function<void()> on_change);

  // Returns the queues that the objects define, the oldest first.
  std::vector<QueueSpec> Specs() const;

  bool IsServed(QueueDialect dialect) const;
  // Says why objects of this dialect may exist and are not known; empty if all are.
  std::string WhyHidden(QueueDialect dialect) const;

  // Visits every object, in no particular order.
  void ForEach(const std::function<void(const ResourceType&, const QueueObject&)>& visit) const;

 private:
  struct Kind {
    const ResourceType* type;
    Mirror<QueueObject> objects;
    std::string unavailable;
  };

  void OnEvent(Kind& kind, const WatchEvent& event);
  const Kind& KindOf(QueueDialect dialect) const { return kinds_[static_cast<size_t>(dialect) - 1]; }

  std::function<void()> on_change_;
  std::deque<Kind> kinds_;  // In the order of QueueDialect.
};

}  // namespace muster::queues
