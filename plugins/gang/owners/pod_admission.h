#pragma once

#include <map>
#include <string>

#include "framework/cluster/partial_mirror.h"
#include "plugins/gang/owners/owner_index.h"
#include "plugins/gang/owners/priority_classes.h"
#include "proto/kinds/admission.pb.h"

namespace muster::gang {

// Foresees what the API server will make of a pod template.
class PodAdmission {
 public:
  // Construct it along with the plugin, because it adds watches.
  explicit PodAdmission(OwnerIndex& index);

  // Returns a placeholder for a pod from the template, to which its controller adds `labels`.
  Pod Admit(const k8s::PodTemplate& pod_template, const Symbol& ns, const Labels& labels = {}) const;

 private:
  const PriorityClasses& priorities_;
  PartialMirror<k8s::RuntimeClass, k8s::RuntimeClass> runtimes_;
  PartialMirror<k8s::LimitRange, k8s::LimitRange> ranges_;
  // The names of each namespace's LimitRanges.
  std::map<std::string, std::set<std::string>> range_names_;
};

}  // namespace muster::gang
