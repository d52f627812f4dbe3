#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/document.h"
#include "proto/pod.pb.h"
#include "sim/object_store.h"

namespace muster::sim {

// Fills in what an API server with the default admission plugins would, as far as scheduling reads it. Errors
// are recorded on the fields.
class Admission {
 public:
  // What a controller changes in a template before the API server sees the pod.
  using Edit = std::function<void(k8s::Pod&)>;

  // `store` has the priority classes, runtime classes and limit ranges.
  explicit Admission(const ObjectStore& store);

  // `source` is a pod or a pod template, and `ns` is the default namespace. A pod with a UID comes from a
  // cluster, and already has the defaults of its LimitRanges and RuntimeClass.
  k8s::Pod Apply(const Field& source, const std::string& ns, const Edit& edit = nullptr);
  // Returns a pod made from the template, with admission's defaults and no name. With an `edit`, the template
  // may be absent.
  k8s::Pod Model(const Field& pod_template, const std::string& ns, const Edit& edit);
  // Applies matchLabelKeys and mismatchLabelKeys. Call it once the pod has all its labels.
  static void MergeLabelKeys(const Field& source, k8s::Pod& pod);

  struct Priority {
    int32_t value = 0;
    std::string preemption_policy;
  };
  // Returns the priority of the class, or for an empty name that of the default class.
  Priority PriorityOf(const std::string& name, const Field& source) const;

  // The RuntimeClasses that pods name and the store lacks.
  const std::set<std::string>& unknown_runtime_classes() const { return unknown_runtime_classes_; }

 private:
  void ApplyLimitRanges(const Field& source, k8s::Pod& pod) const;
  void AddRuntimeClass(k8s::PodSpec& spec);

  const ObjectStore& store_;
  std::optional<Priority> default_priority_;
  // The default container requests from each namespace's LimitRanges.
  std::map<std::string, google::protobuf::RepeatedPtrField<k8s::QuantityEntry>> default_requests_;
  std::set<std::string> unknown_runtime_classes_;
};

}  // namespace muster::sim
