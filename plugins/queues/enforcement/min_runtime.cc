#include "plugins/queues/enforcement/min_runtime.h"

#include <algorithm>

namespace muster::queues {
namespace {

absl::Time StartOf(const Pod& pod, const Unit* gang, absl::Time now) {
  // A gang is as old as its oldest member, or replacing one would shield it anew.
  if (const std::optional<int64_t> started =
          gang != nullptr && gang->started_at ? gang->started_at : pod.started_at)
    return absl::FromUnixSeconds(*started);
  if (!pod.bound()) return now;
  static const Symbol kBoundAt("muster.sched/bound-at");
  const Symbol* text = pod.annotations.Find(kBoundAt);
  absl::Time bound;
  if (text != nullptr && absl::ParseTime(absl::RFC3339_full, text->text(), &bound, nullptr) && bound <= now)
    return bound;
  return absl::FromUnixSeconds(pod.created_at);
}

}  // namespace

Duration MinRuntime::RuntimeOf(const Account& queue, const Symbol& preemptors_queue) const {
  const bool is_reclaim = queue.key != preemptors_queue;
  const Account* from = &queue;
  // As in KAI, a team's own setting does not bind those outside its department.
  const Account* preemptor =
      is_reclaim && queue.spec->dialect == QueueDialect::kKai ? tree_.Find(preemptors_queue) : nullptr;
  while (preemptor != nullptr && !preemptor->IsWithin(*from->parent)) from = from->parent;
  for (; from->spec; from = from->parent) {
    if (const auto& runtime = is_reclaim ? from->spec->reclaim_min_runtime : from->spec->preempt_min_runtime)
      return *runtime;
  }
  return tree_.args().min_runtime;
}

bool MinRuntime::Shields(const Pod& pod, const Unit* gang, const Account& queue,
                         const Symbol& preemptors_queue) {
  const Duration runtime = RuntimeOf(queue, preemptors_queue);
  if (runtime <= Duration::zero()) return false;
  const absl::Time now = loop_.WallNow();
  const absl::Time ripe_at = StartOf(pod, gang, now) + absl::FromChrono(runtime);
  if (ripe_at <= now) return false;
  if (!next_ripe_.pending() || ripe_at < next_ripe_at_) {
    next_ripe_at_ = ripe_at;
    next_ripe_ = loop_.After(absl::ToChronoNanoseconds(std::min(ripe_at - now, absl::Hours(24))),
                             [this] { on_ripe_(); });
  }
  return true;
}

}  // namespace muster::queues
