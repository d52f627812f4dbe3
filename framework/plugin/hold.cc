#include "framework/plugin/hold.h"

#include <algorithm>

#include "base/text.h"
#include "framework/plugin/queue_order.h"

namespace muster {

bool Hold::CountsAgainst(const Unit& unit) const {
  if (purpose == Purpose::kAssumed) return true;
  if (purpose == Purpose::kAdmission)
    return owner != unit.key && std::ranges::count(unit.admissions, owner) == 0;
  return (priority >= unit.priority || !PriorityApplies(unit, queue)) && owner != unit.key &&
         !(yields_to && yields_to(unit));
}

HoldUpdate PlaceholderHolds(const Unit& unit, Hold::Purpose purpose, std::span<const Assignment> plan) {
  HoldUpdate update{unit.key, purpose};
  absl::flat_hash_map<Symbol, int> on_node;
  for (const Assignment& assignment : plan) {
    const Symbol& node = assignment.node_name;
    auto placeholder = std::make_shared<Pod>(*assignment.pod);
    // The UID names the place, because look-alike members may swap places from one plan to the next.
    placeholder->uid =
        Cat("hold-", static_cast<int>(purpose), "/", unit.key, "/", node.text(), "/", on_node[node]++);
    placeholder->expected = true;
    if (unit.entry) placeholder->queue = unit.queue;
    update.holds.push_back({.pod = std::move(placeholder),
                            .node = node,
                            .priority = unit.priority,
                            .queue = unit.queue,
                            .title = unit.gang ? unit.gang->title : Cat("pod ", unit.ready[0]->Key()),
                            .pod_exists = !assignment.pod->expected});
  }
  return update;
}

}  // namespace muster
