#pragma once

#include <functional>
#include <memory>
#include <string>

#include <absl/container/flat_hash_map.h>
#include <absl/status/status.h>

#include "base/thread_loop.h"
#include "proto/api_server.h"

namespace muster::race {

// The distinct pods that a watch has named, and when.
struct Sightings {
  int count() const { return static_cast<int>(pods.size()); }

  absl::flat_hash_map<std::string, TimePoint> pods;
  bool synced = false;
  TimePoint first;
  TimePoint last;
};

// A client, and the means to wait on it.
class Track {
 public:
  // What it sends is JSON, or else protobuf.
  absl::Status Connect(const std::string& kubeconfig, bool sends_json);

  EventLoop& loop() { return loop_; }
  TimePoint Now() const { return loop_.Now(); }
  void RunUntil(const std::function<bool()>& done);

  void Send(ApiRequest request);
  // Sends `count` requests and waits for them. Returns failure().
  absl::Status SendAll(int count, const std::function<ApiRequest(int)>& make);
  // The first of any request.
  const absl::Status& failure() const { return failure_; }

  std::shared_ptr<const Sightings> Watch(WatchSpec spec, const std::string& (*pod_of)(const Object&));

 private:
  ThreadLoop loop_;
  std::unique_ptr<ApiServer> api_;
  int unanswered_ = 0;
  absl::Status failure_;
};

}  // namespace muster::race
