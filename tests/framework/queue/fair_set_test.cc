#include "framework/queue/fair_set.h"

#include <deque>

#include "tests/support/catch.h"
#include "tests/support/random_objects.h"

namespace muster::test {
namespace {

struct HigherPriorityFirst final : QueueSortPlugin {
  bool Less(const Unit& a, const Unit& b) const override { return a.priority > b.priority; }
};

struct UnitItself {
  const Unit& operator()(const Unit* unit) const { return *unit; }
};

}  // namespace

TEST_CASE("a fair set's first item is the first in queue order, however the turns change") {
  Dice dice(1);
  const HigherPriorityFirst sort;
  const QueueOrder order(sort);
  std::vector<std::shared_ptr<FairTurn>> turns(12);
  for (auto& turn : turns) turn = std::make_shared<FairTurn>();
  std::deque<Unit> units(60);
  for (uint64_t arrival = 0; Unit & unit : units) {
    unit.arrival = ++arrival;
    unit.priority = dice.Below(3);
    unit.queue = Symbol("q");
    unit.entry = std::make_shared<QueueEntry>(QueueEntry{turns[dice.Below(12)]});
  }
  uint64_t version = 0;
  FairSet<Unit, UnitItself> set(order, version, GENERATE(1, 4));
  std::set<Unit*> plain;
  for (int step = 0; step < 5000; ++step) {
    Unit* unit = !plain.empty() && dice.Percent(30) ? set.First() : &units[dice.Below(60)];
    if (dice.Percent(10)) {
      *turns[dice.Below(12)] = {static_cast<uint32_t>(dice.Below(4)), static_cast<uint32_t>(dice.Below(3))};
      ++version;
    } else if (plain.erase(unit) > 0) {
      set.Erase(unit);
    } else {
      plain.insert(unit);
      set.Insert(unit);
    }
    REQUIRE(set.size() == plain.size());
    if (!plain.empty())
      REQUIRE(set.First() == std::ranges::min(plain, [&](Unit* a, Unit* b) { return order(*a, *b); }));
  }
}

}  // namespace muster::test
