#pragma once

#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "proto/scheduler.pb.h"
#include "sim/input/manifests.h"

// What a user wants explained.
namespace muster {

// Reads POD, KIND/NAME or KIND NAME, with kubectl's names for the kind. The namespace is left empty.
absl::StatusOr<v1::ExplainRequest> SubjectIn(const std::vector<std::string>& words);

// Returns a request for each job, pod and pod group among the manifests. `ns` is for those that name none.
absl::StatusOr<std::vector<v1::ExplainRequest>> SubjectsIn(const std::vector<sim::Manifest>& manifests,
                                                           const std::string& ns);

}  // namespace muster
