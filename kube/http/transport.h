#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <absl/functional/any_invocable.h>
#include <absl/status/status.h>

#include "base/event_loop.h"

namespace muster::kube {

// Lets the sender of a request follow it while it is under way.
struct RequestHandle {
  int code = 0;  // The response's status code, once its head has arrived.
  // Ends the exchange with an error, unless it has ended. The response handler runs before this returns.
  std::function<void()> cancel = [] {};
  // While this is set, the server gets no leave to send more of a paced body. Call `resume` after clearing
  // it.
  bool held_back = false;
  std::function<void()> resume = [] {};
};

struct HttpRequest {
  std::string_view method = "GET";  // Must be a string literal.
  std::string target;               // Path and query, escaped.
  std::string accept;
  std::string if_none_match;
  std::string_view content_type;  // A string literal, or empty without a body.
  std::string body;
  Duration timeout = std::chrono::seconds(70);   // Covers the whole exchange.
  size_t max_response_bytes = size_t{1} << 30U;  // A streamed body has no limit.
  std::shared_ptr<RequestHandle> handle;         // Optional; the transport fills it in.
  bool paced = false;  // The body can be held back through `handle`. Only HTTP/2 does that.
};

struct HttpResponse {
  absl::Status error;   // Why the response is missing or cut short.
  int code = 0;         // 0 if no head arrived.
  bool unsent = false;  // The request never reached a connection.
  std::string content_type;
  std::string etag;
  std::optional<std::chrono::seconds> retry_after;
  std::string body;
};

using ResponseHandler = absl::AnyInvocable<void(const HttpResponse&)>;
// Takes the body of a 200 response as it arrives; returns false to end the exchange, without an error.
using BodyHandler = absl::AnyInvocable<bool(const HttpResponse& head, std::string_view bytes)>;

// Requests to one server. Used on one loop.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  // Calls `on_response` once, and never before returning, unless the transport is destroyed first.
  // `on_body` may be empty.
  virtual void Start(HttpRequest request, BodyHandler on_body, ResponseHandler on_response) = 0;

  // Whether a connection that silently dies under a quiet response is noticed.
  virtual bool NoticesDeadConnections() const = 0;
};

}  // namespace muster::kube
