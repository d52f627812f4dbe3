#pragma once

#include <string>
#include <vector>

namespace muster::sim {

// The parts of the input that the scheduler does not get to place, for the output to name.
struct Omissions {
  struct Workload {
    std::string kind;
    std::string ns;
    std::string name;
  };
  struct PodOnNode {
    std::string ns;
    std::string name;
    std::string node;
  };
  struct ForeignPod {
    std::string ns;
    std::string name;
    std::string workload;
    std::string scheduler;
  };

  std::vector<Workload> suspended;
  // Pods of workloads, which name a scheduler that has no profile.
  std::vector<ForeignPod> foreign;
  // Pods whose node is not in the input.
  std::vector<PodOnNode> stranded;
  // Pods on removed nodes, which no controller makes again.
  std::vector<PodOnNode> lost;
};

}  // namespace muster::sim
