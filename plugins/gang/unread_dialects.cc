#include "plugins/gang/unread_dialects.h"

#include "base/text.h"

namespace muster {

UnreadDialects::Link UnreadDialects::LinkOf(const Pod& pod) const {
  for (const Link& link : {Link{"spec.workloadRef", &pod.spec.workload_ref.name},
                           Link{"label scheduling.x-k8s.io/pod-group", pod.labels.Find(coscheduling_)},
                           Link{"annotation scheduling.k8s.io/group-name", pod.annotations.Find(volcano_)},
                           Link{"annotation pod-group-name", pod.annotations.Find(kai_)}}) {
    if (link.group != nullptr && !link.group->empty()) return link;
  }
  return {};
}

std::string UnreadDialects::KeyOf(const Pod& pod) const {
  const Link link = LinkOf(pod);
  return link.group == nullptr ? "" : Cat("unread/", pod.ns.text(), "/", link.group->text());
}

Verdict UnreadDialects::ReadSize(Reading& reading) const {
  const Pod& sample = reading.sample;
  Gang& gang = reading.gang;
  const Link link = LinkOf(sample);
  gang.title = Cat("gang ", sample.ns.text(), "/", Truncated(link.group->text(), 253));
  return Verdict::Invalid(Cat("Muster does not check gangs declared by ", link.where,
                              " yet; add label muster.sched/gang and annotation muster.sched/min-count"));
}

}  // namespace muster
