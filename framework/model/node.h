#pragma once

#include <memory>
#include <string>
#include <vector>

#include "framework/model/labels.h"
#include "framework/model/resources.h"
#include "framework/model/taints.h"

namespace muster {

// What scheduling reads of a Node. Heartbeats and conditions are left out, so they change nothing.
struct Node {
  bool operator==(const Node&) const = default;

  Symbol name;
  std::string uid;
  Labels labels;
  bool unschedulable = false;
  std::vector<Taint> taints;
  ResourceList allocatable;
};
using NodePtr = std::shared_ptr<const Node>;

}  // namespace muster
