#include "kube/net/io_loop.h"

#include <array>
#include <deque>
#include <thread>
#include <utility>

#include <absl/time/clock.h>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <netinet/tcp.h>

namespace muster::kube {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

// Shared with the operations under way, which may complete after the stream is gone.
class TcpSocket : public std::enable_shared_from_this<TcpSocket> {
 public:
  TcpSocket(EventLoop& loop, asio::io_context& io) : loop_(loop), socket_(io), resolver_(io) {}

  void Open(const std::string& host, uint16_t port, ByteStream::Listener& listener) {
    listener_ = &listener;
    error_code not_numeric;
    if (const auto address = asio::ip::make_address(host, not_numeric); !not_numeric) {
      untried_.emplace_back(address, port);
      ConnectToNext();
      return;
    }
    resolver_.async_resolve(host, std::to_string(port), tcp::resolver::numeric_service,
                            [self = shared_from_this()](error_code error, const auto& found) {
                              self->untried_.assign(found.begin(), found.end());
                              self->TryAnotherAddress(error ? error : asio::error::host_not_found);
                            });
  }

  void Write(std::string_view bytes) {
    if (listener_ == nullptr) return;
    const bool blocked = !unsent_.empty();
    unsent_.append(bytes);
    if (!blocked) Flush();
  }

  void Close() {
    listener_ = nullptr;
    attempt_timer_.Cancel();
    resolver_.cancel();
    CloseSocket();
  }

 private:
  void CloseSocket() {
    error_code ignored;
    std::ignore = socket_.close(ignored);
  }

  void Fail(error_code error) {
    ByteStream::Listener* listener = listener_;
    Close();
    if (listener == nullptr) return;
    listener->OnClosed(error == asio::error::eof ? absl::OkStatus()
                                                 : absl::UnavailableError(error.message()));
  }

  void TryAnotherAddress(error_code error) {
    if (listener_ == nullptr || untried_.empty()) {
      Fail(error);
    } else {
      ConnectToNext();
    }
  }

  void ConnectToNext() {
    CloseSocket();
    socket_.async_connect(untried_.front(), [self = shared_from_this()](error_code error) {
      self->attempt_timer_.Cancel();
      if (error || self->listener_ == nullptr) {
        self->TryAnotherAddress(error);
      } else {
        self->OnConnected();
      }
    });
    untried_.pop_front();
    // An address that drops packets must not use up the time of those after it.
    if (!untried_.empty()) attempt_timer_ = loop_.After(std::chrono::seconds(2), [this] { CloseSocket(); });
  }

  void OnConnected() {
    error_code ignored;
    std::ignore = socket_.non_blocking(true, ignored);
    SetOption(IPPROTO_TCP, TCP_NODELAY, 1);
    // HTTP/1.1 has no ping, so there the kernel must notice a peer that vanished.
    SetOption(SOL_SOCKET, SO_KEEPALIVE, 1);
    SetOption(IPPROTO_TCP, TCP_KEEPIDLE, 3);
    SetOption(IPPROTO_TCP, TCP_KEEPINTVL, 2);
    SetOption(IPPROTO_TCP, TCP_KEEPCNT, 4);
    listener_->OnOpen();
    Read();
  }

  void SetOption(int level, int name, int value) {
    setsockopt(socket_.native_handle(), level, name, &value, sizeof(value));
  }

  void Read() {
    socket_.async_read_some(asio::buffer(received_),
                            [self = shared_from_this()](error_code error, size_t size) {
                              if (error || self->listener_ == nullptr) {
                                self->Fail(error);
                                return;
                              }
                              self->listener_->OnBytes({self->received_.data(), size});
                              self->Read();
                            });
  }

  void Flush() {
    error_code error;
    unsent_.erase(0, socket_.write_some(asio::buffer(unsent_), error));
    // The pending read reports a broken socket, after any reply that came before the break.
    if (error && error != asio::error::would_block) unsent_.clear();
    if (unsent_.empty()) return;
    socket_.async_wait(tcp::socket::wait_write, [self = shared_from_this()](error_code /*error*/) {
      if (self->listener_ != nullptr) self->Flush();
    });
  }

  EventLoop& loop_;
  tcp::socket socket_;
  tcp::resolver resolver_;
  ByteStream::Listener* listener_ = nullptr;  // Null once closed.
  std::deque<tcp::endpoint> untried_;
  Timer attempt_timer_;
  std::string unsent_;
  std::array<char, 32768> received_{};
};

class TcpStream final : public ByteStream {
 public:
  TcpStream(std::shared_ptr<TcpSocket> socket, std::string host, uint16_t port)
      : socket_(std::move(socket)), host_(std::move(host)), port_(port) {}
  ~TcpStream() override { socket_->Close(); }

  void Open(Listener& listener) override { socket_->Open(host_, port_, listener); }
  void Write(std::string_view bytes) override { socket_->Write(bytes); }

 private:
  std::shared_ptr<TcpSocket> socket_;
  std::string host_;
  uint16_t port_;
};

}  // namespace

struct IoLoop::Reactor {
  asio::io_context io{1};
  asio::executor_work_guard<asio::io_context::executor_type> keep_running = asio::make_work_guard(io);
};

IoLoop::IoLoop() : reactor_(std::make_unique<Reactor>()) {}

IoLoop::~IoLoop() = default;

absl::Time IoLoop::WallNow() const { return absl::Now(); }

void IoLoop::Post(Task task) { asio::post(reactor_->io, std::move(task)); }

void IoLoop::Run() {
  constexpr int kMaxHandlersPerTurn = 1024;
  constexpr int kMaxTimerRoundsPerTurn = 4;
  asio::io_context& io = reactor_->io;
  for (running_ = true; running_;) {
    std::this_thread::sleep_for(std::exchange(rest_, Duration::zero()));
    io.run_one_until(NextDeadline().value_or(Now() + std::chrono::hours(1)));
    int handlers = 0;
    while (handlers < kMaxHandlersPerTurn && io.poll_one() > 0) ++handlers;
    for (int round = 0; round < kMaxTimerRoundsPerTurn; ++round) RunTimers(Now());
  }
}

void IoLoop::Stop() {
  Post([this] { running_ = false; });
}

std::unique_ptr<ByteStream> IoLoop::NewTcpStream(std::string host, uint16_t port) {
  return std::make_unique<TcpStream>(std::make_shared<TcpSocket>(*this, reactor_->io), std::move(host), port);
}

}  // namespace muster::kube
