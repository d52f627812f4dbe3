#include "plugins/gang/owners/kueue_links.h"

#include "base/text.h"
#include "plugins/gang/dialects/well_known_keys.h"

namespace muster::gang {
namespace {

std::string NameLink(const Symbol& ns, std::string_view name) { return Cat("name/", ns.text(), "/", name); }
std::string OwnerLink(const Symbol& ns, std::string_view uid) { return Cat("owner/", ns.text(), "/", uid); }

}  // namespace

bool HasKueueMarks(const Pod& pod) {
  return pod.labels.Find(Keys().kueue_managed) != nullptr ||
         pod.labels.Find(Keys().kueue_pod_set) != nullptr ||
         pod.annotations.Find(Keys().kueue_workload) != nullptr;
}

std::vector<std::string> KueueLinksOf(const Pod& pod) {
  for (const std::string* name : {&ValueOf(pod.annotations, Keys().kueue_slice),
                                  &ValueOf(pod.annotations, Keys().kueue_workload), &KueueGroupOf(pod)}) {
    if (!name->empty()) return {NameLink(pod.ns, *name)};
  }
  std::vector<std::string> links{OwnerLink(pod.ns, pod.uid)};
  if (pod.controller) links.push_back(OwnerLink(pod.ns, pod.controller->uid.text()));
  if (const Symbol* job_set = pod.labels.Find(Keys().job_set_uid))
    links.push_back(OwnerLink(pod.ns, job_set->text()));
  return links;
}

std::vector<std::string> KueueLinksOf(const KueueWorkload& workload) {
  std::vector<std::string> links{NameLink(workload.ns, workload.name)};
  if (!workload.first_slice.empty() && workload.first_slice != workload.name)
    links.push_back(NameLink(workload.ns, workload.first_slice));
  for (const std::string& uid : workload.owner_uids) links.push_back(OwnerLink(workload.ns, uid));
  return links;
}

}  // namespace muster::gang
