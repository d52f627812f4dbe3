#pragma once

#include <cstddef>
#include <string>

#include "proto/kinds/admission.pb.h"
#include "proto/pod.pb.h"

// The steps by which an API server with the default admission plugins turns a template into a pod.
namespace muster {

using QuantityEntries = google::protobuf::RepeatedPtrField<k8s::QuantityEntry>;

// Makes each limit without a request the request, and opens the ports of a pod on the host's network.
void ApplySpecDefaults(k8s::PodSpec& spec);

// Appends the range's default requests for containers. Of entries with one key, the first counts.
void AppendDefaultRequests(const k8s::LimitRange& range, QuantityEntries& defaults);

// An API server stores no pod that is this large.
inline constexpr size_t kMaxDefaultsBytes = size_t{2} << 20U;
// Gives each container the requests that it lacks. False, changing nothing, past kMaxDefaultsBytes.
bool ApplyDefaultRequests(const QuantityEntries& defaults, k8s::PodSpec& spec);

void ApplyRuntimeClass(const k8s::RuntimeClass& runtime, k8s::PodSpec& spec);
void TolerateBriefOutages(k8s::PodSpec& spec);

// Kubernetes allows 63, but the labels of simulated pods hold made-up UIDs, which are longer.
inline constexpr size_t kMaxLabelValue = 1024;
// Applies matchLabelKeys and mismatchLabelKeys, so call it once the pod has all its labels. Returns the key
// of a label that was left out as longer than kMaxLabelValue; empty if none was.
std::string MergeLabelKeys(k8s::Pod& pod);

}  // namespace muster
