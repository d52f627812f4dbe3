#pragma once

#include <string>
#include <vector>

#include "proto/scheduler.pb.h"

namespace muster {
struct SchedulerView;
}

namespace muster::explain {

// A gang or a lone pod of this scheduler, as `muster queue` lists it.
struct ListedJob {
  std::string key;
  v1::Gang gang;
  int64_t accelerators = 0;  // In thousandths of a device.
  int64_t created_at = 0;
};

// Returns the waiting jobs, by queue and position, and then those that run. Why and until when a job waits is
// read from its pods, so the view may lack all but one namespace.
std::vector<ListedJob> ListJobs(const SchedulerView& view);

}  // namespace muster::explain
