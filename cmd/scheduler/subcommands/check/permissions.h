#pragma once

#include <optional>

#include "cmd/scheduler/subcommands/check/rbac.h"
#include "cmd/scheduler/subcommands/check/takeover.h"

// Whether Muster's ServiceAccount has the rights that Muster needs, on the kinds that the cluster serves.
// Without a `given` account, that of Muster's Deployment counts, or else the one that the manifests install.
namespace muster::check {

// Asks the cluster by SubjectAccessReviews, which store nothing.
void ReviewPermissions(const Takeover& takeover, const std::optional<Account>& given,
                       const kube::ClusterConfig& cluster, Duration timeout, Findings& findings);

// Goes by the roles and bindings in the files. A malformed one is an error.
absl::Status CheckPermissionsInFiles(const Takeover& takeover, const std::optional<Account>& given,
                                     Findings& findings);

}  // namespace muster::check
