#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>
#include <absl/functional/function_ref.h>

#include "framework/plugin/host.h"
#include "framework/plugin/verdict.h"

namespace muster::gang {

// What is cached of every owner, whatever its kind.
struct OwnerObject {
  // `read` is the serialised form of all else that the caller uses of the object.
  OwnerObject(const k8s::ObjectMeta& meta, const std::string& read);
  // Notes the gangs that the pods of this template name. Call it only if the owner still wants pods.
  void NameGangs(const k8s::ObjectMeta& pod_template);

  Symbol ns;
  std::string name;
  std::string uid;
  int64_t created_at = 0;
  bool edited = false;  // The spec has changed since the object was created.
  bool deleting = false;
  std::optional<OwnerRef> controller;
  // The labels and annotations that count as if its pods had them.
  Labels label_marks;
  Labels marks;
  std::optional<int64_t> deadline;      // When its pods are ended, in Unix seconds.
  std::vector<std::string> gang_links;  // See GangLinksOf.
  size_t digest = 0;                    // It changes with all that is read of the object.
};

// Returns those of the labels or annotations that count on an owner.
Labels MarksAmong(const Labels& entries);
// Returns a key for each gang that these labels and annotations name.
std::vector<std::string> GangLinksOf(const Symbol& ns, const Labels& labels, const Labels& annotations);

// The cached objects of one kind.
class OwnerStore {
 public:
  explicit OwnerStore(const ResourceType& type)
      : type_(type), api_version_(type.ApiVersion()), kind_(type.kind) {}
  OwnerStore(const OwnerStore&) = delete;
  OwnerStore& operator=(const OwnerStore&) = delete;
  virtual ~OwnerStore() = default;

  // Returns null if the object does not exist or cannot be read. Valid until the next watch event.
  virtual const OwnerObject* FindObject(const Symbol& ns, const std::string& name) const = 0;
  // Why the kind cannot be read; empty if it can.
  virtual const std::string& unavailable() const = 0;

  const ResourceType& type() const { return type_; }
  bool IsKindOf(const OwnerRef& ref) const { return ref.kind == kind_ && ref.api_version == api_version_; }
  OwnerRef RefTo(const OwnerObject& object) const {
    return {api_version_, kind_, Symbol(object.name), Symbol(object.uid)};
  }

 protected:
  // No pod waits for a kind that is forbidden, so nothing else would show that gangs may go unseen.
  void WarnIfForbidden() const;

 private:
  const ResourceType& type_;
  Symbol api_version_;
  Symbol kind_;
};

// Follows a pod to its owners, of whichever kinds are watched.
class OwnerIndex {
 public:
  struct Listener {
    // Called with the ObjectKey or gang link of what has changed, or with "" if anything may have.
    std::function<void(const std::string&)> changed;
    // Called when any pod may belong to another gang than before.
    std::function<void()> regroup;
  };

  explicit OwnerIndex(PluginHost& host);

  PluginHost& host() const { return host_; }
  void Listen(Listener listener) { listeners_.push_back(std::move(listener)); }

  // These are for the stores. Pods name the owners of some kinds in a `label`, and not as their controller.
  void AddStore(const OwnerStore& store) { stores_.push_back(&store); }
  void AddLabel(const Symbol& label, const OwnerStore& store) { labelled_.emplace_back(label, &store); }
  void OnObjectChanged(const OwnerObject* before, const OwnerObject* after);
  void Notify(const std::string& key) const;
  // Call when a kind has been listed, or can no longer be read.
  void OnListed() const;

  // Returns a copy of the pod with its owners' marks, below its own; null if they have none.
  PodPtr WithMarks(const Pod& pod) const;
  // Returns the owner whose pods a size without a gang's name applies to: the outermost that states one, or
  // else the pod's controller. A ReplicaSet stands for its own controller, and so does an MPI launcher's Job.
  std::optional<OwnerRef> SizedOwnerOf(const Pod& pod) const;
  // Whether a cached owner of the pod is being deleted.
  bool IsAnyOwnerDeleted(const Pod& pod) const;
  // Appends the ObjectKeys of the pod's owners, those that are not cached included.
  void AddOwnerKeys(const Pod& pod, std::vector<std::string>& keys) const;
  // Whether an owner that has none of `pods` wants pods for a gang that the first of them names.
  bool AnyOtherNames(const std::vector<const Pod*>& pods) const;

  // Watches of different kinds are not ordered, so a new pod may be seen before the owner that makes it a
  // gang's member. Returns kWait, and asks the API server, until it is known that no such owner is on its
  // way.
  Verdict AwaitOwners(const Pod& pod) const;
  // Says why an owner of the pod cannot be read for now; empty if none is hit by an outage.
  std::string OutageFor(const Pod& pod) const;

 private:
  struct Link {
    const OwnerStore* store = nullptr;
    Symbol name;
    Symbol uid;  // Empty if the pod gives only the name.
    const OwnerObject* object = nullptr;
  };
  // The innermost owner comes first.
  using Chain = absl::InlinedVector<Link, 4>;
  struct Inquiry {
    bool absent = false;
    std::map<std::string, PodPtr> waiting;  // By UID.
    Timer forget;
  };

  void CountMarks(const OwnerObject& object, int sign);
  // Appends the controller and those above it, as far as their kinds are watched.
  void Follow(const Symbol& ns, const std::optional<OwnerRef>& controller, Chain& chain) const;
  Chain ChainOf(const Pod& pod) const;
  // Visits the owners whose marks count for the pod, the innermost first.
  void ForEachMarkedOwner(const Pod& pod, absl::FunctionRef<void(const OwnerObject&)> visit) const;
  void Ask(const std::string& key, const Symbol& ns, const Link& link) const;
  void WakePodsOf(Inquiry& inquiry) const;

  PluginHost& host_;
  std::vector<Listener> listeners_;
  std::vector<const OwnerStore*> stores_;
  std::vector<std::pair<Symbol, const OwnerStore*>> labelled_;
  int64_t marked_ = 0;  // How many owners have marks.
  absl::flat_hash_map<Symbol, int64_t> owners_by_mark_;
  // The UIDs of the owners that want pods for each gang link.
  absl::flat_hash_map<std::string, std::set<std::string>> naming_;
  // The owners that were asked for, by ObjectKey and then by kind and UID.
  mutable absl::flat_hash_map<std::string, std::map<std::string, Inquiry>> inquiries_;
};

}  // namespace muster::gang
