#include "plugins/gang/dialects/well_known_keys.h"

#include <algorithm>
#include <array>

#include <absl/strings/match.h>
#include <absl/time/time.h>

#include "base/text.h"

namespace muster::gang {

const WellKnownKeys& Keys() {
  static const auto& keys = *new WellKnownKeys;
  return keys;
}

const std::string& ValueOf(const Labels& labels, const Symbol& key) {
  static const auto& absent = *new std::string;
  const Symbol* value = labels.Find(key);
  return value == nullptr ? absent : value->text();
}

std::optional<int64_t> IntValueOf(const Labels& labels, const Symbol& key) {
  return ParseInt64(ValueOf(labels, key));
}

void SetValue(Labels& labels, const Symbol& key, std::string_view value) {
  if (const Symbol* old = labels.Find(key); old != nullptr && old->text() == value) return;
  std::vector<Labels::Entry> entries(labels.begin(), labels.end());
  entries.push_back({key, Symbol(value)});
  labels = Labels(std::move(entries));
}

void EraseKeys(Labels& labels, std::initializer_list<Symbol> keys) {
  if (std::ranges::none_of(keys, [&](const Symbol& key) { return labels.Find(key) != nullptr; })) return;
  std::vector<Labels::Entry> entries(labels.begin(), labels.end());
  std::erase_if(entries, [&](const Labels::Entry& entry) { return std::ranges::count(keys, entry.key) > 0; });
  labels = Labels(std::move(entries));
}

void CopyKeys(const Labels& from, Labels& to, std::initializer_list<Symbol> keys) {
  for (const Symbol& key : keys) {
    if (const Symbol* value = from.Find(key)) SetValue(to, key, value->text());
  }
}

void AddMissing(const Labels& from, Labels& to) {
  if (from.empty()) return;
  std::vector<Labels::Entry> entries(from.begin(), from.end());
  entries.insert(entries.end(), to.begin(), to.end());
  to = Labels(std::move(entries));
}

const Symbol* SizeKeyIn(const Labels& annotations) {
  if (annotations.empty()) return nullptr;
  for (const Symbol* key : {&Keys().min_count, &Keys().volcano_min_member, &Keys().kai_min_member}) {
    if (annotations.Find(*key) != nullptr) return key;
  }
  return nullptr;
}

bool IsLeadingRole(std::string_view role) {
  constexpr std::array<std::string_view, 7> kLeading = {"master", "chief",  "launcher",   "head",
                                                        "leader", "driver", "coordinator"};
  return std::ranges::any_of(
      kLeading, [&](std::string_view each) { return absl::EqualsIgnoreCase(ToAbsl(role), ToAbsl(each)); });
}

const std::string& KueueGroupOf(const Pod& pod) {
  const std::string& annotated = ValueOf(pod.annotations, Keys().kueue_group);
  return annotated.empty() ? ValueOf(pod.labels, Keys().kueue_group) : annotated;
}

Symbol ExclusiveLevelOf(const Pod& pod) {
  const Symbol* level = pod.annotations.Find(Keys().job_exclusive);
  return level == nullptr || pod.annotations.Find(Keys().job_by_node_selector) != nullptr ? Symbol() : *level;
}

int64_t BoundAt(const Pod& pod) {
  absl::Time time;
  const std::string& text = ValueOf(pod.annotations, Keys().bound_at);
  if (!text.empty() && absl::ParseTime(absl::RFC3339_full, text, &time, nullptr))
    return absl::ToUnixSeconds(time);
  return pod.started_at.value_or(pod.created_at);
}

}  // namespace muster::gang
