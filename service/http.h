#pragma once

#include <functional>
#include <string>
#include <vector>

namespace muster::service {

// Holds a credential: log only the method and the path.
struct HttpRequest {
  std::string method;
  std::string path;  // Without the query.
  std::string query;
  std::string authorization;  // The header; empty if there is none.
  // DER, leaf first. The client has proved that it holds the leaf's key; nobody has checked who signed it.
  std::vector<std::string> certificates;
  std::string address;  // The client's, without the port.
  // Whether the connection has closed, so that no answer is needed. Any thread.
  std::function<bool()> is_abandoned = [] { return false; };
};

struct HttpResponse {
  unsigned status = 200;
  std::string body;
  std::string content_type = "text/plain; charset=utf-8";
};

// Call it once, from any thread. It does nothing if the connection or the server is gone by then.
using Responder = std::function<void(HttpResponse)>;
// Runs on the server's thread, and must not block.
using HttpHandler = std::function<void(HttpRequest, Responder)>;

}  // namespace muster::service
