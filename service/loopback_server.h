#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include <absl/status/statusor.h>

#include "service/http.h"

namespace muster::service {

// Serves one page over plain HTTP on 127.0.0.1, on a thread of its own, to the browser of the user who
// started it. The page's path is a secret, which keeps out the machine's other users. Requests that name
// another host, or that a browser makes for another site, are refused. Destroying it closes all.
class LoopbackServer {
 public:
  // Port 0 takes a free one. `handler` gets only the GET and HEAD requests for the page.
  static absl::StatusOr<std::unique_ptr<LoopbackServer>> Start(uint16_t port, HttpHandler handler);

  LoopbackServer() = default;
  LoopbackServer(const LoopbackServer&) = delete;
  LoopbackServer& operator=(const LoopbackServer&) = delete;
  virtual ~LoopbackServer() = default;

  virtual std::string url() const = 0;
};

}  // namespace muster::service
