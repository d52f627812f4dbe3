#include "plugins/gang/groups/coscheduling_dialect.h"

#include "framework/model/from_wire.h"
#include "plugins/gang/groups/wire_fields.h"
#include "plugins/gang/marks/unmet_needs.h"
#include "proto/kinds/custom_groups.pb.h"
#include "proto/kinds/kinds.h"

namespace muster::gang {
namespace {

GroupObject ReadCoschedulingGroup(const google::protobuf::Message& object) {
  const auto& wire = dynamic_cast<const k8s::CoschedulingPodGroup&>(object);
  GroupObject group = GroupWithMeta(wire.metadata());
  group.spec.min_count = ReadCount("spec.minMember", wire.spec().min_member(), 1, group.spec);
  ReadMinResources(wire.spec().min_resources(), group.spec);
  std::string need =
      UnmetKoordinatorNeed(LabelsFromWire(wire.metadata().annotations()), group.ns, group.name);
  if (!need.empty()) group.spec.Refuse(std::move(need));
  if (wire.spec().schedule_timeout_seconds() > 0) group.ignored.emplace_back("spec.scheduleTimeoutSeconds");
  return group;
}

}  // namespace

CoschedulingDialect::CoschedulingDialect(PluginHost& host, GroupUsers& users)
    : GroupDialect(host, users, {"Coscheduling PodGroup", {&kCoschedulingGroups}, ReadCoschedulingGroup}) {}

}  // namespace muster::gang
