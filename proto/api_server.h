#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <absl/functional/any_invocable.h>

#include "proto/resource_type.h"

namespace muster {

// The priority classes of requests, highest first. Within a lane, requests for one namespace, type and
// subresource are sent in order.
enum class Lane : uint8_t { kLease, kBind, kStatus, kEvent };

// Custom resources take no strategic patch, only a plain merge patch, which replaces lists whole.
// kApply is a forced server-side apply, which can set one entry of such a list.
enum class Verb : uint8_t { kGet, kCreate, kUpdate, kStrategicPatch, kMergePatch, kDelete, kApply };

struct ApiRequest {
  Verb verb = Verb::kGet;
  Lane lane = Lane::kStatus;
  const ResourceType* type = nullptr;
  std::string ns;                           // Empty for a cluster-wide object.
  std::string name;                         // Empty to create in the collection.
  std::string subresource;                  // "binding", "eviction", "status" or empty.
  Object body;                              // For kCreate and kUpdate.
  const ResourceType* body_type = nullptr;  // Only where it differs from `type`, as a Binding does.
  std::string patch;                        // JSON, for the patch verbs.
  bool decode_reply = false;                // Fill ApiReply::object on success.
  bool whole = false;                       // Decode that object as a k8s::WholeObject.
};

struct ApiReply {
  // The HTTP status, or 0 if no answer came; the request may then have taken effect or not.
  int code = 0;
  std::string reason;   // Status.reason, such as "AlreadyExists".
  std::string message;  // What went wrong, in words.
  Object object;

  bool ok() const { return code >= 200 && code < 300; }
  // Whether the server answered that it did nothing, and would answer the same again.
  bool refused() const { return code >= 400 && code < 500 && code != 401 && code != 408 && code != 429; }
};
using ReplyHandler = absl::AnyInvocable<void(const ApiReply&)>;

struct WatchSpec {
  const ResourceType* type = nullptr;
  std::string field_selector;
  // If set, a type that the cluster does not serve, forbids, or keeps failing to list is reported as
  // kUnavailable, and retried. Of optional watches that differ only in their version, all but the newest that
  // is served may be unavailable too.
  bool optional = false;
  // The objects come as k8s::WholeObject, with the fields that our schema leaves out.
  bool whole = false;
  std::string ns;  // Empty for all namespaces.
  // The objects are many, so their list comes as a stream where the server can send one.
  bool streams_list = false;
};

struct WatchEvent {
  enum class Type : uint8_t {
    kListStart,    // Every object follows as kUpsert, then kListEnd. May come again before kListEnd.
    kListEnd,      // Objects not seen since the last kListStart are gone.
    kUpsert,       // Added or changed. A new UID under a known name is a new object.
    kDelete,       // Deleted, or no longer selected.
    kUnavailable,  // Optional watches only; `message` says why. A kListStart follows when the type is back.
  };
  Type type = Type::kUpsert;
  Object object;
  std::string message;
};
using WatchHandler = std::function<void(std::vector<WatchEvent>)>;

// The scheduler's interface to the cluster: kube/ implements it for a real API server, sim/ in memory.
//
// All calls are made on one EventLoop, and handlers run on that loop, never inside the call that registers
// them. No handler runs after the ApiServer is destroyed; whatever handlers refer to must outlive it, or the
// loop's last turn.
class ApiServer {
 public:
  ApiServer() = default;
  ApiServer(const ApiServer&) = delete;
  ApiServer& operator=(const ApiServer&) = delete;
  virtual ~ApiServer() = default;

  // Lists and then watches indefinitely, recovering from any failure.
  virtual void Watch(WatchSpec spec, WatchHandler handler) = 0;

  // Calls `on_reply` exactly once, within a bounded time after the request leaves its lane. A request that
  // the server asks to have repeated later (Retry-After) is repeated; any other retry is the caller's.
  virtual void Send(ApiRequest request, ReplyHandler on_reply) = 0;
};

}  // namespace muster
