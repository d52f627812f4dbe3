#include "kube/net/tunnel.h"

#include <array>
#include <utility>

#include <absl/strings/escaping.h>
#include <arpa/inet.h>

#include "base/text.h"

namespace muster::kube {
namespace {

// Talks to the proxy until it agrees, then passes bytes through.
class Tunnel : public ByteStream, private ByteStream::Listener {
 public:
  Tunnel(std::unique_ptr<ByteStream> lower, Url proxy, Url target)
      : lower_(std::move(lower)), proxy_(std::move(proxy)), target_(std::move(target)) {}

  void Open(ByteStream::Listener& listener) final {
    listener_ = &listener;
    lower_->Open(*this);
  }
  void Write(std::string_view bytes) final { lower_->Write(bytes); }

 protected:
  virtual void Greet() = 0;
  // Removes what it understands from `answer`. True once the tunnel stands.
  virtual absl::StatusOr<bool> Negotiate(std::string& answer) = 0;

  const Url& proxy() const { return proxy_; }
  const Url& target() const { return target_; }

 private:
  void OnOpen() final { Greet(); }

  void OnBytes(std::string_view bytes) final {
    if (listener_ == nullptr) return;
    if (established_) {
      listener_->OnBytes(bytes);
      return;
    }
    answer_.append(bytes);
    const absl::StatusOr<bool> agreed = Negotiate(answer_);
    if (!agreed.ok()) {
      OnClosed(agreed.status());
    } else if (*agreed) {
      established_ = true;
      listener_->OnOpen();
      if (!answer_.empty()) listener_->OnBytes(answer_);
    }
  }

  void OnClosed(const absl::Status& why) final {
    if (listener_ == nullptr) return;
    const absl::Status blamed = absl::UnavailableError(
        Cat("proxy ", proxy_.HostAndPort(), ": ", why.ok() ? "closed the connection" : why.message()));
    std::exchange(listener_, nullptr)->OnClosed(established_ ? why : blamed);
  }

  std::unique_ptr<ByteStream> lower_;
  Url proxy_;
  Url target_;
  ByteStream::Listener* listener_ = nullptr;  // Null once closed.
  std::string answer_;
  bool established_ = false;
};

class ConnectTunnel final : public Tunnel {
 public:
  using Tunnel::Tunnel;

 private:
  void Greet() override {
    std::string request =
        Cat("CONNECT ", target().HostAndPort(), " HTTP/1.1\r\nHost: ", target().HostAndPort(), "\r\n");
    if (!proxy().user.empty()) {
      request += Cat("Proxy-Authorization: ", BasicAuthorization(proxy().user, proxy().password), "\r\n");
    }
    Write(Cat(request, "\r\n"));
  }

  absl::StatusOr<bool> Negotiate(std::string& answer) override {
    constexpr size_t kMaxAnswerBytes = 65536;
    const size_t end = answer.find("\r\n\r\n");
    if (end == std::string::npos && answer.size() < kMaxAnswerBytes) return false;
    const std::string line = answer.substr(0, answer.find('\r'));
    if (end == std::string::npos || !line.starts_with("HTTP/1.") || line.find(" 2") != 8) {
      return absl::UnavailableError(Cat("answered CONNECT with ", Quoted(line)));
    }
    answer.erase(0, end + 4);
    return true;
  }
};

// RFC 1928, with the passwords of RFC 1929. The proxy resolves names.
class SocksTunnel final : public Tunnel {
 public:
  using Tunnel::Tunnel;

 private:
  enum class Awaiting : uint8_t { kMethod, kLogin, kConnection };
  static constexpr char kVersion = 5;
  static constexpr char kNoLogin = 0;
  static constexpr char kPasswordLogin = 2;
  static constexpr char kIpv4 = 1;
  static constexpr char kHostName = 3;
  static constexpr char kIpv6 = 4;

  static std::string Counted(const std::string& text) {
    const std::string kept = text.substr(0, 255);
    return static_cast<char>(kept.size()) + kept;
  }

  void Greet() override {
    Write(proxy().user.empty() ? std::string{kVersion, 1, kNoLogin}
                               : std::string{kVersion, 2, kNoLogin, kPasswordLogin});
  }

  absl::StatusOr<bool> Negotiate(std::string& answer) override {
    if (answer.size() < 2) return false;
    const char result = answer[1];
    if (awaiting_ == Awaiting::kConnection) return ReadConnectionReply(answer);
    if (awaiting_ == Awaiting::kMethod && answer[0] != kVersion)
      return absl::UnavailableError("does not speak SOCKS5");
    answer.erase(0, 2);
    if (awaiting_ == Awaiting::kMethod && result == kPasswordLogin) {
      awaiting_ = Awaiting::kLogin;
      Write(Cat("\x01", Counted(proxy().user), Counted(proxy().password)));
      return false;
    }
    if (result != 0) return absl::UnavailableError("wants another user name or password");
    awaiting_ = Awaiting::kConnection;
    const uint16_t port = target().port;
    Write(std::string{kVersion, 1, 0} + Address() +
          std::string{static_cast<char>(port >> 8U), static_cast<char>(port)});
    return false;
  }

  std::string Address() const {
    std::array<char, 16> ip{};
    if (inet_pton(AF_INET, target().host.c_str(), ip.data()) == 1) return kIpv4 + std::string(ip.data(), 4);
    if (inet_pton(AF_INET6, target().host.c_str(), ip.data()) == 1) return kIpv6 + std::string(ip.data(), 16);
    return kHostName + Counted(target().host);
  }

  static absl::StatusOr<bool> ReadConnectionReply(std::string& answer) {
    if (answer[1] != 0) {
      return absl::UnavailableError(
          Cat("could not connect (SOCKS5 reply ", static_cast<int>(answer[1]), ")"));
    }
    if (answer.size() < 5) return false;
    size_t address_bytes = answer[3] == kIpv6 ? 16 : 4;
    if (answer[3] == kHostName) address_bytes = size_t{1} + static_cast<unsigned char>(answer[4]);
    const size_t reply_bytes = 4 + address_bytes + 2;
    if (answer.size() < reply_bytes) return false;
    answer.erase(0, reply_bytes);
    return true;
  }

  Awaiting awaiting_ = Awaiting::kMethod;
};

}  // namespace

std::unique_ptr<ByteStream> NewTunnel(std::unique_ptr<ByteStream> lower, const Url& proxy,
                                      const Url& target) {
  if (proxy.scheme == "socks5") return std::make_unique<SocksTunnel>(std::move(lower), proxy, target);
  return std::make_unique<ConnectTunnel>(std::move(lower), proxy, target);
}

std::string BasicAuthorization(const std::string& user, const std::string& password) {
  return Cat("Basic ", absl::Base64Escape(Cat(user, ":", password)));
}

}  // namespace muster::kube
