// What users' questions cost the scheduling loop of a full cluster, and whether they slow the work after
// them.
#include "base/check.h"
#include "bench/backlog/full_cluster.h"
#include "bench/engine/measures.h"
#include "explain/answer.h"
#include "framework/loop/scheduler_view.h"

namespace muster::test {
namespace {

enum class Asking : uint8_t { kExplain, kQueue, kPage };

double SecondsOfQuestion(World& world, Asking asking, int number) {
  v1::Question question;
  if (asking == Asking::kExplain) {
    question.mutable_explain()->set_namespace_("default");
    question.mutable_explain()->set_gang(Cat("g", 5000 + (number * 97 % 5000)));
  } else {
    question.mutable_overview()->set_jobs_only(asking == Asking::kQueue);
  }
  return CpuSecondsOf([&] {
    const v1::Answer answer = explain::AnswerTo(question, *world.scheduler().View(),
                                                {.steps = explain::Caller::kStepsOnLiveScheduler});
    Check(answer.code() == 0, "the question has an answer");
  });
}

FullCluster& AskedCluster(bool is_asked) {
  static std::array<std::optional<FullCluster>, 2> clusters;
  std::optional<FullCluster>& cluster = clusters.at(is_asked ? 1 : 0);
  if (!cluster) cluster.emplace(kFullNodes, Backlog::kMixed).world.Run(10s);
  return *cluster;
}

void Question(benchmark::State& state, Asking asking) {
  double longest = 0;
  int number = 0;
  for ([[maybe_unused]] auto iteration : state) {
    const double seconds = SecondsOfQuestion(AskedCluster(true).world, asking, ++number);
    state.SetIterationTime(seconds);
    longest = std::max(longest, seconds);
  }
  ShowAgainstTarget(state, "longest_s", longest, 2);
}

// One cluster gets a question in every second of its time, which is not counted, and the other none.
void FreedNodeAmongQuestions(benchmark::State& state) {
  int freed = 0;
  const auto free_a_node = [](FullCluster& cluster) {
    cluster.FreeANode();
    return CpuSecondsOf([&] { cluster.world.Run(50ms); });
  };
  RaceInTurns(
      state, "times_unasked", 1.1,
      [&] {
        if (++freed % 20 == 0)
          SecondsOfQuestion(AskedCluster(true).world, static_cast<Asking>(freed / 20 % 3), freed);
        return free_a_node(AskedCluster(true));
      },
      [&] { return free_a_node(AskedCluster(false)); });
}

BENCHMARK_CAPTURE(Question, explain, Asking::kExplain)
    ->UseManualTime()
    ->Iterations(20)
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(Question, queue, Asking::kQueue)
    ->UseManualTime()
    ->Iterations(5)
    ->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(Question, page, Asking::kPage)
    ->UseManualTime()
    ->Iterations(5)
    ->Unit(benchmark::kMillisecond);
BENCHMARK(FreedNodeAmongQuestions)->UseManualTime()->Iterations(300)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace muster::test
