#include "plugins/gang/dialects/label_dialect.h"

#include "base/text.h"
#include "plugins/gang/dialects/leader_worker_dialect.h"
#include "plugins/gang/dialects/member_checks.h"

namespace muster::gang {

std::string LabelDialect::KeyOf(const Pod& pod) const {
  const Symbol* name = pod.labels.Find(keys_.gang);
  if (name != nullptr && !name->empty()) return Cat("label/", pod.ns.text(), "/", name->text());
  // A size in the wrong place, or a label with no value, still shows that a gang was meant.
  const bool meant = name != nullptr || SizeKeyIn(pod.annotations) != nullptr ||
                     pod.labels.Find(keys_.min_count) != nullptr ||
                     pod.annotations.Find(keys_.gang) != nullptr;
  if (!meant) return "";
  // In a LeaderWorkerSet all leaders share one controller, so the controller does not identify a group.
  if (const std::string group = LeaderWorkerKey(pod); !group.empty()) return Cat("owner/", group);
  const std::optional<OwnerRef> owner = sized_owner_of_(pod);
  return Cat("owner/", pod.ns.text(), "/", owner ? owner->uid.text() : pod.uid);
}

Dialect::Strength LabelDialect::StrengthOf(const Pod& pod) const {
  // Volcano and KAI give each ReplicaSet a group of its own, which is only a part of a Deployment.
  const bool rolls_out = pod.controller && pod.controller->kind.text() == "ReplicaSet";
  return rolls_out || pod.labels.Find(keys_.gang) != nullptr ? Strength::kWhole : Strength::kPart;
}

Verdict LabelDialect::ReadPromise(const ParsedGang& /*parsed*/, std::span<const Pod* const> pods,
                                  Promise& promise) const {
  const Pod& sample = *pods.front();
  const Symbol* label = sample.labels.Find(keys_.gang);
  const bool named = label != nullptr && !label->empty();
  const bool led = sample.labels.Find(keys_.lws_group_key) != nullptr;
  const std::optional<OwnerRef> owner = named ? std::nullopt : sized_owner_of_(sample);
  std::string name = owner ? owner->name.text() : sample.name;
  if (led) name = LeaderWorkerName(sample);
  if (named) name = label->text();
  promise.closed = !named;
  promise.title = Cat("gang ", sample.ns.text(), "/", name);
  if (!named && label != nullptr)
    return Verdict::Invalid(Cat("label ", keys_.gang.text(), " is empty; want the gang's name"));
  if (!named && sample.annotations.Find(keys_.gang) != nullptr)
    return Verdict::Invalid(Cat(keys_.gang.text(), " is an annotation; want it as a label"));

  const Symbol* stated = SizeKeyIn(sample.annotations);
  const Symbol& annotation = stated != nullptr ? *stated : keys_.min_count;
  // Volcano and KAI take 0 for no minimum.
  const int64_t least = annotation == keys_.min_count ? 1 : 0;
  if (Verdict verdict = ReadAnnotatedSize(annotation, pods, promise.size, least); !verdict.passed())
    return verdict;
  if (!named && !led && !owner && promise.size > 1) {
    return Verdict::Invalid(Cat("annotation ", annotation.text(), " needs label ", keys_.gang.text(),
                                " on a pod that has no controller"));
  }
  return Verdict::Success();
}

}  // namespace muster::gang
