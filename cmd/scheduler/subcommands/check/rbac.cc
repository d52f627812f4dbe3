#include "cmd/scheduler/subcommands/check/rbac.h"

#include <algorithm>

#include "base/check.h"
#include "base/text.h"
#include "framework/model/from_wire.h"
#include "proto/meta.pb.h"

namespace muster::check {
namespace {

constexpr std::string_view kInstalledClusterRole =
#include "manifests/base/cluster-role.inc"
    ;
constexpr std::string_view kInstalledBindings =
#include "manifests/base/rbac.inc"
    ;
constexpr std::string_view kNodeProtectionRole =
#include "manifests/protect-nodes/role.inc"
    ;

constexpr std::string_view kBuiltInRoles = R"(
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: cluster-admin},
 rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: extension-apiserver-authentication-reader},
 rules: [{apiGroups: [""], resources: [configmaps], resourceNames: [extension-apiserver-authentication], verbs: [get]}]}
)";

// Aggregated roles may select each other.
constexpr int kMaxAggregationDepth = 3;

void AddOwnText(std::string_view text, Rbac& rbac) {
  std::vector<sim::Manifest> manifests;
  absl::Status status = sim::ParseManifests(text, "the built-in roles", manifests);
  for (const sim::Manifest& manifest : manifests) status.Update(rbac.Add(manifest, Account().ns));
  Check(status.ok(), Cat("the roles in the binary can be read: ", status.message()));
}

void AddRule(const Field& rule, const std::string& ns, std::vector<Right>& rights) {
  std::vector<std::string> names = rule["resourceNames"].Strings();
  if (names.empty()) names.emplace_back();
  const std::vector<std::string> resources = rule["resources"].Strings();
  const std::vector<std::string> verbs = rule["verbs"].Strings();
  for (const std::string& group : rule["apiGroups"].Strings()) {
    for (const std::string& resource : resources) {
      for (const std::string& name : names) {
        for (const std::string& verb : verbs) rights.push_back({group, resource, ns, name, verb});
      }
    }
  }
}

}  // namespace

std::string Account::UserName() const { return Cat("system:serviceaccount:", ns, ":", name); }

std::vector<std::string> Account::Groups() const {
  return {"system:authenticated", "system:serviceaccounts", Cat("system:serviceaccounts:", ns)};
}

bool Covers(const Right& granted, const Right& wanted) {
  const auto matches = [](const std::string& pattern, const std::string& text) {
    return pattern == "*" || pattern == text;
  };
  const bool has_subresource =
      granted.resource.starts_with("*/") && wanted.resource.ends_with(granted.resource.substr(1));
  return matches(granted.group, wanted.group) && matches(granted.verb, wanted.verb) &&
         (has_subresource || matches(granted.resource, wanted.resource)) &&
         (granted.ns.empty() || granted.ns == wanted.ns) &&
         (granted.name.empty() || granted.name == wanted.name);
}

Rbac::Rbac() { AddOwnText(kBuiltInRoles, *this); }

absl::Status Rbac::Add(const sim::Manifest& manifest, const std::string& ns) {
  if (manifest.group() != "rbac.authorization.k8s.io") return absl::OkStatus();
  const Field body = manifest.Open();
  const std::string home = manifest.kind.starts_with("Cluster") ? "" : ns;
  if (manifest.kind.ends_with("Role")) {
    for (const Field& rule : body["rules"].Items()) {
      rule.AllowOnly({"apiGroups", "resources", "resourceNames", "verbs", "nonResourceURLs"});
      for (const auto& [key, list] : rule.Entries()) list.Strings();
    }
    roles_[{home, sim::LooseString(body["metadata"]["name"])}] = body;
  } else if (manifest.kind.ends_with("RoleBinding")) {
    const Field role = body["roleRef"].Required();
    Binding& binding = bindings_.emplace_back(Binding{
        home,
        {role["kind"].OneOf({"Role", "ClusterRole"}) == "Role" ? home : "", sim::LooseString(role["name"])}});
    for (const Field& subject : body["subjects"].Items()) {
      const std::string name = sim::LooseString(subject["name"]);
      const std::string own_ns = sim::LooseString(subject["namespace"]);
      binding.subjects.push_back(subject["kind"].String() == "ServiceAccount"
                                     ? Account{own_ns.empty() ? home : own_ns, name}.UserName()
                                     : name);
    }
  }
  return body.status();
}

void Rbac::Bind(const std::string& ns, const std::string& role, const Account& account) {
  bindings_.push_back({ns, {ns, role}, {account.UserName()}});
}

void Rbac::AddRights(const Field& role, const std::string& ns, int depth, std::vector<Right>& rights) const {
  for (const Field& rule : role["rules"].Items()) AddRule(rule, ns, rights);
  if (depth == kMaxAggregationDepth) return;
  for (const Field& field : role["aggregationRule"]["clusterRoleSelectors"].Items()) {
    k8s::LabelSelector wire;
    sim::Decode(field, wire);
    const LabelSelector selector = SelectorFromWire(wire);
    for (const auto& [key, other] : roles_) {
      k8s::ObjectMeta meta;
      sim::Decode(other["metadata"], meta);
      if (key.first.empty() && selector.Matches(LabelsFromWire(meta.labels())))
        AddRights(other, ns, depth + 1, rights);
    }
  }
}

Rbac::Grants Rbac::GrantsOf(const Account& account) const {
  Grants grants;
  const std::vector<std::string> groups = account.Groups();
  for (const Binding& binding : bindings_) {
    const bool names_account = std::ranges::count(binding.subjects, account.UserName()) > 0;
    if (!names_account && std::ranges::find_first_of(binding.subjects, groups) == binding.subjects.end())
      continue;
    grants.is_bound |= names_account;
    if (const auto role = roles_.find(binding.role); role != roles_.end()) {
      AddRights(role->second, binding.ns, 0, grants.rights);
    } else {
      grants.unknown_roles.push_back(binding.role.second);
    }
  }
  return grants;
}

std::vector<Right> InstalledRights(bool protects_nodes) {
  Rbac rbac;
  AddOwnText(kInstalledClusterRole, rbac);
  AddOwnText(kInstalledBindings, rbac);
  if (protects_nodes) AddOwnText(kNodeProtectionRole, rbac);
  return rbac.GrantsOf({}).rights;
}

}  // namespace muster::check
