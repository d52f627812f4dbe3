#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "tests/kube/fixtures.h"

namespace muster::kube::fixtures {

struct MockRequest {
  // Names in lower case, with ":method" and ":path" in either version of HTTP.
  std::map<std::string, std::string> headers;
  std::string body;
  std::string client_name;     // From its certificate.
  std::string proxy_greeting;  // What the client said to the proxy on this connection.
  int connection = 0;          // Counts from 1.

  std::string operator[](const std::string& name) const {
    return headers.contains(name) ? headers.at(name) : "";
  }
};

struct MockResponse {
  enum class Then : uint8_t {
    kEnd,
    kStayOpen,    // The body never ends, as a watch's.
    kFallSilent,  // As kStayOpen, and the connection answers nothing more, not even pings.
    kHangUp,      // Instead of answering.
    kGoAway,      // Instead of answering: an HTTP/2 GOAWAY that disowns this request.
  };
  int code = 200;
  std::string body = "{}";
  std::string retry_after;
  Then then = Then::kEnd;
};

// A small HTTP server on a free loopback port, with a thread for each connection.
class MockServer {
 public:
  enum class Protocol : uint8_t { kPlainHttp1, kTlsHttp1, kHttp2 };
  // The server first plays such a proxy on each connection, and then the server behind it.
  enum class Proxy : uint8_t { kNone, kConnect, kSocks5 };
  // Runs on the server's threads, one call at a time.
  using Handler = std::function<MockResponse(const MockRequest&)>;

  // The name in its certificate, beside 127.0.0.1.
  static constexpr const char* kName = "api.test";

  MockServer(Protocol protocol, Handler handler, Proxy proxy = Proxy::kNone);
  MockServer(const MockServer&) = delete;
  MockServer& operator=(const MockServer&) = delete;
  ~MockServer();

  std::string address() const;
  std::string url() const;
  const std::string& certificate() const { return keys_.certificate; }
  std::vector<MockRequest> requests() const;

 private:
  void Serve(int socket, int number);

  Protocol protocol_;
  Proxy proxy_;
  Handler handler_;
  KeyPair keys_ = NewKeyPair(kName);
  int listener_;
  uint16_t port_ = 0;
  mutable std::mutex mutex_;
  std::vector<MockRequest> requests_;  // Guarded by mutex_.
  // The accepting thread's, until it has ended.
  std::vector<int> sockets_;
  std::vector<std::thread> threads_;
  std::thread acceptor_;
};

}  // namespace muster::kube::fixtures
