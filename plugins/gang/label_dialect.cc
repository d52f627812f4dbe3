#include "plugins/gang/label_dialect.h"

#include <absl/strings/ascii.h>

#include "base/text.h"

namespace muster {
namespace {

constexpr int64_t kLargestGang = 1'000'000;

}  // namespace

std::string LabelDialect::KeyOf(const Pod& pod) const {
  const Symbol* name = pod.labels.Find(gang_label_);
  if (name != nullptr && !name->empty()) return Cat("label/", pod.ns.text(), "/", name->text());
  // A size in the wrong place, or a label with no value, still shows that a gang was meant.
  const bool meant = name != nullptr || pod.annotations.Find(min_count_annotation_) != nullptr ||
                     pod.labels.Find(min_count_annotation_) != nullptr ||
                     pod.annotations.Find(gang_label_) != nullptr;
  if (!meant) return "";
  return Cat("owner/", pod.ns.text(), "/", pod.controller ? pod.controller->uid.text() : pod.uid);
}

Verdict LabelDialect::ReadSize(Reading& reading) const {
  const Pod& sample = reading.sample;
  Gang& gang = reading.gang;
  const Symbol* label = sample.labels.Find(gang_label_);
  const bool named = label != nullptr && !label->empty();
  std::string name = sample.controller ? sample.controller->name.text() : sample.name;
  if (named) name = label->text();
  gang.title = Cat("gang ", sample.ns.text(), "/", name);
  if (!named && label != nullptr)
    return Verdict::Invalid(Cat("label ", gang_label_.text(), " is empty; want the gang's name"));
  if (!named && sample.annotations.Find(gang_label_) != nullptr) {
    return Verdict::Invalid(Cat(gang_label_.text(), " is an annotation; want it as a label"));
  }

  if (Verdict verdict = ReadMinCount(sample, gang.root.min_count); !verdict.passed()) return verdict;
  const Symbol* agreed = sample.annotations.Find(min_count_annotation_);
  for (const PodPtr& pod : reading.unit.ready) {
    const Symbol* text = pod->annotations.Find(min_count_annotation_);
    if (text != nullptr && *text == *agreed) continue;
    int64_t min_count = 0;
    if (Verdict verdict = ReadMinCount(*pod, min_count); !verdict.passed()) return verdict;
    if (min_count == gang.root.min_count) continue;
    return Verdict::Invalid(Cat("members disagree on annotation ", min_count_annotation_.text(), ": pod ",
                                sample.name, " says ", gang.root.min_count, " and pod ", pod->name, " says ",
                                min_count));
  }
  if (!named && !sample.controller && gang.root.min_count > 1) {
    return Verdict::Invalid(Cat("annotation ", min_count_annotation_.text(), " needs label ",
                                gang_label_.text(), " on a pod that has no controller"));
  }
  return Verdict::Success();
}

Verdict LabelDialect::ReadMinCount(const Pod& pod, int64_t& min_count) const {
  const std::string& key = min_count_annotation_.text();
  const Symbol* text = pod.annotations.Find(min_count_annotation_);
  if (text == nullptr) {
    const bool misplaced = pod.labels.Find(min_count_annotation_) != nullptr;
    return Verdict::Invalid(Cat("pod ", pod.name, " lacks annotation ", key,
                                misplaced ? "; it has a label of that name instead" : ""));
  }
  // A YAML block scalar or a template leaves white space around the number.
  min_count = ParseInt64(FromAbsl(absl::StripAsciiWhitespace(text->text()))).value_or(0);
  if (min_count >= 1 && min_count <= kLargestGang) return Verdict::Success();
  return Verdict::Invalid(Cat("annotation ", key, " of pod ", pod.name, " is ", Quoted(text->text()),
                              "; want a whole number from 1 to ", kLargestGang));
}

}  // namespace muster
