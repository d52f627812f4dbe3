#include "tests/simulation/queues/teams.h"

#include <algorithm>

#include "base/text.h"

namespace muster::test::teams {

Model::Model(Dice& dice) : nodes(dice.OneOf({4, 6})), nodes_per_rack(nodes / 2) {
  DrawTeams(dice, kNone, nodes * kGpusPerNode, 1);
}

void Model::DrawTeams(Dice& dice, int parent, int guaranteed, int depth) {
  for (int left = 2 + dice.Below(2); left > 0; --left) {
    const int part = std::min(guaranteed, 4 * dice.Below((guaranteed / 2 / left) + 1));
    guaranteed -= part;
    const int id = static_cast<int>(teams.size());
    const bool is_leaf = depth == 3 || dice.Percent(65);
    // Some parents state no guarantee, and only pass on those of their children.
    teams.push_back({parent, is_leaf || dice.Percent(70) ? part : 0,
                     dice.Percent(30) ? part + (4 * dice.Below(5)) : kNone, 1 + dice.Below(3), is_leaf});
    if (!is_leaf) DrawTeams(dice, id, part, depth + 1);
  }
}

Job Model::DrawJob(Dice& dice) const {
  int team = kNone;
  while (team == kNone || !teams[team].is_leaf) team = dice.Below(static_cast<int>(teams.size()));
  return {team, dice.OneOf({1, 1, 1, 2, 2, 3}), dice.OneOf({2, 4, 4, 8, 8}), dice.OneOf({0, 0, 0, 10}),
          dice.Percent(40)};
}

std::string Model::Queues() const {
  std::string text = "[";
  for (size_t id = 0; id < teams.size(); ++id) {
    const Team& team = teams[id];
    text += Cat("{name: q", id, team.parent == kNone ? "" : Cat(", parent: q", team.parent),
                ", weight: ", team.weight,
                team.guarantee == 0 ? "" : Cat(", guarantee: {nvidia.com/gpu: ", team.guarantee, "}"),
                team.limit == kNone ? "" : Cat(", limit: {nvidia.com/gpu: ", team.limit, "}"), "}, ");
  }
  return text + "]";
}

bool Model::IsWithin(int team, int ancestor) const {
  while (team != kNone && team != ancestor) team = teams[team].parent;
  return team == ancestor;
}

int Model::UseOf(int team, const std::vector<Job>& jobs) const {
  int use = 0;
  for (const Job& job : jobs)
    use += IsWithin(job.team, team) ? static_cast<int>(job.nodes.size()) * job.gpus_per_pod : 0;
  return use;
}

bool Model::Fits(const Job& job, const std::vector<Job>& running) const {
  for (int team = job.team; team != kNone; team = teams[team].parent) {
    if (teams[team].limit != kNone && UseOf(team, running) + job.gpus() > teams[team].limit) return false;
  }
  std::vector<int> free(nodes, kGpusPerNode);
  for (const Job& other : running) {
    for (const int node : other.nodes) free[node] -= other.gpus_per_pod;
  }
  std::vector<int> room(nodes);
  for (int node = 0; node < nodes; ++node)
    room[job.in_one_rack ? node / nodes_per_rack : 0] += free[node] / job.gpus_per_pod;
  return std::ranges::max(room) >= job.pods;
}

bool Model::FitsWithoutSome(const Job& job, std::vector<Job>& running, size_t first) const {
  if (Fits(job, running)) return true;
  for (size_t i = first; i < running.size(); ++i) {
    if (running[i].team == job.team || running[i].nodes.empty()) continue;
    std::vector<int> taken = std::exchange(running[i].nodes, {});
    bool keeps_guarantees = true;
    for (int team = running[i].team; !IsWithin(job.team, team); team = teams[team].parent)
      keeps_guarantees = keeps_guarantees && UseOf(team, running) >= teams[team].guarantee;
    const bool fits = keeps_guarantees && FitsWithoutSome(job, running, i + 1);
    running[i].nodes = std::move(taken);
    if (fits) return true;
  }
  return false;
}

bool Model::CouldReclaim(const Job& job, std::vector<Job> running) const {
  return FitsWithoutSome(job, running, 0);
}

}  // namespace muster::test::teams
