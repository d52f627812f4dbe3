#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "kube/http/exchange.h"

namespace muster::kube {

// One version of HTTP on one connection: bytes in, bytes out, no socket.
class Session {
 public:
  class Host {
   public:
    // There may be output to take, room for a request, or nothing more to do.
    virtual void OnSessionChanged() = 0;
    // The server has said that it did not and will not process `exchange`.
    virtual void OnRefused(std::shared_ptr<Exchange> exchange) = 0;

   protected:
    ~Host() = default;
  };

  Session() = default;
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  virtual ~Session() = default;

  virtual bool HasRoom() const = 0;
  // False once it will never take another request.
  virtual bool Reusable() const = 0;
  virtual bool Idle() const = 0;

  // Only while HasRoom().
  virtual void Submit(std::shared_ptr<Exchange> exchange) = 0;
  // Asks the peer for a sign of life. False if the protocol has no way to.
  virtual bool Ping() = 0;
  // After an error from either of these, only End may be called.
  virtual absl::Status Receive(std::string_view bytes) = 0;
  virtual absl::Status TakeOutput(std::string& output) = 0;
  // Finishes every exchange. `why` is OK if the peer closed the connection in good order.
  virtual void End(const absl::Status& why) = 0;
};

std::unique_ptr<Session> NewHttp1Session(Session::Host& host);
std::unique_ptr<Session> NewHttp2Session(Session::Host& host);

// `why`, or an error that stands for an orderly close in the middle of an exchange.
inline absl::Status Interrupted(const absl::Status& why) {
  return why.ok() ? absl::UnavailableError("the server closed the connection") : why;
}

}  // namespace muster::kube
