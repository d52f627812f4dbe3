#pragma once

#include <string>
#include <string_view>

#include "proto/api_server.h"

// The objects that a race creates. They are written as JSON, since most of a real object is fields that our
// schema leaves out.
namespace muster::race {

inline constexpr std::string_view kSchedulerName = "racer";
// The pods that are measured are alone in their namespace.
inline constexpr std::string_view kMeasuredNamespace = "default";
inline constexpr std::string_view kOtherNamespace = "others";
inline constexpr std::string_view kZoneLabel = "topology.kubernetes.io/zone";
inline constexpr std::string_view kRackLabel = "example.com/rack";
inline constexpr std::string_view kBlockLabel = "example.com/block";
inline constexpr std::string_view kUrgentClass = "urgent";
inline constexpr int kDevicesPerNode = 8;

// A small object has what a scheduler reads and no more. A realistic one is as a Deployment or a kubelet
// writes it.
enum class Detail : uint8_t { kSmall, kRealistic };

// The lists are JSON members, each followed by a comma.
struct PodDraft {
  std::string app = "race";
  std::string cpu = "100m";
  std::string memory = "500Mi";
  std::string labels;
  std::string annotations;
  std::string spec;
};

std::string NodeName(int index);
std::string PodName(int index);

// With 32 CPUs, in one of 3 zones, and in a rack of 10 within a block of 100.
ApiRequest CreateNode(int index, Detail detail);
ApiRequest DeleteNode(int index);
// What a kubelet sends when nothing has changed.
ApiRequest ReportHeartbeat(int node, int second);

ApiRequest CreatePod(std::string_view ns, const std::string& name, const PodDraft& draft, Detail detail);
ApiRequest DeletePod(std::string_view ns, const std::string& name);
ApiRequest BindPod(const std::string& name, const std::string& node);

ApiRequest CreateOtherNamespace();
ApiRequest CreateUrgentClass();

ApiRequest CreateDeviceClass();
ApiRequest CreateSlice(int node);
// For one device, under the name of the pod.
ApiRequest CreateClaim(int pod);

}  // namespace muster::race
