#include "sim/input/nodes.h"

#include <algorithm>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include "base/natural_order.h"
#include "base/spelling.h"
#include "base/text.h"
#include "proto/entries.h"
#include "sim/input/field_check.h"
#include "sim/input/load_notes.h"

namespace muster::sim {
namespace {

// One part of a label selector.
struct LabelTest {
  bool Matches(const k8s::Node& node) const {
    const std::string* value = FindEntry(node.metadata().labels(), key);
    return (value != nullptr && (values.empty() || std::ranges::count(values, *value) > 0)) != negated;
  }

  std::string key;
  std::vector<std::string> values;  // Empty if any value will do.
  bool negated = false;
};

// Splits at the commas that are not within parentheses.
std::vector<std::string> PartsOf(const std::string& selector) {
  std::vector<std::string> parts(1);
  bool within = false;
  for (const char letter : selector) {
    within = letter == '(' || (within && letter != ')');
    if (letter == ',' && !within) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  for (std::string& part : parts) absl::StripAsciiWhitespace(&part);
  return parts;
}

std::optional<LabelTest> ParseLabelTest(const std::string& text) {
  absl::string_view rest = text;
  LabelTest test{.negated = absl::ConsumePrefix(&rest, "!")};
  test.key = std::string(rest.substr(0, rest.find_first_of(" !=(")));
  rest = absl::StripAsciiWhitespace(rest.substr(test.key.size()));
  if (test.key.empty() || (test.negated && !rest.empty())) return std::nullopt;
  if (rest.empty()) return test;
  test.negated = absl::ConsumePrefix(&rest, "!") || absl::ConsumePrefix(&rest, "not");
  if (absl::ConsumePrefix(&rest, "==") || absl::ConsumePrefix(&rest, "=")) {
    test.values.emplace_back(absl::StripAsciiWhitespace(rest));
    return test;
  }
  if (!absl::ConsumePrefix(&rest, "in")) return std::nullopt;
  rest = absl::StripAsciiWhitespace(rest);
  if (!absl::ConsumePrefix(&rest, "(") || !absl::ConsumeSuffix(&rest, ")")) return std::nullopt;
  test.values = PartsOf(std::string(rest));
  return test;
}

// Says what the nodes have that is like a test which none of them passes.
std::string HintFor(const LabelTest& test, const std::vector<NodeObject>& nodes) {
  std::set<std::string_view> keys;
  std::set<std::string> values;
  for (const NodeObject& node : nodes) {
    if (test.values.empty()) keys.insert(node->metadata().name());
    for (const k8s::StringEntry& label : node->metadata().labels()) {
      keys.insert(label.key());
      if (label.key() == test.key) values.insert(label.value());
    }
  }
  if (!values.empty() && !test.values.empty()) {
    const std::string hint = DidYouMean(test.values[0], {values.begin(), values.end()});
    return hint.empty() ? Cat("; the label's values are ", SomeOf({values.begin(), values.end()})) : hint;
  }
  const auto with_domain =
      std::ranges::find_if(keys, [&](std::string_view key) { return key.ends_with(Cat("/", test.key)); });
  return with_domain != keys.end() ? Cat("; did you mean ", Quoted(*with_domain), "?")
                                   : DidYouMean(test.key, {keys.begin(), keys.end()});
}

absl::Status NoNodeMatches(const std::string& selector, const std::string& hint) {
  return absl::InvalidArgumentError(Cat(Quoted(selector), " matches no node", hint));
}

}  // namespace

bool CompleteNode(const Field& body, k8s::Node& node) {
  auto& allocatable = *node.mutable_status()->mutable_allocatable();
  if (allocatable.empty()) DecodeAmounts(body["status"]["capacity"], allocatable);
  if (body["metadata"]["uid"].present()) return false;
  auto& labels = *node.mutable_metadata()->mutable_labels();
  if (FindEntry(labels, "kubernetes.io/hostname") == nullptr)
    SetEntry(labels, "kubernetes.io/hostname", node.metadata().name());
  if (FindEntry(allocatable, "pods") != nullptr) return false;
  k8s::QuantityEntry& pods = *allocatable.Add();
  pods.set_key("pods");
  pods.mutable_value()->set_text("110");
  return true;
}

absl::StatusOr<std::vector<NodeObject>> ReadNodes(const std::string& path) {
  const absl::StatusOr<std::vector<Manifest>> manifests = ReadManifests({path});
  if (!manifests.ok()) return manifests.status();
  FieldCheck fields;
  std::vector<NodeObject> nodes;
  for (const Manifest& manifest : *manifests) {
    const Field body = manifest.Open();
    if (manifest.kind != "Node" || manifest.api_version != "v1")
      body.Fail("expected a Node; give other objects with -f");
    fields.Check(body, kNodes);
    body["metadata"]["name"].Required();
    auto node = std::make_shared<k8s::Node>();
    Decode(body, *node);
    CompleteNode(body, *node);
    if (!body.status().ok()) return body.status();
    nodes.push_back(std::move(node));
  }
  if (nodes.empty()) return absl::InvalidArgumentError(Cat(path, ": found no Node"));
  return nodes;
}

std::vector<NodeObject> AllNodes(const ObjectStore& store) {
  std::vector<NodeObject> all;
  for (const Object& node : store.List(kNodes))
    all.push_back(std::static_pointer_cast<const k8s::Node>(node));
  std::ranges::sort(all, NaturalLess,
                    [](const NodeObject& node) -> const std::string& { return node->metadata().name(); });
  return all;
}

absl::StatusOr<NodeChoice> SelectNodes(const std::string& selector, const ObjectStore& store) {
  const std::vector<NodeObject> all = AllNodes(store);
  const std::vector<std::string> parts = PartsOf(selector);
  const auto is_name = [&](const std::string& part) { return store.Find(kNodes, "", part) != nullptr; };
  NodeChoice choice{all};
  if (std::ranges::any_of(parts, is_name)) {
    if (const auto other = std::ranges::find_if_not(parts, is_name); other != parts.end())
      return NoNodeMatches(*other, HintFor({.key = *other}, all));
    const std::set<std::string> names(parts.begin(), parts.end());
    std::erase_if(choice.nodes,
                  [&](const NodeObject& node) { return !names.contains(node->metadata().name()); });
    return choice;
  }
  for (const std::string& part : parts) {
    const std::optional<LabelTest> test = ParseLabelTest(part);
    if (!test) {
      return absl::InvalidArgumentError(
          Cat("expected names of nodes, or a label selector such as rack=r1 or \"rack in (r1,r2)\", found ",
              Quoted(selector)));
    }
    std::erase_if(choice.nodes, [&](const NodeObject& node) { return !test->Matches(*node); });
    if (choice.nodes.empty()) {
      const bool alone =
          std::ranges::none_of(all, [&](const NodeObject& node) { return test->Matches(*node); });
      return NoNodeMatches(selector, alone && !test->negated ? HintFor(*test, all) : "");
    }
    if (!test->negated && !test->values.empty()) choice.pinned.push_back(test->key);
  }
  return choice;
}

}  // namespace muster::sim
