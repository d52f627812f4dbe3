#pragma once

#include <set>
#include <string>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "cmd/scheduler/subcommands/check/takeover.h"

namespace muster::check {

// What was submitted to the sandbox.
struct Submission {
  // Whether the document is a checked workload, or the group or an owner of a checked pod.
  bool Concerns(const Document& document) const;

  // The title of each submitted pod's outermost owner, or else its own, by the pod's key.
  absl::flat_hash_map<std::string, std::string> owner_of_pod;
  // The titles of all their owners and group objects.
  absl::flat_hash_set<std::string> related;
  std::set<std::string> namespaces;
  std::set<std::string> scheduler_names;  // The checked names that anything uses.
  std::set<std::string> other_scheduler_names;
  int64_t pods = 0;  // Those that exist, or that the files' workloads would have.
  int64_t workloads = 0;
};

// The scheduler judges only pods without a node, but a running job will need it again. So this submits every
// checked pod anew, and one pod for each template or group object that has none.
Submission SubmitAnew(const Takeover& takeover, Findings& findings);

}  // namespace muster::check
