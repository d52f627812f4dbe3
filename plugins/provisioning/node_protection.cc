#include "plugins/provisioning/node_protection.h"

#include <algorithm>
#include <array>

#include <absl/strings/str_join.h>

#include "base/text.h"
#include "framework/holds/hold_ledger.h"
#include "framework/plugin/scheduler_internals.h"
#include "proto/entries.h"

namespace muster::provisioning {
namespace {

constexpr std::string_view kProtectedAnnotation = "muster.sched/protected";
constexpr std::array kDoNotDisruptKeys{"cluster-autoscaler.kubernetes.io/scale-down-disabled",
                                       "karpenter.sh/do-not-disrupt"};
constexpr Duration kProtectionInterval = std::chrono::seconds(1);
// A write that is forbidden is not repeated every second.
constexpr Duration kPauseAfterAttempt = std::chrono::seconds(30);

}  // namespace

NodeProtection::NodeProtection(PluginHost& host)
    : host_(host), nodes_(ReadAny, [this](const Marks& marks, int sign) {
        if (!AddedTo(marks)) return;
        if (sign < 0) {
          protected_.erase(marks.name);
          return;
        }
        protected_.insert(marks.name);
        if (host_.leading() && !next_.pending())
          next_ = host_.loop().After(kProtectionInterval, [this] { Sync(); });
      }) {
  host.Watch({.type = &kNodes}, [this](const WatchEvent& event) { nodes_.Apply(event); });
}

std::optional<NodeProtection::Marks> NodeProtection::ReadAny(const k8s::Node& node) {
  const k8s::ObjectMeta& meta = node.metadata();
  Marks marks{meta.name(), meta.resource_version()};
  for (const char* key : kDoNotDisruptKeys) {
    if (FindEntry(meta.annotations(), key) != nullptr) marks.present.insert(key);
  }
  if (const std::string* added = FindEntry(meta.annotations(), kProtectedAnnotation)) marks.added = *added;
  return marks;
}

std::optional<std::set<std::string>> NodeProtection::AddedTo(const Marks& marks) const {
  if (!marks.added) return std::nullopt;
  std::map<std::string, std::string> fields = FieldsOf(*marks.added);
  if (fields["v"] != "1" || fields["scheduler"] != host_.scheduler_name().text()) return std::nullopt;
  std::set<std::string> keys;
  for (const char* key : kDoNotDisruptKeys) {
    if (fields["added"].find(key) != std::string::npos) keys.insert(key);
  }
  return keys;
}

void NodeProtection::Sync() {
  if (!host_.leading()) return;
  std::set<std::string> held;
  if (is_enabled_) {
    host_.internals().holds().PromisedNodes().ForEach(
        [&](NodeId node) { held.insert(host_.cluster().node(node).name.text()); });
  }
  const TimePoint now = host_.loop().Now();
  std::erase_if(attempts_, [&](const auto& each) {
    return protected_.contains(each.first) == each.second.protects &&
           now >= each.second.at + kPauseAfterAttempt;
  });
  std::set<std::string> nodes = held;
  nodes.insert(protected_.begin(), protected_.end());
  for (const auto& [node, attempt] : attempts_) nodes.insert(node);
  for (const std::string& node : nodes) {
    const bool protects = held.contains(node);
    const auto attempt = attempts_.find(node);
    const bool is_under_way = attempt != attempts_.end() && now < attempt->second.at + kPauseAfterAttempt;
    const bool has_turned = attempt != attempts_.end() && attempt->second.protects != protects;
    if (has_turned || (!is_under_way && protected_.contains(node) != protects)) Write(node, protects);
  }
  if (is_enabled_ || !nodes.empty()) next_ = host_.loop().After(kProtectionInterval, [this] { Sync(); });
}

void NodeProtection::StopLeading() {
  if (std::exchange(is_stopping_, true)) return;
  std::set<std::string> nodes = protected_;
  for (const auto& [node, attempt] : attempts_) nodes.insert(node);
  for (const std::string& node : nodes) Write(node, false);
}

void NodeProtection::Write(const std::string& node, bool protects) {
  Attempt& attempt = attempts_[node];
  attempt.protects = protects;
  attempt.at = host_.loop().Now();
  host_.status_writer().Submit({.type = &kNodes,
                                .name = node,
                                .make_patch = [this, node] { return PatchFor(node); },
                                .verb = Verb::kMergePatch,
                                .subresource = ""});
}

std::optional<std::string> NodeProtection::PatchFor(const std::string& node) {
  const Marks* marks = nodes_.Find("", node);
  const auto attempt = attempts_.find(node);
  if (marks == nullptr || attempt == attempts_.end()) return std::nullopt;
  const bool protects = attempt->second.protects;
  std::set<std::string>& keys = attempt->second.keys;
  const std::optional<std::set<std::string>> added = AddedTo(*marks);
  if (added) keys = *added;
  if (protects) {
    // Another scheduler's protection is its own to remove, and so is an administrator's.
    if (marks->added && !added) return std::nullopt;
    if (!added) keys.clear();
    for (const char* key : kDoNotDisruptKeys) {
      if (!marks->present.contains(key)) keys.insert(key);
    }
  } else if (!added && (keys.empty() || marks->added ||
                        std::ranges::any_of(
                            keys, [&](const std::string& key) { return marks->present.contains(key); }))) {
    return std::nullopt;
  }
  const std::string own =
      Cat("v=1 scheduler=", host_.scheduler_name().text(), " added=", absl::StrJoin(keys, ","));
  std::string entries = Cat(JsonString(kProtectedAnnotation), ":", protects ? JsonString(own) : "null");
  for (const std::string& key : keys)
    entries += Cat(",", JsonString(key), ":", protects ? R"("true")" : "null");
  // The version keeps this from taking over an annotation that someone has just added.
  return Cat(R"({"metadata":{"resourceVersion":)", JsonString(marks->resource_version), R"(,"annotations":{)",
             entries, "}}}");
}

}  // namespace muster::provisioning
