#include "cmd/scheduler/subcommands/check/ignored.h"

#include <algorithm>

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include "base/document_tree.h"
#include "base/spelling.h"
#include "base/text.h"
#include "cmd/scheduler/subcommands/check/foreign_settings.h"
#include "framework/model/from_wire.h"
#include "proto/kinds/kinds.h"

namespace muster::check {
namespace {

using document::Value;
using google::protobuf::Descriptor;

// Other schedulers' kinds, whose whole spec is about scheduling.
constexpr std::array kForeignTypes = {&kVolcanoGroups, &kKaiGroups,     &kCoschedulingGroups, &kVolcanoQueues,
                                      &kKaiQueues,     &kElasticQuotas, &kKaiTopologies,      &kHyperNodes};

bool AsksForNothing(const Value& value) {
  return value.text.empty() && std::ranges::all_of(value.children, AsksForNothing);
}

class IgnoredCheck {
 public:
  explicit IgnoredCheck(Findings& findings) : findings_(findings) {}

  void CheckUnit(const ReadUnit& unit) {
    const bool has_quota = !unit.queue.empty() || unit.is_refused_by_queue || unit.is_admitted;
    if (!has_quota) without_quota_.insert({unit.owner, Cat("Namespace ", unit.pods[0]->ns.text())});
    for (const PodPtr& pod : unit.pods) {
      CheckMarks(pod->labels, pod->annotations, unit.owner, has_quota);
      // YuniKorn's older label has no prefix, so it counts only on that scheduler's pods.
      if (const Symbol* queue = pod->labels.Find(Symbol("queue"));
          queue && pod->spec.scheduler_name.text() == "yunikorn")
        Report(FindForeignMark("yunikorn.apache.org/queue"), "label", "queue", queue->text(), unit.owner,
               has_quota);
      for (const auto& [name, amount] : pod->spec.requests.amounts) {
        if (const ForeignSetting* setting = FindForeignResource(name.text()))
          Add(*setting, Cat("resource ", name.text(), " is only counted"), unit.owner);
      }
      for (const Symbol& gate : pod->spec.gates)
        Report(FindForeignGate(gate.text()), "scheduling gate", gate.text(), "set", unit.owner, has_quota);
    }
  }

  // Call it after the units.
  void CheckDocument(const Document& document) {
    const std::string title = document.Title();
    CheckMarks(LabelsFromWire(document.meta.labels()), LabelsFromWire(document.meta.annotations()), title,
               !without_quota_.contains(title));
    const auto* type = std::ranges::find_if(
        kForeignTypes, [&](const ResourceType* each) { return document.Is(each->group, each->kind); });
    if (type == kForeignTypes.end()) return;
    const Field spec = document.manifest.Open()["spec"];
    const Descriptor& schema = *(*type)->prototype().GetDescriptor()->FindFieldByName("spec")->message_type();
    if (spec.present()) CheckFields(*spec.tree(), schema, "spec", **type, title);
  }

 private:
  void Add(const ForeignSetting& setting, const std::string& lead, const std::string& object) {
    findings_.Add(setting.severity, Topic::kIgnored, object, Cat(lead, ": ", setting.effect),
                  std::string(setting.remedy));
  }

  void Report(const ForeignSetting* setting, std::string_view noun, std::string_view key,
              std::string_view value, const std::string& object, bool has_quota) {
    if (setting == nullptr || setting->effect.empty() || value == setting->neutral) return;
    if (setting->is_quota && has_quota) {
      findings_.Add(Severity::kNote, Topic::kIgnored, object,
                    Cat(noun, " ", key, " is ignored: another quota holds in its place"),
                    "See that the queue which Muster gives these pods has the same terms.");
    } else {
      Add(*setting, Cat(noun, " ", key, " is ignored"), object);
    }
  }

  void CheckMarks(const Labels& labels, const Labels& annotations, const std::string& object,
                  bool has_quota) {
    for (const auto& [noun, marks] : {std::pair("label", &labels), std::pair("annotation", &annotations)}) {
      for (const auto& [key, value] : *marks)
        Report(FindForeignMark(key.text()), noun, key.text(), value.text(), object, has_quota);
    }
  }

  // The scheduler reads an object through `schema`, so it cannot act on a field that is not there.
  void CheckFields(const Value& value, const Descriptor& schema, const std::string& path,
                   const ResourceType& type, const std::string& object) {
    if (value.type == Value::Type::kList) {
      for (const Value& item : value.children) CheckFields(item, schema, Cat(path, "[]"), type, object);
      return;
    }
    std::vector<std::string_view> names;
    names.reserve(schema.field_count());
    for (int i = 0; i < schema.field_count(); ++i) names.emplace_back(schema.field(i)->json_name());
    for (const Value& member : value.children) {
      if (AsksForNothing(member)) continue;
      const std::string inner = Cat(path, ".", member.key);
      const auto declared = std::ranges::find(names, member.key);
      if (const ForeignSetting* setting = FindForeignField(Cat(type.group, " ", type.kind, " ", inner))) {
        Report(setting, "field", inner, member.children.empty() ? member.Canonical() : "set", object, false);
      } else if (declared == names.end()) {
        findings_.Add(Severity::kWarning, Topic::kIgnored, object,
                      Cat("field ", Quoted(inner), " is ignored: Muster does not know it",
                          DidYouMean(member.key, names)),
                      "Correct it if it is misspelt. Otherwise see whether your jobs rely on it.");
      } else if (const Descriptor* below =
                     schema.field(static_cast<int>(declared - names.begin()))->message_type();
                 below != nullptr && !below->name().ends_with("Entry")) {
        CheckFields(member, *below, inner, type, object);
      }
    }
  }

  Findings& findings_;
  // The titles of the workloads and namespaces with a job that is under no quota.
  absl::flat_hash_set<std::string> without_quota_;
};

}  // namespace

void CheckIgnored(const Takeover& takeover, const Submission& submission, std::span<const ReadUnit> units,
                  Findings& findings) {
  IgnoredCheck check(findings);
  for (const ReadUnit& unit : units) check.CheckUnit(unit);
  for (const Document& document : takeover.inventory.documents()) {
    const std::string& kind = document.manifest.kind;
    const bool is_shared = kind == "ElasticQuota" || document.meta.namespace_().empty();
    if (kind == "Namespace" ? submission.namespaces.contains(document.meta.name())
                            : is_shared || submission.Concerns(document))
      check.CheckDocument(document);
  }
}

}  // namespace muster::check
