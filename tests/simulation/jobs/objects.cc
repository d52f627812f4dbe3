#include "tests/simulation/jobs/objects.h"

#include <absl/strings/str_join.h>

#include "base/text.h"

namespace muster::test::jobs {

std::string JsonMap(std::initializer_list<JsonMember> members) {
  std::string json = "{";
  for (const JsonMember& member : members) {
    if (member.json.empty()) continue;
    json.append(json.size() > 1 ? ",\"" : "\"").append(member.key).append("\":").append(member.json);
  }
  json += '}';
  return json;
}

std::string JsonList(const std::vector<std::string>& items) {
  return items.empty() ? "" : Cat("[", absl::StrJoin(items, ","), "]");
}

std::string JsonOf(const Strings& strings) {
  std::string json;
  for (const auto& [key, value] : strings)
    json.append(json.empty() ? "{\"" : ",\"").append(key).append("\":\"").append(value).append("\"");
  if (!json.empty()) json += '}';
  return json;
}

// The models write no text that needs escapes.
std::string Quoted(std::string_view text) { return text.empty() ? "" : Cat("\"", text, "\""); }

void Meta::Add(const Strings& more_labels, const Strings& more_annotations) {
  for (const auto& [key, value] : more_labels) labels[key] = value;
  for (const auto& [key, value] : more_annotations) annotations[key] = value;
}

std::string Meta::Json() const {
  std::vector<std::string> links;
  links.reserve(owners.size());
  for (const OwnerLink& owner : owners) {
    links.push_back(JsonMap({{"apiVersion", Quoted(owner.api_version)},
                             {"kind", Quoted(owner.kind)},
                             {"name", Quoted(owner.name)},
                             {"uid", Quoted(owner.uid)},
                             {"controller", owner.controller ? "true" : ""}}));
  }
  return JsonMap({{"name", Quoted(name)},
                  {"namespace", name.empty() || kind == "PriorityClass" ? "" : Quoted("default")},
                  {"uid", Quoted(uid)},
                  {"creationTimestamp", Quoted(created)},
                  {"labels", JsonOf(labels)},
                  {"annotations", JsonOf(annotations)},
                  {"ownerReferences", JsonList(links)}});
}

std::string Template::SpecJson(bool admitted) const {
  const std::string requests = JsonMap({{"cpu", Quoted(Cat(shape.cpu))},
                                        {"memory", Quoted(memory)},
                                        {"nvidia.com/gpu", shape.gpus > 0 ? Quoted(Cat(shape.gpus)) : ""}});
  return JsonMap({{"schedulerName", Quoted("muster")},
                  {"restartPolicy", Quoted(restart_policy)},
                  {"containers", Cat(R"([{"name":"main","image":")", image, R"(","resources":{"requests":)",
                                     requests, "}}]")},
                  {"priorityClassName", Quoted(priority > 0 ? "high" : "")},
                  {"priority", admitted ? Cat(priority) : ""},
                  {"schedulingGates", gate.empty() ? "" : Cat(R"([{"name":")", gate, "\"}]")},
                  {"schedulingGroup", pod_group.empty() ? "" : JsonOf({{"podGroupName", pod_group}})},
                  {"affinity", affinity},
                  {"nodeSelector", JsonOf(node_selector)}});
}

std::string Template::Json() const { return JsonMap({{"metadata", meta.Json()}, {"spec", SpecJson(false)}}); }

std::string ExclusiveAffinity(const std::string& key, const std::string& value, const std::string& also) {
  const auto is = [&](const char* relation) {
    return Cat(R"({"key":")", key, R"(","operator":")", relation, R"(","values":[")", value, "\"]}");
  };
  const auto required = [](const std::string& expressions) {
    return Cat(R"({"requiredDuringSchedulingIgnoredDuringExecution":[{"topologyKey":")", kRackLabel,
               R"(","labelSelector":{"matchExpressions":[)", expressions, "]}}]}");
  };
  return JsonMap({{"podAffinity", required(is("In"))},
                  {"podAntiAffinity", required(Cat(JsonOf({{"key", key}, {"operator", "Exists"}}), ",",
                                                   is("NotIn"), also.empty() ? "" : ",", also))}});
}

}  // namespace muster::test::jobs
