#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "proto/api_server.h"

namespace muster::sim {

// Returns the resourceVersion of a stored object. A later change has a higher one.
uint64_t VersionOf(const Object& object);

// The objects of a simulated cluster, and the API server's rules for changing them.
class ObjectStore {
 public:
  // `before` is null for a new object and `after` for a deleted one.
  using Listener = std::function<void(const ResourceType&, const Object& before, const Object& after)>;

  // `now` returns the Unix time.
  ObjectStore(Listener listener, std::function<int64_t()> now)
      : listener_(std::move(listener)), now_(std::move(now)) {}

  // Stores a copy without any check, as a controller or user would. It keeps the UID of the object that it
  // replaces, or gets a new one, unless it has its own.
  void Put(const ResourceType& type, const google::protobuf::Message& object);
  void Delete(const ResourceType& type, std::string_view ns, std::string_view name);

  // Takes all objects of `other` into this empty store, in the order in which they were last stored.
  void CopyFrom(const ObjectStore& other);

  // Null if there is no such object.
  Object Find(const ResourceType& type, std::string_view ns, std::string_view name) const;
  template <typename Message>
  std::shared_ptr<const Message> Get(const ResourceType& type, std::string_view ns,
                                     std::string_view name) const {
    return std::static_pointer_cast<const Message>(Find(type, ns, name));
  }
  // In the order of namespace and name.
  std::vector<Object> List(const ResourceType& type) const;

  // From now on, a client's delete only marks a pod as terminating, and the pod stays until Delete().
  // `grace_period_end` gives its deletionTimestamp, in Unix seconds.
  void DeletePodsGracefully(std::function<int64_t()> grace_period_end) {
    grace_period_end_ = std::move(grace_period_end);
  }

  // Carries out a client's request, with its preconditions.
  ApiReply Execute(const ApiRequest& request);

 private:
  using MutableObject = std::shared_ptr<google::protobuf::Message>;

  Object Store(const ResourceType& type, MutableObject object);
  void DeleteForClient(const ApiRequest& request, const Object& current);
  ApiReply Evict(const ApiRequest& request, const Object& current);
  ApiReply Bind(const ApiRequest& request, const Object& current);
  ApiReply Patch(const ApiRequest& request, const Object& current);

  Listener listener_;
  std::function<int64_t()> now_;
  std::map<const ResourceType*, std::map<std::string, Object, std::less<>>> objects_;
  uint64_t version_ = 0;
  std::function<int64_t()> grace_period_end_;
};

}  // namespace muster::sim
