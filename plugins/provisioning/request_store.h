#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "framework/cluster/partial_mirror.h"
#include "framework/plugin/host.h"
#include "framework/plugin/version_switch.h"
#include "plugins/provisioning/demand.h"
#include "proto/kinds/autoscaling.pb.h"

namespace muster::provisioning {

// One attempt to get nodes for a job: a ProvisioningRequest, or a CapacityBuffer for each pod set, and their
// PodTemplates. Its objects carry all of this but the templates, so that a new leader can adopt it.
struct Request {
  std::string Name() const;

  Symbol ns;
  std::string job;     // A digest of the unit's key.
  std::string demand;  // A digest of the templates and their counts.
  int64_t attempt = 0;
  std::optional<Labels::Entry> domain;
};

// What the autoscaler has said of a request.
struct RequestStatus {
  enum class Phase : uint8_t { kUnseen, kUnanswered, kAccepted, kNoCapacity, kProvisioned, kFailed };

  Phase phase = Phase::kUnseen;
  std::string detail;
};

// Keeps the API server's objects in step with one profile's requests. Whatever of theirs no request wants is
// deleted, so a crash at any point leaves nothing behind.
class RequestStore {
 public:
  // Construct it along with the plugin. `args` must outlive it. `on_change` gets Request::job.
  RequestStore(const Args& args, PluginHost& host, std::function<void(const std::string&)> on_change);

  void StartLeading();
  std::string_view kind() const { return args_.uses_buffers() ? "CapacityBuffer" : "ProvisioningRequest"; }
  // Why no request can be made; empty if one can.
  std::string unavailable() const;
  bool empty() const { return seen_.empty() && wanted_.empty(); }

  // Returns the latest request that exists for the job.
  std::optional<Request> Find(const Symbol& ns, const std::string& job) const;
  // Has the request made, unless it exists, in place of the job's others. `owner` is deleted with the job.
  void Want(const Request& request, const Demand& demand, const std::optional<OwnerRef>& owner);
  void Drop(const std::string& job);
  // The job must have a wanted request. One that the API server refuses has failed.
  RequestStatus StatusOf(const std::string& job) const;
  // Whether that is why it has failed.
  bool WasRefused(const std::string& job) const { return wanted_.at(job).is_refused; }

 private:
  // An object with Muster's label.
  struct Seen {
    k8s::ObjectMeta meta;
    k8s::NodeRequestStatus status;
  };
  // A job, whether the object is a template, and its ObjectKey.
  using SeenKey = std::tuple<std::string, bool, std::string>;
  struct Wanted {
    Request request;
    std::vector<Object> templates;
    std::vector<Object> requests;
    size_t created = 0;  // How many of both, in that order.
    bool is_sending = false;
    bool was_seen = false;
    std::string error;  // That of the last write, if it failed.
    bool is_refused = false;
  };

  template <typename Wire>
  static std::optional<Seen> Read(const Wire& wire);
  void OnSeen(const Seen& object, bool is_template, int sign);
  void OnRequestEvent(const WatchEvent& event);
  k8s::ObjectMeta MetaFor(const Request& request, const std::string& name,
                          const std::optional<OwnerRef>& owner) const;
  void Sync(const std::string& job);
  void CreateNext(Wanted& wanted);
  void Delete(const SeenKey& key, const Seen& object);
  void SyncLater();

  const Args& args_;
  PluginHost& host_;
  std::function<void(const std::string&)> on_change_;
  std::map<SeenKey, Seen> seen_;
  std::map<std::string, Wanted> wanted_;
  std::set<std::string> deleting_;  // By UID.
  // Until then, objects of jobs that this leader has not met may yet be adopted.
  TimePoint adoption_ends_ = TimePoint::max();
  std::set<std::string> met_;
  Timer later_;
  std::string requests_unavailable_;
  std::string templates_unavailable_;
  PartialMirror<k8s::StoredPodTemplate, Seen> templates_;
  PartialMirror<k8s::ProvisioningRequest, Seen> requests_;
  PartialMirror<k8s::CapacityBuffer, Seen> buffers_;
  VersionSwitch versions_;
};

// Returns Request::demand.
std::string DigestOf(const Demand& demand);

}  // namespace muster::provisioning
