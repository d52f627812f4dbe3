#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/event_loop.h"
#include "kube/net/byte_stream.h"

namespace muster::kube {

// An EventLoop that also drives sockets, on whichever thread calls Run(). A turn takes all the input that is
// ready and then runs timers, so After(0) gathers the work of one turn.
class IoLoop final : public EventLoop {
 public:
  IoLoop();
  ~IoLoop() override;

  TimePoint Now() const override { return std::chrono::steady_clock::now(); }
  absl::Time WallNow() const override;
  void Post(Task task) override;

  void Run();
  // Makes Run() return after the tasks posted so far. Any thread.
  void Stop();

  // Leaves input unread for a moment, so that a busy stream of small replies costs one wake-up for many.
  void RestBeforeNextTurn(Duration rest) { rest_ = rest; }

  // A stream that resolves `host` and tries its addresses in turn. The loop outlives it.
  std::unique_ptr<ByteStream> NewTcpStream(std::string host, uint16_t port);

 private:
  struct Reactor;
  std::unique_ptr<Reactor> reactor_;
  Duration rest_{};
  bool running_ = false;
};

}  // namespace muster::kube
