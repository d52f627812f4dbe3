#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/document.h"
#include "base/event_loop.h"

namespace muster::provisioning {

// NodeProvisioning's pluginConfig.
struct Args {
  bool uses_buffers() const { return class_name.starts_with("buffer.x-k8s.io/"); }

  // A ProvisioningRequest's class, or a CapacityBuffer's strategy; empty for no requests.
  std::string class_name;
  std::map<std::string, std::string> parameters;
  // The node labels that an autoscaler knows before a node exists, with values that no node need have yet.
  std::map<std::string, std::vector<std::string>> known_labels;
  // How long nodes may take once the autoscaler has ordered them.
  Duration timeout = std::chrono::minutes(15);
  bool protects_held_nodes = false;
};

Args ReadProvisioningArgs(const Field& field);

}  // namespace muster::provisioning
