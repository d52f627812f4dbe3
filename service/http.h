#pragma once

#include <functional>
#include <string>

namespace muster::service {

struct HttpRequest {
  std::string method;
  std::string path;  // Without the query.
};

struct HttpResponse {
  unsigned status = 200;
  std::string body;
  std::string content_type = "text/plain; charset=utf-8";
};

// Runs on the server's thread, and must not block.
using HttpHandler = std::function<HttpResponse(const HttpRequest&)>;

}  // namespace muster::service
