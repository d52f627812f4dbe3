#include "plugins/gang/stages/rejected_members.h"

#include <algorithm>
#include <array>

#include <absl/container/flat_hash_set.h>

#include "base/text.h"
#include "framework/model/from_wire.h"
#include "plugins/gang/owners/likeness.h"
#include "plugins/gang/pod_marks.h"
#include "proto/pod.pb.h"

namespace muster {
namespace {

// A node that turns away every pod can do so thousands of times for one gang.
constexpr size_t kMostRejections = 1000;

bool IsKubeletRejection(const std::string& reason) {
  constexpr std::array<std::string_view, 6> kReasons{
      "UnexpectedAdmissionError", "TopologyAffinityError", "SMTAlignmentError", "NodeAffinity", "NodePorts",
      "TaintToleration"};
  return reason.starts_with("OutOf") || std::ranges::count(kReasons, reason) > 0;
}

}  // namespace

RejectedMembers::RejectedMembers(PluginHost& host, const GangKeyOf& key_of, Duration hold_timeout)
    : host_(host), key_of_(key_of), hold_timeout_(hold_timeout) {
  host.Watch({.type = &kPods, .field_selector = "status.phase=Failed", .optional = true},
             [this](const WatchEvent& event) {
               if (event.type == WatchEvent::Type::kUpsert) OnFailed(event.object);
             });
}

void RejectedMembers::OnFailed(const Object& object) {
  const auto& wire = dynamic_cast<const k8s::Pod&>(*object);
  if (!IsKubeletRejection(wire.status().reason())) return;
  const auto pod = std::make_shared<const Pod>(PodFromWire(wire));
  const std::string key = pod->controller ? key_of_(*pod) : "";
  const absl::Duration age = host_.loop().WallNow() - absl::FromUnixSeconds(BoundAt(*pod));
  if (key.empty() || age > absl::FromChrono(hold_timeout_)) return;

  Rejections& rejections = by_gang_[key];
  if (std::ranges::count(rejections.pods, pod->uid, &Pod::uid) > 0) return;
  rejections.pods.push_front(pod);
  if (rejections.pods.size() > kMostRejections) rejections.pods.pop_back();
  rejections.forget = host_.loop().After(hold_timeout_, [this, key] { by_gang_.erase(key); });
  host_.RequeueUnit(key);
}

void RejectedMembers::Foresee(Forecast& forecast) const {
  const auto found = by_gang_.find(forecast.reading().unit.key);
  if (found == by_gang_.end()) return;
  absl::flat_hash_set<std::string> present;
  for (const Pod* pod : forecast.present()) present.insert(pod->uid);
  for (const PodPtr& pod : found->second.pods) {
    // The watch of live pods may not have lost it yet.
    if (!forecast.full() && !present.contains(pod->uid))
      forecast.Add(Cat("for-", pod->uid), LikenessOf(*pod));
  }
}

}  // namespace muster
