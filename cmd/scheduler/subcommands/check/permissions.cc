#include "cmd/scheduler/subcommands/check/permissions.h"

#include <algorithm>

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "base/text.h"
#include "base/thread_loop.h"
#include "cmd/scheduler/options/version.h"
#include "kube/client.h"
#include "proto/kinds/access.pb.h"
#include "proto/kinds/kinds.h"

namespace muster::check {
namespace {

// No pod waits for lack of a right on these.
constexpr auto kMinorResources = std::to_array<std::string_view>(
    {"events", "tokenreviews", "subjectaccessreviews", "configmaps", "nodepools", "pods/eviction"});

// Beyond this many, the missing rules are one finding.
constexpr size_t kMaxRulesToAdd = 6;

struct Installation {
  std::string Title() const { return Cat("ServiceAccount ", account.ns, "/", account.name); }

  Account account;
  LeaderElectionConfig election;
};

bool IsNamedAfterMuster(const Document& document) {
  return document.meta.name().find("muster") != std::string::npos;
}

void ReadDeployment(const Document& deployment, const std::optional<Account>& given, Installation& found) {
  const Field pod = deployment.manifest.Open()["spec"]["template"];
  const Account account{deployment.meta.namespace_(), pod["spec"]["serviceAccountName"].String("default")};
  if (given ? given->UserName() != account.UserName()
            : pod["metadata"]["labels"]["app.kubernetes.io/name"].String() != "muster")
    return;
  found.account = account;
  for (const Field& container : pod["spec"]["containers"].Items()) {
    for (const std::string& argument : container["args"].Strings()) {
      const std::pair<std::string, std::string> flag = absl::StrSplit(argument, absl::MaxSplits('=', 1));
      if (flag.first == "--leader-elect-resource-name") found.election.resource_name = flag.second;
      if (flag.first == "--leader-elect-resource-namespace") found.election.resource_namespace = flag.second;
    }
  }
}

Installation FindInstallation(const Takeover& takeover, const std::optional<Account>& given) {
  Installation found{given.value_or(Account()), takeover.config.leader_election};
  const std::vector<Document>& documents = takeover.inventory.documents();
  const auto account = std::ranges::find_if(documents, [](const Document& each) {
    return each.Is("", "ServiceAccount") && IsNamedAfterMuster(each);
  });
  if (!given && account != documents.end())
    found.account = {account->meta.namespace_(), account->meta.name()};
  for (const Document& document : documents) {
    if (document.Is(kDeployments.group, kDeployments.kind)) ReadDeployment(document, given, found);
  }
  return found;
}

std::vector<Right> NeededRights(const Takeover& takeover, const LeaderElectionConfig& election) {
  const std::vector<WatchSpec> watches = takeover.sandbox.server.watches();
  const bool orders_nodes = std::ranges::count(watches, &kPodTemplates, &WatchSpec::type) > 0;
  std::set<Right> needed;
  const bool protects_nodes = takeover.SharedArgsOf("NodeProvisioning")["protectHeldNodes"].Bool(false);
  for (Right& right : InstalledRights(protects_nodes)) {
    const std::string plural = right.resource.substr(0, right.resource.find('/'));
    if (!takeover.inventory.Serves(right.group, plural) || (plural == kPodTemplates.plural && !orders_nodes))
      continue;
    // The Leases in Muster's own namespace are named after that of its election.
    if (right.group == kLeases.group && !right.ns.empty()) {
      right.ns = election.resource_namespace;
      if (!right.name.empty())
        right.name.replace(0, LeaderElectionConfig().resource_name.size(), election.resource_name);
    }
    needed.insert(std::move(right));
  }
  return {needed.begin(), needed.end()};
}

std::string HowToGrant(const Right& right, const std::string& names, const std::string& verbs) {
  return Cat("Add to its ", right.ns.empty() ? "ClusterRole" : "Role there", ": {apiGroups: [\"", right.group,
             "\"], resources: [", right.resource, "], ",
             names.empty() ? "" : Cat("resourceNames: [", names, "], "), "verbs: [", verbs, "]}");
}

// `doubt` says where the rights may yet come from.
void ReportMissing(const Installation& installation, std::span<const Right> missing, size_t needed,
                   const std::string& doubt, Findings& findings) {
  const auto is_missing = [&](std::string_view resource) {
    return std::ranges::count(missing, resource, &Right::resource) > 0;
  };
  if (doubt.empty() && missing.size() > needed * 9 / 10 && is_missing("pods/binding") &&
      is_missing("nodes")) {
    findings.Add(
        Severity::kSerious, Topic::kPermission, installation.Title(),
        Cat("the account lacks ", missing.size(), " of the ", needed,
            " permissions that Muster needs, pods/binding among them, so Muster is not installed under it"),
        "Install Muster with kubectl apply -k manifests/ or with Helm, or name its account with "
        "--service-account.");
    return;
  }
  // The verbs and object names, by group, resource and namespace.
  std::map<Right, std::pair<std::set<std::string>, std::set<std::string>>> rules;
  for (const Right& right : missing) {
    auto& [verbs, names] = rules[{right.group, right.resource, right.ns, right.name.empty() ? "" : "named"}];
    verbs.insert(right.verb);
    if (!right.name.empty()) names.insert(right.name);
  }
  for (const auto& [right, lists] : rules) {
    const std::string verbs = absl::StrJoin(lists.first, ", ");
    const std::string names = absl::StrJoin(lists.second, ", ");
    const bool is_minor = !doubt.empty() || std::ranges::count(kMinorResources, right.resource) > 0;
    const std::string message =
        Cat("Muster may not ", verbs, " ", right.resource, right.group.empty() ? "" : " of ", right.group,
            names.empty() ? "" : " named ", names, right.ns.empty() ? "" : " in namespace ", right.ns, doubt);
    const bool are_many = rules.size() > kMaxRulesToAdd;
    findings.Add(is_minor ? Severity::kWarning : Severity::kSerious, Topic::kPermission, installation.Title(),
                 message,
                 are_many ? "Apply the roles of this release: kubectl apply -k manifests/, or helm upgrade."
                          : HowToGrant(right, names, verbs),
                 are_many ? "permissions" : "");
  }
}

Object ReviewOf(const Account& account, const Right& right) {
  auto review = std::make_shared<k8s::SubjectAccessReview>();
  k8s::SubjectAccessReviewSpec& spec = *review->mutable_spec();
  spec.set_user(account.UserName());
  for (const std::string& group : account.Groups()) spec.add_groups(group);
  const std::pair<std::string, std::string> parts = absl::StrSplit(right.resource, '/');
  k8s::ResourceAttributes& asked = *spec.mutable_resource_attributes();
  asked.set_group(right.group);
  asked.set_resource(parts.first);
  asked.set_subresource(parts.second);
  asked.set_namespace_(right.ns);
  asked.set_name(right.name);
  asked.set_verb(right.verb);
  return review;
}

absl::StatusOr<std::vector<Right>> AskWhichAreMissing(const kube::ClusterConfig& cluster, Duration patience,
                                                      const Account& account, std::span<const Right> needed) {
  ThreadLoop loop;
  std::vector<Right> missing;
  absl::Status outcome;
  size_t answered = 0;
  const auto api = kube::Connect(cluster, {.user_agent = Cat("muster/", Version())}, loop);
  if (!api.ok()) return api.status();
  const Timer timeout = loop.After(patience, [&] {
    outcome.Update(absl::DeadlineExceededError("the server did not answer in time"));
    loop.Stop();
  });
  std::function<void(size_t)> ask = [&](size_t index) {
    (*api)->Send({.verb = Verb::kCreate,
                  .type = &kSubjectAccessReviews,
                  .body = ReviewOf(account, needed[index]),
                  .decode_reply = true},
                 [&, index](const ApiReply& reply) {
                   const auto* review = dynamic_cast<const k8s::SubjectAccessReview*>(reply.object.get());
                   if (review == nullptr) outcome.Update(absl::UnavailableError(reply.message));
                   if (review != nullptr && !review->status().allowed()) missing.push_back(needed[index]);
                   // The rest follow only once the first shows that the user may ask.
                   for (size_t next = 1; index == 0 && outcome.ok() && next < needed.size(); ++next)
                     ask(next);
                   if (++answered == needed.size() || !outcome.ok()) loop.Stop();
                 });
  };
  ask(0);
  loop.Run();
  if (!outcome.ok()) return outcome;
  return missing;
}

}  // namespace

void ReviewPermissions(const Takeover& takeover, const std::optional<Account>& given,
                       const kube::ClusterConfig& cluster, Duration timeout, Findings& findings) {
  const Installation installation = FindInstallation(takeover, given);
  const std::vector<Right> needed = NeededRights(takeover, installation.election);
  const auto missing = AskWhichAreMissing(cluster, timeout, installation.account, needed);
  if (missing.ok()) {
    ReportMissing(installation, *missing, needed.size(), "", findings);
  } else {
    findings.AddGap({Cat("The permissions of ", installation.Title(), ": ", missing.status().message()),
                     "Run the check again as a user who can create subjectaccessreviews.", true});
  }
}

absl::Status CheckPermissionsInFiles(const Takeover& takeover, const std::optional<Account>& given,
                                     Findings& findings) {
  const Installation installation = FindInstallation(takeover, given);
  Rbac rbac;
  std::vector<const Document*> own_roles;
  for (const Document& document : takeover.inventory.documents()) {
    if (absl::Status added = rbac.Add(document.manifest, document.meta.namespace_()); !added.ok())
      return added;
    if (document.manifest.kind.ends_with("Role") && IsNamedAfterMuster(document))
      own_roles.push_back(&document);
  }
  const bool has_bindings = rbac.has_bindings();
  for (const Document* role : has_bindings ? std::span<const Document*>() : own_roles)
    rbac.Bind(role->meta.namespace_(), role->meta.name(), installation.account);
  const Rbac::Grants grants = rbac.GrantsOf(installation.account);
  if (!grants.is_bound && own_roles.empty() && !(given && has_bindings)) {
    findings.AddGap({Cat("The permissions, as the files bind no role to ", installation.Title(), "."),
                     "Add Muster's roles and bindings, or name its account with --service-account."});
    return absl::OkStatus();
  }
  std::vector<Right> missing = NeededRights(takeover, installation.election);
  const size_t needed = missing.size();
  std::erase_if(missing, [&](const Right& wanted) {
    return (!has_bindings && !wanted.ns.empty()) ||
           std::ranges::any_of(grants.rules, [&](const Rule& rule) { return rule.Allows(wanted); });
  });
  if (!has_bindings)
    findings.AddGap(
        {"The bindings, and the rights on Leases: the files have only roles, which were taken as bound.",
         "Add the bindings."});
  const std::string doubt =
      grants.unknown_roles.empty()
          ? ""
          : Cat(", unless the role ", Quoted(absl::StrJoin(grants.unknown_roles, " or ")),
                ", which the files lack, lets it");
  ReportMissing(installation, missing, needed, doubt, findings);
  return absl::OkStatus();
}

}  // namespace muster::check
