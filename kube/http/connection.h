#pragma once

#include <memory>
#include <string>

#include "kube/client.h"
#include "kube/http/session.h"
#include "kube/net/byte_stream.h"

namespace muster::kube {

// A session on a stream. It opens, notices when it has died, and closes when it is of no more use.
class Connection final : private ByteStream::Listener, private Session::Host {
 public:
  // The owner must not destroy the connection inside these calls.
  class Owner {
   public:
    // It has opened or closed, or may have room.
    virtual void OnConnectionChanged() = 0;
    // Not called for a connection that had opened and was carrying nothing.
    virtual void OnConnectionFailed(const absl::Status& why, bool had_opened) = 0;
    virtual void OnRefused(std::shared_ptr<Exchange> exchange) = 0;

   protected:
    ~Owner() = default;
  };

  Connection(EventLoop& loop, std::unique_ptr<ByteStream> stream, const ClientTimeouts& timeouts,
             Owner& owner);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() = default;

  bool opening() const { return !closed_ && session_ == nullptr; }
  bool open() const { return !closed_ && session_ != nullptr; }
  bool closed() const { return closed_; }
  bool http2() const { return stream_->SpeaksHttp2(); }
  bool HasRoom() const { return open() && !retired_ && session_->HasRoom(); }

  // Only while HasRoom().
  void Submit(std::shared_ptr<Exchange> exchange);
  // Lets what is under way finish, then closes.
  void Retire();

 private:
  void OnOpen() override;
  void OnBytes(std::string_view bytes) override;
  void OnClosed(const absl::Status& why) override;
  void OnSessionChanged() override;
  void OnRefused(std::shared_ptr<Exchange> exchange) override { owner_.OnRefused(std::move(exchange)); }

  void Flush();
  void CheckHealth();

  EventLoop& loop_;
  const ClientTimeouts& timeouts_;
  Owner& owner_;
  std::unique_ptr<ByteStream> stream_;
  std::unique_ptr<Session> session_;
  std::string output_;
  TimePoint last_heard_;
  TimePoint last_used_;
  bool ping_unanswered_ = false;
  bool retired_ = false;
  bool closed_ = false;
  Timer health_timer_;
  Timer flush_timer_;
};

}  // namespace muster::kube
