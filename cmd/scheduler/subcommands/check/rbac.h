#pragma once

#include <map>
#include <string>
#include <vector>

#include <absl/status/status.h>

#include "framework/model/labels.h"
#include "sim/input/manifests.h"

// Kubernetes' RBAC, for roles and bindings in files.
namespace muster::check {

struct Account {
  std::string UserName() const;
  std::vector<std::string> Groups() const;

  std::string ns = "kube-system";
  std::string name = "muster";
};

struct Right {
  auto operator<=>(const Right&) const = default;

  std::string group;
  std::string resource;  // It may have a subresource, as in "pods/binding".
  std::string ns;        // Empty for all namespaces.
  std::string name;      // Empty for all objects.
  std::string verb;
};

// A rule of a role, where a binding makes it hold.
struct Rule {
  bool Allows(const Right& wanted) const;

  std::string ns;  // Empty for all namespaces.
  std::vector<std::string> groups;
  std::vector<std::string> resources;
  std::vector<std::string> names;
  std::vector<std::string> verbs;
};

class Rbac {
 public:
  struct Grants {
    std::vector<Rule> rules;
    std::vector<std::string> unknown_roles;  // Those that are bound to the account, but not defined.
    bool is_bound = false;                   // Whether a binding names the account itself.
  };

  // It knows the two roles of every cluster that Muster is likely to be bound to.
  Rbac();

  // Takes in a role or a binding, which is in `ns` unless it is cluster-wide. Other kinds are skipped.
  absl::Status Add(const sim::Manifest& manifest, const std::string& ns);
  // Binds a role to the account, as a binding in the role's own namespace would.
  void Bind(const std::string& ns, const std::string& role, const Account& account);

  Grants GrantsOf(const Account& account) const;
  bool has_bindings() const { return !bindings_.empty(); }

 private:
  struct Role {
    std::vector<Rule> rules;
    Labels labels;
    std::vector<LabelSelector> aggregates;
  };
  struct Binding {
    std::string ns;
    std::pair<std::string, std::string> role;
    std::vector<std::string> subjects;  // The names of users and groups.
  };

  // Adds the rules of the role, and of those that it aggregates.
  void AddRules(const Role& bound, const std::string& ns, std::vector<Rule>& rules) const;

  // The roles by namespace, which is empty for a ClusterRole, and name.
  std::map<std::pair<std::string, std::string>, Role> roles_;
  std::vector<Binding> bindings_;
};

// Returns the rights that manifests/base grants to Muster, and if asked those of manifests/protect-nodes.
std::vector<Right> InstalledRights(bool protects_nodes);

}  // namespace muster::check
