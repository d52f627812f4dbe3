#include "tests/kube/mock_server.h"

#include <array>
#include <csignal>
#include <memory>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <nghttp2/nghttp2.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/check.h"
#include "base/text.h"

namespace muster::kube::fixtures {
namespace {

using Then = MockResponse::Then;

// The server's end of one connection. Reads block, and return less than was asked for at its end.
class Peer {
 public:
  explicit Peer(int socket) : socket_(socket) {}

  std::string ReadSome(size_t most = 16384) {
    std::string bytes(most, '\0');
    const ssize_t size = ssl_ ? SSL_read(ssl_.get(), bytes.data(), static_cast<int>(most))
                              : recv(socket_, bytes.data(), most, 0);
    bytes.resize(std::max<ssize_t>(size, 0));
    return bytes;
  }

  std::string Read(size_t size) {
    std::string bytes;
    for (std::string more; bytes.size() < size && !(more = ReadSome(size - bytes.size())).empty();)
      bytes += more;
    return bytes;
  }

  // A length byte, and that many more.
  std::string ReadCounted() {
    const std::string length = Read(1);
    return length.empty() ? "" : Read(static_cast<unsigned char>(length[0]));
  }

  std::string ReadHead() {
    std::string head;
    for (std::string byte; !head.ends_with("\r\n\r\n"); head += byte) {
      byte = Read(1);
      if (byte.empty()) return "";
    }
    return head;
  }

  void Write(const std::string& bytes) {
    if (ssl_) {
      SSL_write(ssl_.get(), bytes.data(), static_cast<int>(bytes.size()));
    } else {
      send(socket_, bytes.data(), bytes.size(), 0);
    }
  }

  void IgnoreAllElse() {
    while (!ReadSome().empty()) {
    }
  }

  // Any client certificate is welcome; `client_name` gets its name.
  bool StartTls(const KeyPair& keys, bool http2, std::string& client_name) {
    const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_server_method()),
                                                                    SSL_CTX_free);
    const std::string pem = keys.certificate + keys.key;
    BIO* reader = BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size()));
    X509* certificate = PEM_read_bio_X509(reader, nullptr, nullptr, nullptr);
    EVP_PKEY* key = PEM_read_bio_PrivateKey(reader, nullptr, nullptr, nullptr);
    SSL_CTX_use_cert_and_key(context.get(), certificate, key, nullptr, 1);
    EVP_PKEY_free(key);
    X509_free(certificate);
    BIO_free(reader);
    SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, [](int, X509_STORE_CTX*) { return 1; });
    if (http2) SSL_CTX_set_alpn_select_cb(context.get(), ChooseFirstOffer, nullptr);
    ssl_.reset(SSL_new(context.get()));
    SSL_set_fd(ssl_.get(), socket_);
    if (SSL_accept(ssl_.get()) != 1) return false;
    if (const X509* client = SSL_get0_peer_certificate(ssl_.get())) {
      std::array<char, 64> name{};
      X509_NAME_get_text_by_NID(X509_get_subject_name(client), NID_commonName, name.data(), name.size());
      client_name = name.data();
    }
    return true;
  }

 private:
  static int ChooseFirstOffer(SSL*, const unsigned char** chosen, unsigned char* size,
                              const unsigned char* offers, unsigned, void*) {
    *size = offers[0];
    *chosen = offers + 1;
    return SSL_TLSEXT_ERR_OK;
  }

  int socket_;
  std::unique_ptr<SSL, decltype(&SSL_free)> ssl_{nullptr, SSL_free};
};

// Insists on a login, and expects a host name. Returns "user:password@host:port".
std::string PlaySocksProxy(Peer& peer) {
  peer.Read(1);
  peer.ReadCounted();
  peer.Write({5, 2});
  peer.Read(1);
  const std::string user = peer.ReadCounted();
  const std::string password = peer.ReadCounted();
  peer.Write({1, 0});
  peer.Read(4);
  const std::string host = peer.ReadCounted();
  const std::string port = peer.Read(2) + "  ";
  peer.Write({5, 0, 0, 1, 0, 0, 0, 0, 0, 0});
  return Cat(user, ":", password, "@", host, ":",
             (static_cast<unsigned char>(port[0]) * 256) + static_cast<unsigned char>(port[1]));
}

void ServeHttp1(Peer& peer, const MockRequest& blank, const MockServer::Handler& answer) {
  for (std::string head; !(head = peer.ReadHead()).empty();) {
    MockRequest request = blank;
    const std::vector<std::string> lines = absl::StrSplit(head, "\r\n", absl::SkipEmpty());
    const std::vector<std::string> words = absl::StrSplit(lines.at(0), ' ');
    request.headers = {{":method", words.at(0)}, {":path", words.at(1)}};
    for (const std::string& line : lines) {
      const std::pair<std::string, std::string> header = absl::StrSplit(line, absl::MaxSplits(": ", 1));
      request.headers[absl::AsciiStrToLower(header.first)] = header.second;
    }
    request.body = peer.Read(std::stoul("0" + request["content-length"]));
    const MockResponse response = answer(request);
    if (response.then == Then::kHangUp) return;
    peer.Write(Cat("HTTP/1.1 ", response.code,
                   " X\r\nContent-Type: application/json\r\nTransfer-Encoding: chunked\r\n",
                   response.retry_after.empty() ? "" : Cat("Retry-After: ", response.retry_after, "\r\n"),
                   "\r\n", absl::Hex(response.body.size()), "\r\n", response.body, "\r\n",
                   response.then == Then::kEnd ? "0\r\n\r\n" : ""));
    if (response.then != Then::kEnd) peer.IgnoreAllElse();
  }
}

class Http2Peer {
 public:
  Http2Peer(MockRequest blank, MockServer::Handler answer)
      : blank_(std::move(blank)), answer_(std::move(answer)) {}

  void Serve(Peer& peer) {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, OnHeader);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, OnData);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, OnFrame);
    nghttp2_session* session = nullptr;
    nghttp2_session_server_new(&session, callbacks, this);
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, nullptr, 0);
    for (std::string input; !(input = peer.ReadSome()).empty();) {
      nghttp2_session_mem_recv(session, reinterpret_cast<const uint8_t*>(input.data()), input.size());
      if (last_ == Then::kHangUp) break;
      const uint8_t* output = nullptr;
      for (ssize_t size = 0; (size = nghttp2_session_mem_send(session, &output)) > 0;)
        peer.Write({output, output + size});
      if (last_ == Then::kFallSilent) peer.IgnoreAllElse();
    }
    nghttp2_session_del(session);
  }

 private:
  struct Stream {
    MockRequest request;
    MockResponse response;
  };

  static Stream& StreamAt(void* self, int32_t id) {
    auto& server = *static_cast<Http2Peer*>(self);
    return server.streams_.try_emplace(id, Stream{.request = server.blank_}).first->second;
  }

  static int OnHeader(nghttp2_session*, const nghttp2_frame* frame, const uint8_t* name, size_t name_size,
                      const uint8_t* value, size_t value_size, uint8_t, void* self) {
    StreamAt(self, frame->hd.stream_id).request.headers[{name, name + name_size}] = {value,
                                                                                     value + value_size};
    return 0;
  }

  static int OnData(nghttp2_session*, uint8_t, int32_t id, const uint8_t* bytes, size_t size, void* self) {
    StreamAt(self, id).request.body.append(bytes, bytes + size);
    return 0;
  }

  static int OnFrame(nghttp2_session* session, const nghttp2_frame* frame, void* self) {
    const int32_t id = frame->hd.stream_id;
    if (id == 0 || (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) == 0) return 0;
    auto& server = *static_cast<Http2Peer*>(self);
    Stream& stream = StreamAt(self, id);
    stream.response = server.answer_(stream.request);
    server.last_ = stream.response.then;
    if (server.last_ == Then::kGoAway) {
      return nghttp2_submit_goaway(session, NGHTTP2_FLAG_NONE, std::max(id - 2, 0), NGHTTP2_NO_ERROR, nullptr,
                                   0);
    }
    std::vector<std::pair<std::string, std::string>> texts = {{":status", Cat(stream.response.code)},
                                                              {"content-type", "application/json"},
                                                              {"retry-after", stream.response.retry_after}};
    std::vector<nghttp2_nv> headers;
    for (auto& [name, value] : texts) {
      if (value.empty()) continue;
      headers.push_back({reinterpret_cast<uint8_t*>(name.data()), reinterpret_cast<uint8_t*>(value.data()),
                         name.size(), value.size(), NGHTTP2_NV_FLAG_NONE});
    }
    const nghttp2_data_provider body{.source = {}, .read_callback = ReadBody};
    return nghttp2_submit_response(session, id, headers.data(), headers.size(), &body);
  }

  static ssize_t ReadBody(nghttp2_session*, int32_t id, uint8_t* buffer, size_t room, uint32_t* flags,
                          nghttp2_data_source*, void* self) {
    MockResponse& response = StreamAt(self, id).response;
    const size_t size = response.body.copy(reinterpret_cast<char*>(buffer), room);
    response.body.erase(0, size);
    if (response.then != Then::kEnd && size == 0) return NGHTTP2_ERR_DEFERRED;
    if (response.then == Then::kEnd && response.body.empty()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(size);
  }

  MockRequest blank_;
  MockServer::Handler answer_;
  std::map<int32_t, Stream> streams_;
  Then last_ = Then::kEnd;
};

}  // namespace

MockServer::MockServer(Protocol protocol, Handler handler, Proxy proxy)
    : protocol_(protocol),
      proxy_(proxy),
      handler_(std::move(handler)),
      listener_(socket(AF_INET, SOCK_STREAM, 0)) {
  Check(std::signal(SIGPIPE, SIG_IGN) != SIG_ERR, "SIGPIPE is ignored");
  sockaddr_in local{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(local);
  auto* generic = reinterpret_cast<sockaddr*>(&local);
  Check(bind(listener_, generic, size) == 0 && listen(listener_, 128) == 0 &&
            getsockname(listener_, generic, &size) == 0,
        "the mock server listens");
  port_ = ntohs(local.sin_port);
  acceptor_ = std::thread([this] {
    for (int accepted = 0; (accepted = accept(listener_, nullptr, nullptr)) >= 0;) {
      const int on = 1;
      setsockopt(accepted, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
      sockets_.push_back(accepted);
      threads_.emplace_back([this, accepted, number = static_cast<int>(sockets_.size())] {
        Serve(accepted, number);
        shutdown(accepted, SHUT_RDWR);
      });
    }
  });
}

MockServer::~MockServer() {
  shutdown(listener_, SHUT_RDWR);
  acceptor_.join();
  for (const int each : sockets_) shutdown(each, SHUT_RDWR);
  for (std::thread& thread : threads_) thread.join();
  for (const int each : sockets_) close(each);
  close(listener_);
}

std::string MockServer::address() const { return Cat("127.0.0.1:", port_); }

std::string MockServer::url() const {
  return Cat(protocol_ == Protocol::kPlainHttp1 ? "http://" : "https://", address());
}

std::vector<MockRequest> MockServer::requests() const {
  const std::scoped_lock lock(mutex_);
  return requests_;
}

void MockServer::Serve(int socket, int number) {
  Peer peer(socket);
  MockRequest blank{.connection = number};
  if (proxy_ == Proxy::kSocks5) blank.proxy_greeting = PlaySocksProxy(peer);
  if (proxy_ == Proxy::kConnect) {
    blank.proxy_greeting = peer.ReadHead();
    const bool logged_in = blank.proxy_greeting.find("Proxy-Authorization") != std::string::npos;
    peer.Write(logged_in ? "HTTP/1.1 200 OK\r\n\r\n" : "HTTP/1.1 407 Who Are You\r\n\r\n");
  }
  const bool http2 = protocol_ == Protocol::kHttp2;
  if (protocol_ != Protocol::kPlainHttp1 && !peer.StartTls(keys_, http2, blank.client_name)) return;
  const Handler answer = [this](const MockRequest& request) {
    const std::scoped_lock lock(mutex_);
    requests_.push_back(request);
    return handler_(request);
  };
  if (http2) {
    Http2Peer(blank, answer).Serve(peer);
  } else {
    ServeHttp1(peer, blank, answer);
  }
}

}  // namespace muster::kube::fixtures
