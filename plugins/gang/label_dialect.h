#pragma once

#include "plugins/gang/dialect.h"

namespace muster {

// Label muster.sched/gang with annotation muster.sched/min-count, or the annotation alone on the pods of one
// controller.
class LabelDialect final : public Dialect {
 public:
  std::string KeyOf(const Pod& pod) const override;
  Verdict ReadSize(Reading& reading) const override;

 private:
  Verdict ReadMinCount(const Pod& pod, int64_t& min_count) const;

  Symbol gang_label_{"muster.sched/gang"};
  Symbol min_count_annotation_{"muster.sched/min-count"};
};

}  // namespace muster
