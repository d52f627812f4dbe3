#pragma once

#include <string>
#include <vector>

#include "tests/support/random_objects.h"

// A model of teams that share GPUs, which knows nothing of the scheduler's own accounts.
namespace muster::test::teams {

inline constexpr int kGpusPerNode = 8;
inline constexpr int kNone = -1;

struct Team {
  int parent = kNone;
  int guarantee = 0;
  int limit = kNone;
  int weight = 1;
  bool is_leaf = true;
};

struct Job {
  int gpus() const { return pods * gpus_per_pod; }

  int team = 0;
  int pods = 1;
  int gpus_per_pod = 1;
  int priority = 0;
  bool in_one_rack = false;
  std::vector<int> nodes;  // One for each pod while it runs.
};

struct Model {
  // Draws a cluster, and a tree of up to three levels.
  explicit Model(Dice& dice);
  Job DrawJob(Dice& dice) const;
  // Returns the queues as YAML. Team 3 is the queue q3.
  std::string Queues() const;

  bool IsWithin(int team, int ancestor) const;
  int UseOf(int team, const std::vector<Job>& jobs) const;
  // Whether the job would start if some jobs were evicted whose queues all keep their guarantees.
  bool CouldReclaim(const Job& job, std::vector<Job> running) const;

  int nodes = 0;
  int nodes_per_rack = 0;
  std::vector<Team> teams;

 private:
  void DrawTeams(Dice& dice, int parent, int guaranteed, int depth);
  bool Fits(const Job& job, const std::vector<Job>& running) const;
  bool FitsWithoutSome(const Job& job, std::vector<Job>& running, size_t first) const;
};

}  // namespace muster::test::teams
