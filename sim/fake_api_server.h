#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "base/event_loop.h"
#include "proto/api_server.h"
#include "sim/object_store.h"

namespace muster::sim {

// A fault to inject into one request.
struct Fault {
  // How long the request takes to reach the server.
  Duration delay{};
  // What the client gets instead of the real reply; code 0 is a lost reply.
  std::optional<ApiReply> reply;
  // Whether the request is carried out although `reply` replaces its answer.
  bool takes_effect = false;
};

// An in-memory API server. Any number of clients may connect; it must outlive them.
class FakeApiServer {
 public:
  explicit FakeApiServer(EventLoop& loop);
  FakeApiServer(const FakeApiServer&) = delete;
  FakeApiServer& operator=(const FakeApiServer&) = delete;
  ~FakeApiServer();

  // Destroying the client simulates a crash: its requests in flight are lost, and no handler runs again.
  std::unique_ptr<ApiServer> Connect();

  ObjectStore& store() { return store_; }
  const ObjectStore& store() const { return store_; }
  // From now on, a deleted pod terminates with this grace period, and stays until the store deletes it.
  void DeletePodsGracefully(absl::Duration grace = absl::Hours(24)) {
    store_.DeletePodsGracefully([this, grace] { return absl::ToUnixSeconds(loop_.WallNow() + grace); });
  }

  // Makes this empty server serve what `other` serves now. Later changes to either stay its own.
  void CopyFrom(const FakeApiServer& other);

  // `inject` sees every request as it is sent.
  void SetFaults(std::function<Fault(const ApiRequest&)> inject) { inject_ = std::move(inject); }
  // Holds back the watch events of a type until ResumeWatches().
  void PauseWatches(const ResourceType& type) { paused_.insert(&type); }
  void ResumeWatches(const ResourceType& type);
  // Acts like a 410 Gone: the events not yet delivered are lost, and the watchers list again.
  void ExpireWatches(const ResourceType& type);
  // Every type is served until this says otherwise.
  void SetServed(const ResourceType& type, bool served,
                 std::string why_not = "the cluster does not serve it");
  bool Serves(const ResourceType& type) const { return !unserved_.contains(&type); }

  // What the clients watch, in the order in which they asked.
  std::vector<WatchSpec> watches() const;

 private:
  class Client;
  struct Watcher;

  void OnChange(const ResourceType& type, const Object& before, const Object& after);
  void StartList(Watcher& watcher);
  void ScheduleDelivery(Watcher& watcher);

  EventLoop& loop_;
  ObjectStore store_;
  std::function<Fault(const ApiRequest&)> inject_;
  std::list<Watcher*> watchers_;
  std::set<const ResourceType*> paused_;
  std::map<const ResourceType*, std::string> unserved_;
};

}  // namespace muster::sim
