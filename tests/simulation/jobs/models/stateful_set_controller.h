#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tests/simulation/jobs/models/model.h"

namespace muster::test::jobs {

// Kubernetes' StatefulSet controller, for one set. A new image in the template starts a rolling update.
struct StatefulSetController {
  void Reconcile(Model& model);
  // Whether it has just its replicas, all Ready and up to date.
  bool Settled() const;
  std::vector<PodRecord*> Pods() const;

  Meta meta;
  Template pod;
  int replicas = 1;
  int first_ordinal = 0;
  bool ordered = false;
  // A webhook, which may change a new pod.
  std::function<void(PodRecord&)> admit;
  std::map<int, PodRecord*> by_ordinal;

 private:
  void Act(Model& model);
};

}  // namespace muster::test::jobs
