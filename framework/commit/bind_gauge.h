#pragma once

#include <functional>
#include <utility>

#include "proto/api_server.h"

namespace muster {

// Counts the requests in the bind lane.
class BindGauge final : public ApiServer {
 public:
  BindGauge(ApiServer& api, std::function<void()> on_room) : api_(api), on_room_(std::move(on_room)) {}

  void Watch(WatchSpec spec, WatchHandler handler) override {
    api_.Watch(std::move(spec), std::move(handler));
  }
  void Send(ApiRequest request, ReplyHandler on_reply) override {
    if (request.lane != Lane::kBind) {
      api_.Send(std::move(request), std::move(on_reply));
      return;
    }
    ++in_flight_;
    api_.Send(std::move(request), [this, on_reply = std::move(on_reply)](const ApiReply& reply) mutable {
      if (in_flight_-- == kMostBindsInFlight) on_room_();
      on_reply(reply);
    });
  }
  bool has_room() const { return in_flight_ < kMostBindsInFlight; }

 private:
  // Deciding further ahead than this would only put later, more urgent pods behind a long line of binds.
  static constexpr size_t kMostBindsInFlight = 256;

  ApiServer& api_;
  std::function<void()> on_room_;
  size_t in_flight_ = 0;
};

}  // namespace muster
