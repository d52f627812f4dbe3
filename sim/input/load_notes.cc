#include "sim/input/load_notes.h"

#include <absl/strings/str_join.h>

#include "base/text.h"

namespace muster::sim {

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
  count(unexpanded, "workload", " had pods already or had finished, and got no more");
  count(suspended, "suspended workload", " counted as resumed");
  count(later_stages, "replicated Job", " of a later stage got no pods; only a gang has that room checked");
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
