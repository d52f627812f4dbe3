#pragma once

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "service/http.h"

namespace muster::service {

// One small request and its reply, as Beast reads and writes them.
struct HttpMessages {
  static constexpr uint32_t kMaxHeaderBytes = 16384;
  static constexpr uint64_t kMaxBodyBytes = 16384;

  HttpMessages();

  // Returns the reply to a request that could not be read.
  static HttpResponse RefusalFor(const boost::system::error_code& error);
  // Returns what the request itself says, without what is known of the connection.
  HttpRequest Request() const;
  void SetResponse(HttpResponse answer);

  boost::beast::flat_buffer buffer{kMaxHeaderBytes + kMaxBodyBytes};
  boost::beast::http::request_parser<boost::beast::http::string_body> parser;
  boost::beast::http::response<boost::beast::http::string_body> response;
};

}  // namespace muster::service
