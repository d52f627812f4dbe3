#include "service/http_messages.h"

namespace muster::service {

namespace http = boost::beast::http;

HttpMessages::HttpMessages() {
  parser.header_limit(kMaxHeaderBytes);
  parser.body_limit(kMaxBodyBytes);
}

HttpResponse HttpMessages::RefusalFor(const boost::system::error_code& error) {
  if (error == http::error::header_limit)
    return {.status = 431, .body = "the request's header is too large\n"};
  if (error == http::error::body_limit) return {.status = 413, .body = "the request's body is too large\n"};
  return {.status = 400, .body = "not a valid HTTP request\n"};
}

HttpRequest HttpMessages::Request() const {
  const auto& request = parser.get();
  const std::string target(request.target());
  const size_t mark = target.find('?');
  return {.method = std::string(request.method_string()),
          .path = target.substr(0, mark),
          .query = mark == std::string::npos ? "" : target.substr(mark + 1),
          .authorization = std::string(request[http::field::authorization])};
}

void HttpMessages::SetResponse(HttpResponse answer) {
  response.result(answer.status);
  response.keep_alive(false);
  response.set(http::field::content_type, answer.content_type);
  response.set("X-Content-Type-Options", "nosniff");
  response.set(http::field::cache_control, "no-store");
  if (answer.status == 401) response.set(http::field::www_authenticate, "Bearer");
  response.content_length(answer.body.size());
  if (parser.get().method() != http::verb::head) response.body() = std::move(answer.body);
}

}  // namespace muster::service
