#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "kube/http/transport.h"

namespace muster::kube {

using Headers = std::vector<std::pair<std::string, std::string>>;

// What every request starts with. Requests share one, because it changes only with the credentials.
struct RequestPreamble {
  std::string authority;
  std::string target_prefix;
  Headers headers;  // Names in lower case.
};

// One request and its response. The pool and a connection share it, and hold it while they call it.
class Exchange {
 public:
  using DoneHandler = absl::AnyInvocable<void(const Exchange&, const HttpResponse&)>;

  Exchange(HttpRequest request, BodyHandler on_body, DoneHandler on_response)
      : request_(std::move(request)), on_body_(std::move(on_body)), on_response_(std::move(on_response)) {}

  const HttpRequest& request() const { return request_; }
  bool finished() const { return on_response_ == nullptr; }

  // `name` is in lower case; the code comes as ":status".
  void AddHeader(std::string_view name, std::string_view value);
  void AddBody(std::string_view bytes);
  // Reports the response, unless that has been done. Calls `stop_transfer` first, if it is set.
  void Finish(absl::Status error);

  Timer deadline;
  // Set by a connection while the response is still on its way.
  Task stop_transfer;
  // Set by a connection while it holds the body back.
  Task resume_transfer;
  std::shared_ptr<const RequestPreamble> preamble;  // Null until a connection has taken the request.
  int times_refused = 0;

 private:
  HttpRequest request_;
  BodyHandler on_body_;
  DoneHandler on_response_;
  HttpResponse response_;
};

// Load balancers commonly drop a connection that has been idle for a minute.
inline constexpr std::chrono::seconds kMaxConnectionIdle{50};

inline absl::Status ClosedByServer() { return absl::UnavailableError("the server closed the connection"); }

// What connections tell their pool, which must not destroy any of them inside these calls.
class ConnectionOwner {
 public:
  // A connection has opened or closed, or may have room for a request.
  virtual void OnConnectionChanged() = 0;
  // A connection did not open, or was lost with requests on it. Returns the error to give those requests.
  virtual absl::Status OnConnectionFailed(const absl::Status& why, bool had_opened) = 0;
  // The server has chosen another protocol than HTTP/2 in the TLS handshake.
  virtual void OnHttp2Declined() = 0;
  // The server has said that it did not and will not process `exchange`.
  virtual void OnRefused(std::shared_ptr<Exchange> exchange) = 0;

 protected:
  ~ConnectionOwner() = default;
};

}  // namespace muster::kube
