#include "framework/placement/gang/bin_packing.h"

#include "base/text.h"
#include "tests/support/catch.h"
#include "tests/support/random_objects.h"
#include "tests/support/world.h"

namespace muster::test {

TEST_CASE("a gang whose roles must share nodes is placed on just enough of them") {
  const int nodes = GENERATE(99, 100, 110);
  World world;
  world.PutNodes(nodes, {{"nvidia.com/gpu", "8"}, {"cpu", "64"}});
  for (const auto& [gpus, cpus] :
       {std::pair("8", "30"), std::pair("4", "20"), std::pair("2", "30"), std::pair("2", "10")})
    world.PutMany(50, Cat("g-", gpus, "-", cpus),
                  MakePod("", {{"nvidia.com/gpu", gpus}, {"cpu", cpus}}).Gang("g", 200));
  world.Run();
  CHECK(world.Bound() == (nodes == 99 ? 0 : 200));
  CHECK_THAT(world.Pod("g-2-10-0").message, !HasSubstring("gave up"));
}

TEST_CASE("a packing overfills no bin, and holds nearly every set of items that was cut from the bins") {
  using bin_packing::Amounts, bin_packing::Bins, bin_packing::Filling, bin_packing::Kind,
      bin_packing::Packing;
  int whole = 0;
  for (unsigned seed = 1; seed <= 100; ++seed) {
    Dice dice(seed);
    std::vector<Kind> kinds;
    std::vector<Bins> bins;
    int64_t items = 0;
    for (int pattern = 0; pattern < 2; ++pattern) {
      const int count = 20 + dice.Below(200);
      Amounts free{8, 64};
      for (int item = 0; item < 3 && free[0] > 0 && free[1] > 3; ++item) {
        const Amounts size = item == 2 ? free
                                       : Amounts{1 + dice.Below(static_cast<int>(free[0])),
                                                 1 + dice.Below(static_cast<int>(free[1]))};
        kinds.push_back({size, count});
        free = {free[0] - size[0], free[1] - size[1]};
        items += count;
      }
      bins.push_back({{8, 64}, Amounts(6, 8), count});
    }
    const Packing packing = Pack(kinds, bins);
    for (const Filling& filling : packing.fillings) {
      Amounts free = bins[filling.bins].free;
      for (size_t kind = 0; kind < kinds.size(); ++kind) {
        for (const size_t resource : {0, 1})
          free[resource] -= filling.items[kind] * kinds[kind].size[resource];
        kinds[kind].count -= filling.count * filling.items[kind];
      }
      bins[filling.bins].count -= filling.count;
      REQUIRE(std::min({free[0], free[1], bins[filling.bins].count,
                        std::ranges::min(kinds, {}, &Kind::count).count}) >= 0);
    }
    whole += packing.items == items ? 1 : 0;
  }
  CHECK(whole >= 98);
}

}  // namespace muster::test
