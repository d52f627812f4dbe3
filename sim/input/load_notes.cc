#include "sim/input/load_notes.h"

#include <absl/strings/str_join.h>

#include "base/text.h"

namespace muster::sim {

std::string SomeOf(const std::vector<std::string>& names, size_t shown) {
  if (names.size() <= shown) return absl::StrJoin(names, ", ");
  return Cat(absl::StrJoin(names.begin(), names.begin() + static_cast<ptrdiff_t>(shown), ", "), " and ",
             names.size() - shown, " more");
}

std::vector<std::string> LoadNotes::Messages(const std::string& scheduler_name) const {
  std::vector<std::string> notes;
  const auto count = [&](int64_t number, std::string_view noun, std::string_view rest) {
    if (number > 0) notes.push_back(Cat(Counted(number, noun), rest));
  };
  if (!skipped.empty()) {
    const auto counted = [](std::string* out, const auto& entry) {
      *out += Cat(entry.second, " ", entry.first);
    };
    notes.push_back(
        Cat("skipped, as nothing here reads or expands them: ", absl::StrJoin(skipped, ", ", counted)));
  }
  count(replaced, "object", " replaced another of the same name");
  const auto list = [&](const std::vector<std::string>& workloads, std::string_view rest) {
    count(std::ssize(workloads), "workload", Cat(rest, ": ", SomeOf(workloads)));
  };
  list(unexpanded, " had pods already or had finished, and got no more");
  list(suspended, " got no pods for being suspended, which --resume lifts");
  list(resumed, " counted as resumed");
  list(admitted, " counted as admitted by Kueue, whose quotas and flavors are not applied");
  list(with_assumed_group,
       " got the PodGroup that its operator makes with gang scheduling on, which --pod-groups changes");
  for (const std::string& name : operators_schedulers)
    notes.push_back(Cat("pods that name the scheduler ", Quoted(name), " went to the profile ",
                        Quoted(scheduler_name), "; in a cluster they need a profile of that name"));
  count(adopted, "pod", Cat(" named no scheduler; schedulerName: ", scheduler_name, " is assumed"));
  count(nodes_without_pods, "node", " had no capacity for pods; 110 is assumed");
  count(without_storage, "pod",
        " had volume claims, which are ignored as the input has no StorageClass or PersistentVolume");
  for (const std::string& name : unknown_runtime_classes)
    notes.push_back(
        Cat("RuntimeClass ", Quoted(name), " is not in the input, so it adds no overhead or selector"));
  return notes;
}

}  // namespace muster::sim
