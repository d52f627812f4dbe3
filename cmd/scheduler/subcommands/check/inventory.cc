#include "cmd/scheduler/subcommands/check/inventory.h"

#include <algorithm>

#include <absl/strings/str_join.h>

#include "base/document_tree.h"
#include "base/text.h"
#include "proto/codec/whole_object.pb.h"
#include "proto/kinds/admission.pb.h"
#include "proto/kinds/kinds.h"
#include "proto/pod.pb.h"
#include "proto/unavailable.h"
#include "sim/input/loader.h"
#include "sim/input/workloads.h"

namespace muster::check {
namespace {

constexpr ResourceType Unread(std::string_view group, std::string_view version, std::string_view plural,
                              std::string_view kind) {
  return {group, version, plural, kind, PrototypeOf<k8s::WholeObject>};
}

// Workloads that may have no pod for a long time, and of which the scheduler reads nothing.
constexpr std::array kOperatorTypes = {Unread("kubeflow.org", "v1", "pytorchjobs", "PyTorchJob"),
                                       Unread("kubeflow.org", "v1", "tfjobs", "TFJob"),
                                       Unread("kubeflow.org", "v1", "xgboostjobs", "XGBoostJob"),
                                       Unread("kubeflow.org", "v1", "paddlejobs", "PaddleJob"),
                                       Unread("kubeflow.org", "v1", "jaxjobs", "JAXJob"),
                                       Unread("ray.io", "v1", "rayclusters", "RayCluster"),
                                       Unread("ray.io", "v1", "rayjobs", "RayJob")};

constexpr std::array kWholeTypes = {&kJobs,          &kCronJobs,      &kDeployments,        &kStatefulSets,
                                    &kJobSets,       &kVolcanoJobs,   &kLeaderWorkerSets,   &kMpiJobs,
                                    &kVolcanoGroups, &kKaiGroups,     &kCoschedulingGroups, &kVolcanoQueues,
                                    &kKaiQueues,     &kElasticQuotas, &kKaiTopologies,      &kHyperNodes,
                                    &kNamespaces};

std::vector<Listing> WantedListings(const sim::FakeApiServer& probe) {
  std::vector<Listing> listings = ListingsFor(probe, kAdmissionTypes);
  for (const ResourceType* type : kKueueTopologyVersions)
    listings.push_back({.spec = {.type = type, .whole = true}});
  for (const ResourceType* type : kWholeTypes) listings.push_back({.spec = {.type = type, .whole = true}});
  for (const ResourceType& type : kOperatorTypes)
    listings.push_back({.spec = {.type = &type, .whole = true}});
  // Other schedulers' settings, under the names that their installers give them.
  for (const char* name : {"volcano-scheduler-configmap", "yunikorn-configs"})
    listings.push_back(
        {.spec = {.type = &kConfigMaps, .field_selector = Cat("metadata.name=", name), .whole = true}});
  return listings;
}

std::string QualifiedName(std::string_view group, std::string_view plural) {
  return Cat(plural, group.empty() ? "" : ".", group);
}

void FindTemplates(const document::ValuePtr& value, std::vector<document::ValuePtr>& found) {
  const document::Value* spec = value->Find("spec");
  const document::Value* containers = spec != nullptr ? spec->Find("containers") : nullptr;
  if (containers != nullptr && containers->type == document::Value::Type::kList) {
    found.push_back(value);
    return;
  }
  for (const document::Value& child : value->children) {
    if (!child.children.empty()) FindTemplates({value, &child}, found);
  }
}

std::vector<PodTemplate> TemplatesIn(const sim::Manifest& manifest, const Field& body) {
  // These hold templates that become pods only through a workload, or copies of a workload's.
  if (manifest.kind == "Workload" || manifest.kind == "PodTemplate" ||
      manifest.kind.ends_with("TrainingRuntime") || !body["spec"].present())
    return {};
  const document::ValuePtr spec = body["spec"].tree();
  std::vector<document::ValuePtr> found;
  FindTemplates(spec, found);
  std::string_view shared = spec->TextAt("schedulerName");
  if (shared.empty() && manifest.group() == kVolcanoJobs.group) shared = "volcano";
  std::vector<PodTemplate> templates;
  for (const document::ValuePtr& each : found) {
    const std::string_view own = each->Find("spec")->TextAt("schedulerName");
    templates.push_back({Field::Of(each, *manifest.source), std::string(own.empty() ? shared : own)});
  }
  return templates;
}

// Gathers the values of every field of this name, at any depth.
void FindValues(const document::Value& value, std::string_view key, std::set<std::string>& found) {
  if (value.key == key && !value.text.empty()) found.insert(value.text);
  for (const document::Value& child : value.children) FindValues(child, key, found);
}

// These kinds name a scheduler outside any template of their own, for pods that only their expansion shows.
std::set<std::string> FurtherSchedulersOf(const sim::Manifest& manifest, const document::Value& object) {
  std::set<std::string> names;
  if (manifest.kind == kSparkApplications.kind) FindValues(object, "batchScheduler", names);
  if (names.empty() &&
      (manifest.kind == kSparkApplications.kind || manifest.kind.ends_with("TrainingRuntime")))
    FindValues(object, "schedulerName", names);
  return names;
}

bool ShowsAnEnd(const document::Value& object) {
  const auto is_end = [](std::string_view word) {
    return word == "Complete" || word == "Completed" || word == "Succeeded" || word == "Failed";
  };
  const document::Value* status = object.Find("status");
  if (status == nullptr) return false;
  const document::Value* state = status->Find("state");
  if (is_end(status->TextAt("phase")) || (state != nullptr && is_end(state->TextAt("phase")))) return true;
  const document::Value* conditions = status->Find("conditions");
  return conditions != nullptr && std::ranges::any_of(conditions->children, [&](const document::Value& each) {
           return is_end(each.TextAt("type")) && each.TextAt("status") == "True";
         });
}

}  // namespace

std::string Document::Title() const {
  return Cat(manifest.kind, " ", ObjectKey(meta.namespace_(), meta.name()));
}

std::vector<PodTemplate> TemplatesOf(const sim::Manifest& manifest) {
  return TemplatesIn(manifest, manifest.Open());
}

absl::Status Inventory::AddDocument(sim::Manifest manifest) {
  const Field body = manifest.Open();
  FindValues(*body.tree(), "priorityClassName", priority_classes_);
  for (const std::string& name : FurtherSchedulersOf(manifest, *body.tree())) ++scheduler_names_[name];
  if (manifest.kind == "Pod") {
    const std::string name = sim::LooseString(body["spec"]["schedulerName"]);
    if (!name.empty() && !ShowsAnEnd(*body.tree())) ++scheduler_names_[name];
    return body.status();
  }
  Document& document = documents_.emplace_back(Document{.has_finished = ShowsAnEnd(*body.tree())});
  sim::Decode(body["metadata"], document.meta);
  if (document.meta.name().empty()) document.meta.set_name(document.meta.generate_name());
  for (const PodTemplate& each : TemplatesIn(manifest, body)) {
    document.scheduler_names.insert(each.scheduler_name);
    if (!each.scheduler_name.empty() && !document.has_finished) ++scheduler_names_[each.scheduler_name];
  }
  static const auto& cluster_wide = *new std::set<std::string>{
      "ClusterRole", "ClusterRoleBinding", "HyperNode", "Namespace", "PriorityClass", "Queue", "Topology"};
  if (cluster_wide.contains(manifest.kind)) {
    document.meta.clear_namespace_();
  } else if (document.meta.namespace_().empty()) {
    document.meta.set_namespace_(ns_);
  }
  if (manifest.kind == "CustomResourceDefinition") served_.insert(document.meta.name());
  document.manifest = std::move(manifest);
  return body.status();
}

absl::Status Inventory::AddWholeObjects(Listing& listing) {
  const ResourceType& type = *listing.spec.type;
  for (Object& listed : listing.objects) {
    const Object object = std::exchange(listed, nullptr);
    const k8s::ObjectMeta& meta = MetaOf(*object);
    const auto tree = document::ParseJson(dynamic_cast<const k8s::WholeObject&>(*object).json());
    if (!tree.ok()) return tree.status();
    absl::Status added = AddDocument({.api_version = type.ApiVersion(),
                                      .kind = std::string(type.kind),
                                      .source = std::make_shared<std::string>(
                                          Cat(type.kind, " ", ObjectKey(meta.namespace_(), meta.name()))),
                                      .packed = std::make_shared<document::Value>(document::Pack(*tree))});
    if (!added.ok()) return added;
  }
  listing.objects.clear();
  return absl::OkStatus();
}

absl::StatusOr<Inventory> Inventory::OfCluster(const kube::ClusterConfig& cluster, const std::string& ns,
                                               Duration timeout, const sim::FakeApiServer& probe) {
  Inventory inventory;
  inventory.is_live_ = true;
  inventory.listings_ = WantedListings(probe);
  for (Listing& listing : inventory.listings_) listing.fallback_namespace = ns;
  absl::Status status = ListCluster(cluster, timeout, inventory.listings_);
  for (Listing& listing : inventory.listings_) {
    const ResourceType& type = *listing.spec.type;
    (unavailable::IsNotServed(listing.unavailable) ? inventory.not_served_ : inventory.served_)
        .insert(QualifiedName(type.group, type.plural));
    if (status.ok() && listing.spec.whole) status = inventory.AddWholeObjects(listing);
    if (&type != &kPods) continue;
    for (const Object& object : listing.objects) {
      const auto& pod = dynamic_cast<const k8s::Pod&>(*object);
      if (pod.status().phase() != "Succeeded" && pod.status().phase() != "Failed")
        ++inventory.scheduler_names_[pod.spec().scheduler_name()];
    }
  }
  if (!status.ok()) return status;
  return inventory;
}

absl::StatusOr<Inventory> Inventory::OfFiles(const std::vector<std::string>& paths, const std::string& ns) {
  absl::StatusOr<std::vector<sim::Manifest>> manifests = sim::ReadManifests(paths);
  if (!manifests.ok()) return manifests.status();
  if (std::ranges::all_of(*manifests, [](const sim::Manifest& each) { return each.kind.empty(); }))
    return absl::InvalidArgumentError(Cat(absl::StrJoin(paths, ", "), ": found no Kubernetes object"));
  Inventory inventory;
  inventory.ns_ = ns;
  // These built-in kinds are off by default, so only an object of one shows that the cluster serves it.
  for (const ResourceType* type :
       {&kPodGroups, &kCompositePodGroups, &kWorkloadsV1alpha1, &kDeviceTaintRules})
    inventory.not_served_.insert(QualifiedName(type->group, type->plural));
  for (sim::Manifest& manifest : *manifests) {
    const size_t before = inventory.documents_.size();
    if (!manifest.kind.empty() && manifest.kind != "Node") {
      if (absl::Status added = inventory.AddDocument(manifest); !added.ok()) return added;
    }
    // The sandbox gets no kind that only the check reads. The templates of a kind that cannot be expanded are
    // checked all the same.
    const bool has_templates =
        inventory.documents_.size() > before && !inventory.documents_.back().scheduler_names.empty();
    const bool is_read_here = (has_templates && sim::WorkloadKindOf(manifest) == nullptr) ||
                              manifest.group() == "rbac.authorization.k8s.io" ||
                              manifest.kind == "ConfigMap" || manifest.kind == "ServiceAccount" ||
                              manifest.kind == "CustomResourceDefinition";
    if (!is_read_here) inventory.manifests_.push_back(std::move(manifest));
  }
  return inventory;
}

absl::StatusOr<std::vector<std::string>> Inventory::Fill(const std::string& scheduler_name,
                                                         Sandbox& sandbox) {
  if (!is_live_) return FillFromFiles(scheduler_name, sandbox);
  for (Listing& listing : listings_) {
    if (!listing.spec.whole) StoreListing(listing, sandbox.server);
  }
  return std::vector<std::string>();
}

// No finding depends on the value of a class, so the files need not have them.
void Inventory::AssumePriorityClasses(sim::ObjectStore& store) const {
  std::set<std::string> missing = priority_classes_;
  for (const Document& document : documents_) {
    if (document.Is(kPriorityClasses.group, kPriorityClasses.kind)) missing.erase(document.meta.name());
  }
  for (const std::string& name : missing) {
    k8s::PriorityClass assumed;
    assumed.mutable_metadata()->set_name(name);
    if (!name.starts_with("system-")) store.Put(kPriorityClasses, assumed);
  }
}

absl::StatusOr<std::vector<std::string>> Inventory::FillFromFiles(const std::string& scheduler_name,
                                                                  Sandbox& sandbox) {
  AssumePriorityClasses(sandbox.server.store());
  auto notes =
      sim::Apply(manifests_, {.ns = ns_, .scheduler_name = scheduler_name, .now = sandbox.loop.WallNow()},
                 sandbox.server);
  for (const WatchSpec& spec : sandbox.server.watches()) {
    const ResourceType& type = *spec.type;
    const auto is_of_type = [&](const Document& each) { return each.Is(type.group, type.kind); };
    if (std::ranges::any_of(documents_, is_of_type)) served_.insert(QualifiedName(type.group, type.plural));
  }
  // Files without any queue of a kind say nothing of the queues that their groups name.
  for (const ResourceType* type : kQueueTypes) {
    if (sandbox.server.store().List(*type).empty()) sandbox.server.SetServed(*type, false);
  }
  return notes;
}

void Inventory::ReportGaps(Findings& findings) const {
  std::map<std::string, std::set<std::string>> names_by_cause;
  for (const Listing& listing : listings_) {
    if (!listing.is_hidden()) continue;
    const std::string cause = unavailable::IsFailing(listing.unavailable) ? Cat("as ", listing.unavailable)
                              : listing.fell_back
                                  ? Cat("outside namespace ", Quoted(listing.fallback_namespace),
                                        ", as you may not list them there")
                                  : "as you may not list them";
    names_by_cause[cause].insert(QualifiedName(listing.spec.type->group, listing.spec.type->plural));
  }
  for (const auto& [cause, names] : names_by_cause) {
    findings.AddGap({Cat("These were not read, ", cause, ": ", absl::StrJoin(names, ", ")),
                     "Run the check again as a user who can list them in all namespaces.", true});
  }
}

bool Inventory::IsAboutHidden(std::string_view message) const {
  return std::ranges::any_of(listings_, [&](const Listing& listing) {
    return listing.is_hidden() && message.find(listing.unavailable) != std::string_view::npos;
  });
}

bool Inventory::Hides(std::string_view plural) const {
  return std::ranges::any_of(listings_, [&](const Listing& listing) {
    return listing.spec.type->plural == plural && listing.is_hidden();
  });
}

bool Inventory::Serves(std::string_view group, std::string_view plural) const {
  const std::string name = QualifiedName(group, plural);
  const bool is_built_in = group.find('.') == std::string_view::npos || group.ends_with(".k8s.io");
  return served_.contains(name) || (is_built_in && !not_served_.contains(name));
}

}  // namespace muster::check
