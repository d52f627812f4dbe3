#include "plugins/gang/dialects/leader_worker_dialect.h"

#include "base/text.h"
#include "plugins/gang/dialects/member_checks.h"
#include "plugins/gang/dialects/well_known_keys.h"

namespace muster::gang {

std::string LeaderWorkerKey(const Pod& pod) {
  const std::string& group = ValueOf(pod.labels, Keys().lws_group_key);
  if (group.empty()) return "";
  // The group key outlives an update, during which the old workers must not count for the new leader.
  return Cat("leaderworkerset/", pod.ns.text(), "/", group, "/", ValueOf(pod.labels, Keys().lws_revision));
}

std::string LeaderWorkerName(const Pod& pod) {
  const std::string& set = ValueOf(pod.labels, Keys().lws_name);
  const std::string& index = ValueOf(pod.labels, Keys().lws_group_index);
  return set.empty() || index.empty() ? ValueOf(pod.labels, Keys().lws_group_key) : Cat(set, "-", index);
}

Verdict LeaderWorkerDialect::ReadPromise(const ParsedGang& /*parsed*/, std::span<const Pod* const> pods,
                                         Promise& promise) const {
  promise.title = Cat("gang ", pods.front()->ns.text(), "/", LeaderWorkerName(*pods.front()));
  promise.closed = true;
  return ReadAnnotatedSize(Keys().lws_size, pods, promise.size);
}

Verdict LeaderWorkerDialect::ReadTraits(ParsedGang& parsed) const {
  parsed.serving = true;
  return Verdict::Success();
}

}  // namespace muster::gang
