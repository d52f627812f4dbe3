#pragma once

#include <compare>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

// The models write the JSON that real controllers write. The scheduler's messages keep what they declare.
namespace muster::test::jobs {

using Strings = std::map<std::string, std::string>;

// A member of a JSON object. One with empty `json` is left out.
struct JsonMember {
  JsonMember(std::string_view name, std::string value) : key(name), json(std::move(value)) {}
  JsonMember(std::string_view name, int value) : key(name), json(std::to_string(value)) {}

  std::string_view key;
  std::string json;
};

std::string JsonMap(std::initializer_list<JsonMember> members);
std::string JsonList(const std::vector<std::string>& items);
std::string JsonOf(const Strings& strings);
std::string Quoted(std::string_view text);
inline std::string JsonBool(bool value) { return value ? "true" : "false"; }

struct OwnerLink {
  bool operator==(const OwnerLink&) const = default;

  std::string api_version;
  std::string kind;
  std::string name;
  std::string uid;
  bool controller = true;
};

struct Meta {
  bool operator==(const Meta&) const = default;
  OwnerLink Link(bool controller = true) const { return {api_version, kind, name, uid, controller}; }
  // Adds labels and annotations, and replaces those with the same keys.
  void Add(const Strings& more_labels, const Strings& more_annotations = {});
  std::string Json() const;

  std::string api_version;
  std::string kind;
  std::string name;
  std::string uid;
  std::string created;
  Strings labels;
  Strings annotations;
  std::vector<OwnerLink> owners;
};

// What a pod requests, or what a node has.
struct Shape {
  auto operator<=>(const Shape&) const = default;

  int gpus = 0;
  int cpu = 0;
};

inline constexpr int kHighPriority = 10;
inline constexpr const char* kRackLabel = "example.com/rack";

struct Template {
  // Only a pod has `priority`, which admission derives from the class.
  std::string SpecJson(bool admitted) const;
  std::string Json() const;

  Meta meta;
  Shape shape;
  int priority = 0;
  std::string image = "v1";
  std::string restart_policy = "Never";
  std::string memory;
  std::string gate;
  std::string pod_group;
  std::string affinity;
  Strings node_selector;
};

// Keeps the pods with this value of `key` in one rack, and those with another value out of it.
std::string ExclusiveAffinity(const std::string& key, const std::string& value, const std::string& also = "");

}  // namespace muster::test::jobs
