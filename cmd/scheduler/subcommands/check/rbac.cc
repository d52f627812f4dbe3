#include "cmd/scheduler/subcommands/check/rbac.h"

#include <algorithm>
#include <set>

#include "base/check.h"
#include "base/text.h"
#include "framework/model/from_wire.h"
#include "manifests/embedded.h"
#include "proto/meta.pb.h"

namespace muster::check {
namespace {

constexpr std::string_view kBuiltInRoles = R"(
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: cluster-admin},
 rules: [{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: extension-apiserver-authentication-reader},
 rules: [{apiGroups: [""], resources: [configmaps], resourceNames: [extension-apiserver-authentication], verbs: [get]}]}
)";

void AddOwnText(std::string_view text, Rbac& rbac) {
  std::vector<sim::Manifest> manifests;
  absl::Status status = sim::ParseManifests(text, "the built-in roles", manifests);
  for (const sim::Manifest& manifest : manifests) status.Update(rbac.Add(manifest, Account().ns));
  Check(status.ok(), Cat("the roles in the binary can be read: ", status.message()));
}

void AddRightsOf(const Rule& rule, std::vector<Right>& rights) {
  const std::vector<std::string> names = rule.names.empty() ? std::vector<std::string>(1) : rule.names;
  for (const std::string& group : rule.groups) {
    for (const std::string& resource : rule.resources) {
      for (const std::string& name : names) {
        for (const std::string& verb : rule.verbs) rights.push_back({group, resource, rule.ns, name, verb});
      }
    }
  }
}

}  // namespace

std::string Account::UserName() const { return Cat("system:serviceaccount:", ns, ":", name); }

std::vector<std::string> Account::Groups() const {
  return {"system:authenticated", "system:serviceaccounts", Cat("system:serviceaccounts:", ns)};
}

bool Rule::Allows(const Right& wanted) const {
  const auto has = [](const std::vector<std::string>& list, const std::string& text) {
    return std::ranges::count(list, text) > 0 || std::ranges::count(list, "*") > 0;
  };
  const size_t slash = wanted.resource.find('/');
  const bool has_subresource =
      slash != std::string::npos && has(resources, Cat("*", wanted.resource.substr(slash)));
  return (ns.empty() || ns == wanted.ns) && has(groups, wanted.group) && has(verbs, wanted.verb) &&
         (has_subresource || has(resources, wanted.resource)) &&
         (names.empty() || std::ranges::count(names, wanted.name) > 0);
}

Rbac::Rbac() { AddOwnText(kBuiltInRoles, *this); }

absl::Status Rbac::Add(const sim::Manifest& manifest, const std::string& ns) {
  if (manifest.group() != "rbac.authorization.k8s.io") return absl::OkStatus();
  const Field body = manifest.Open();
  const std::string home = manifest.kind.starts_with("Cluster") ? "" : ns;
  if (manifest.kind.ends_with("Role")) {
    k8s::ObjectMeta meta;
    sim::Decode(body["metadata"], meta);
    Role& role = roles_[{home, meta.name()}] = {.labels = LabelsFromWire(meta.labels())};
    for (const Field& rule : body["rules"].Items()) {
      rule.AllowOnly({"apiGroups", "resources", "resourceNames", "verbs", "nonResourceURLs"});
      role.rules.push_back({"", rule["apiGroups"].Strings(), rule["resources"].Strings(),
                            rule["resourceNames"].Strings(), rule["verbs"].Strings()});
    }
    for (const Field& field : body["aggregationRule"]["clusterRoleSelectors"].Items()) {
      k8s::LabelSelector selector;
      sim::Decode(field, selector);
      role.aggregates.push_back(SelectorFromWire(selector));
    }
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

void Rbac::AddRules(const Role& bound, const std::string& ns, std::vector<Rule>& rules) const {
  std::set<const Role*> seen{&bound};
  for (std::vector<const Role*> left{&bound}; !left.empty();) {
    const Role& role = *left.back();
    left.pop_back();
    for (const Rule& rule : role.rules) rules.emplace_back(rule).ns = ns;
    for (const LabelSelector& selector : role.aggregates) {
      for (const auto& [key, other] : roles_) {
        if (key.first.empty() && selector.Matches(other.labels) && seen.insert(&other).second)
          left.push_back(&other);
      }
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
      AddRules(role->second, binding.ns, grants.rules);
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
  std::vector<Right> rights;
  for (const Rule& rule : rbac.GrantsOf({}).rules) AddRightsOf(rule, rights);
  return rights;
}

}  // namespace muster::check
