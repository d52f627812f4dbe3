#pragma once

#include <string>
#include <vector>

#include "plugins/gang/dialects/exclusive_job_dialect.h"
#include "plugins/gang/dialects/label_dialect.h"
#include "plugins/gang/dialects/leader_worker_dialect.h"
#include "plugins/gang/groups/group_dialects.h"
#include "plugins/gang/groups/kueue_dialects.h"
#include "plugins/gang/owners/owners.h"
#include "plugins/gang/topology_requests/pod_closeness.h"

namespace muster::gang {

// All the dialects, and how they add up where several describe one pod: the widest names the gang, and the
// stricter size holds.
class GangDialects {
 public:
  // The pods, fewer than all the gang's, that one key of a further dialect has a size for.
  struct Part {
    const Dialect* dialect = nullptr;
    std::string key;
    Promise promise;
  };

  // The arguments must outlive this object.
  GangDialects(const Owners& owners, GroupDialects& groups, PodCloseness& closeness);

  // Returns the key that the pod's first dialect gives it; empty for a lone pod. The pod must have its
  // owners' marks.
  std::string KeyOf(const Pod& pod) const;
  // Returns the dialects that the pod uses, the one that gives it `key` first.
  std::vector<Dialect*> Of(const Pod& pod, const std::string& key) const;

  // Reads what holds for the whole gang into `whole`, and the rest into `parts`.
  Verdict ReadPromises(const ParsedGang& parsed, const Dialect& first, Promise& whole,
                       std::vector<Part>& parts) const;
  // Adds a subgroup for each part. Call it once the gang has all its members and its minimum.
  Verdict AddParts(const ParsedGang& parsed, const std::vector<Part>& parts) const;

 private:
  // Whether some pod sets of the pod's Kueue Workload have this key, and others do not.
  bool SplitsWorkload(const Dialect& dialect, const std::string& key, const Pod& pod) const;

  const Owners& owners_;
  ExclusiveJobDialect exclusive_jobs_;
  LabelDialect labels_;
  KueueGroupDialect kueue_groups_;
  LeaderWorkerDialect leader_workers_;
  KueueWorkloadDialect kueue_workloads_;
  std::vector<Dialect*> all_;  // In order of precedence among those of equal strength.
};

}  // namespace muster::gang
