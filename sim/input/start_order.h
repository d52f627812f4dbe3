#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include "proto/pod.pb.h"
#include "sim/fake_api_server.h"

namespace muster::sim {

// What a controller waits for before it creates an object.
struct Await {
  std::string set;              // Names some pods; see Turn::sets.
  std::optional<int64_t> pods;  // How many of them must run. By default, all.
  bool complete = false;        // They must all have run to their end.
};

// An object's place in its job's start order.
struct Turn {
  std::vector<std::string> sets;  // The names under which others wait for this pod.
  std::vector<Await> after;
  bool after_any = false;     // One of `after` is enough.
  std::string role = "main";  // The pod set that Kueue would count the pod in.
};

// Stands in for the controllers that create some pods only once others run. A pod is ready as soon as it has
// a node. The server and the loop must outlive this object.
class StartOrder {
 public:
  // A pod whose turn has not come.
  struct AbsentPod {
    const k8s::Pod* pod = nullptr;
    std::string awaited;  // The name of a pod that it waits for, in the same namespace.
  };

  StartOrder(FakeApiServer& server, EventLoop& loop) : server_(server), loop_(loop) {}
  StartOrder(const StartOrder&) = delete;
  StartOrder& operator=(const StartOrder&) = delete;

  // Stores the object now if it waits for nothing, and otherwise when its turn comes. A pod needs its UID.
  void Add(const ResourceType& type, const google::protobuf::Message& object, const Turn& turn);
  // Call this once all objects are added, as only then is it known how many pods each set has.
  void Begin();

  // Makes this empty order wait for what `other` waits for, on a copy of its server.
  void CopyFrom(const StartOrder& other);
  // Applies `edit` to each pod whose turn has not come.
  void EditAbsentPods(absl::FunctionRef<void(k8s::Pod&)> edit);

  // Says that a pod has a node. Binds that reach the store are seen without this.
  void OnPlaced(const std::string& uid, const std::string& node);
  // Lets the running pods succeed whose end a later stage waits for.
  void CompleteStages();

  // How many objects have been stored after a wait.
  int64_t released() const { return released_; }
  bool HasCompleted(const std::string& uid) const;
  // In the order in which they were added.
  std::vector<AbsentPod> AbsentPods() const;

 private:
  struct Member {
    std::string ns;
    std::string name;
    std::vector<std::string> sets;
    std::string node;
    bool completed = false;
  };
  struct Set {
    std::vector<std::string> uids;
    int64_t running = 0;
    // The indexes into later_ of those who wait: by the number of running pods that they need, and for the
    // end.
    std::multimap<int64_t, size_t> on_running;
    std::vector<size_t> on_complete;
  };
  struct Later {
    const ResourceType* type = nullptr;
    std::unique_ptr<google::protobuf::Message> object;  // Null once it is stored.
    std::vector<Await> after;
    size_t unmet = 0;
  };

  void Meet(size_t later);
  void Complete(Member& member);

  FakeApiServer& server_;
  EventLoop& loop_;
  absl::flat_hash_map<std::string, Member> members_;  // By UID.
  std::map<std::string, Set> sets_;
  std::vector<Later> later_;
  size_t begun_ = 0;
  int64_t released_ = 0;
  std::unique_ptr<ApiServer> client_;
};

}  // namespace muster::sim
