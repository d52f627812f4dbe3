#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "framework/model/labels.h"
#include "framework/model/resources.h"
#include "framework/model/taints.h"

namespace muster {

struct NodeImage {
  bool operator==(const NodeImage&) const = default;

  Symbol name;
  int64_t bytes = 0;
};

// The time in which a node is out of service, in Unix seconds.
struct MaintenanceWindow {
  bool operator==(const MaintenanceWindow&) const = default;

  int64_t start = 0;
  int64_t end = 0;
};

// What scheduling reads of a Node. Heartbeats and conditions are left out, so they change nothing.
struct Node {
  bool operator==(const Node&) const = default;

  Symbol name;
  std::string uid;
  int64_t created_at = 0;  // Unix seconds.
  Labels labels;
  bool unschedulable = false;
  std::vector<Taint> taints;
  ResourceList allocatable;
  std::vector<NodeImage> images;  // One entry for each name of an image.
  std::vector<Symbol> declared_features;
  std::optional<MaintenanceWindow> maintenance;
  Symbol maintenance_defect;  // Says why the annotation of the window cannot be read.
};
using NodePtr = std::shared_ptr<const Node>;

}  // namespace muster
