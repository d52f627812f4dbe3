#pragma once

#include "plugins/gang/dialect.h"

namespace muster {

// The gang dialects that Muster recognises and does not read. Their pods wait: placing them one by one would
// start half a job.
class UnreadDialects final : public Dialect {
 public:
  std::string KeyOf(const Pod& pod) const override;
  Verdict ReadSize(Reading& reading) const override;

 private:
  struct Link {
    std::string_view where;
    const Symbol* group = nullptr;
  };

  Link LinkOf(const Pod& pod) const;

  Symbol coscheduling_{"scheduling.x-k8s.io/pod-group"};
  Symbol volcano_{"scheduling.k8s.io/group-name"};
  Symbol kai_{"pod-group-name"};
};

}  // namespace muster
