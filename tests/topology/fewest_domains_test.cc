#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <set>

#include "tests/topology/fabric.h"

namespace muster::test {
namespace {

constexpr std::array<const char*, 3> kThreeLevels = {"zone", "block", "rack"};
// How many zones, blocks and racks.
using DomainCounts = std::array<size_t, 3>;
// A rack is named by its path, as "201", and has room for so many pods.
using RackRooms = std::map<std::string, int>;

DomainCounts CountDomains(const Names& racks) {
  DomainCounts counts{};
  for (size_t level = 0; level < counts.size(); ++level) {
    std::set<std::string> domains;
    for (const std::string& rack : racks) domains.insert(rack.substr(0, level + 1));
    counts.at(level) = domains.size();
  }
  return counts;
}

// Over all sets of racks that hold the pods and lie in one domain of each of the first `required` levels.
std::optional<DomainCounts> FewestByExhaustion(const RackRooms& rooms, int pods, size_t required) {
  std::optional<DomainCounts> fewest;
  for (uint32_t chosen = 1; chosen < 1U << rooms.size(); ++chosen) {
    Names racks;
    int room = 0;
    uint32_t bit = 1;
    for (const auto& [rack, rack_room] : rooms) {
      if ((chosen & std::exchange(bit, bit * 2)) == 0) continue;
      racks.push_back(rack);
      room += rack_room;
    }
    if (room < pods) continue;
    const DomainCounts counts = CountDomains(racks);
    if (required == 0 || counts.at(required - 1) == 1) fewest = std::min(fewest.value_or(counts), counts);
  }
  return fewest;
}

RackRooms PutRandomRacks(World& world, std::mt19937& random) {
  RackRooms rooms;
  for (size_t node = 0, nodes = 4 + (random() % 12); node < nodes && rooms.size() < 9; ++node) {
    const std::string rack = {static_cast<char>('0' + (random() % 3)),
                              static_cast<char>('0' + (random() % 2)),
                              static_cast<char>('0' + (random() % 3))};
    const int gpus = static_cast<int>(random() % 9);
    rooms[rack] += gpus / 2;
    world.Put(
        MakeNode(Cat(rack, "-", node), {{kGpu, Cat(gpus)}})
            .Labels(
                {{"zone", rack.substr(0, 1)}, {"block", rack.substr(1, 1)}, {"rack", rack.substr(2, 1)}}));
  }
  return rooms;
}

}  // namespace

TEST_CASE("exhaustive search finds no placement in fewer domains, and a ring crosses each rack once") {
  int spread_out = 0;
  int refused = 0;
  for (uint32_t seed = 0; seed < 400; ++seed) {
    std::mt19937 random(seed);
    World world(TopologyProfile("levels: [zone, block, rack]"));
    const RackRooms rooms = PutRandomRacks(world, random);
    const int pods = 1 + static_cast<int>(random() % 12);
    const size_t level = random() % 3;
    const bool is_required = random() % 3 == 0;
    CAPTURE(seed, pods, level, is_required);
    world.PutMany(pods, "g",
                  MakePod("", {{kGpu, "2"}})
                      .Gang("g", pods)
                      .Annotations({{is_required ? kRequired : kPreferred, kThreeLevels.at(level)}}));
    world.Run();

    const std::optional<DomainCounts> fewest = FewestByExhaustion(rooms, pods, is_required ? level + 1 : 0);
    REQUIRE(world.Bound() == (fewest ? pods : 0));
    refused += fewest ? 0 : 1;
    if (!fewest) continue;
    Names racks;
    for (int rank = 0; rank < pods; ++rank) racks.push_back(world.Pod(Cat("g-", rank)).node.substr(0, 3));
    REQUIRE(CountDomains(racks) == *fewest);
    REQUIRE(std::ranges::is_sorted(racks));
    spread_out += (*fewest)[0] > 1 ? 1 : 0;
  }
  // The seeds reach the hard cases.
  CHECK(spread_out > 20);
  CHECK(refused > 20);
}

}  // namespace muster::test
