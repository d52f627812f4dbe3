#pragma once

#include <map>
#include <string>
#include <vector>

#include <absl/status/status.h>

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

// Whether `granted`, which may have wildcards, includes `wanted`.
bool Covers(const Right& granted, const Right& wanted);

class Rbac {
 public:
  struct Grants {
    std::vector<Right> rights;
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
  struct Binding {
    std::string ns;
    std::pair<std::string, std::string> role;
    std::vector<std::string> subjects;  // The names of users and groups.
  };

  void AddRights(const Field& role, const std::string& ns, int depth, std::vector<Right>& rights) const;

  // The roles by namespace, which is empty for a ClusterRole, and name.
  std::map<std::pair<std::string, std::string>, Field> roles_;
  std::vector<Binding> bindings_;
};

// Returns the rights that manifests/base grants to Muster, and if asked those of manifests/protect-nodes.
std::vector<Right> InstalledRights(bool protects_nodes);

}  // namespace muster::check
