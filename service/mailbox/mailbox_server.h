#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/event_loop.h"
#include "proto/overview.pb.h"
#include "service/health.h"
#include "service/mailbox/letters.h"

namespace muster::service {

// Answers the questions in all namespaces' mailboxes while `health` says that this replica leads. It lives on
// one loop, which does not run again once it is destroyed.
class MailboxServer {
 public:
  // Each namespace may cause this many letters of answers at once, and one more in each interval.
  static constexpr int kBurst = 20;
  static constexpr Duration kInterval = std::chrono::milliseconds(500);
  // After this long, the asker is told that the answer is coming.
  static constexpr Duration kAcknowledgeAfter = std::chrono::milliseconds(700);

  // Any thread may call `respond`, once. An empty answer is not sent.
  using Handler = std::function<void(const std::string& ns, v1::Question question,
                                     std::function<void(std::optional<v1::Answer>)> respond)>;

  MailboxServer(EventLoop& loop, ApiServer& api, const Health& health, Handler handler);

 private:
  struct Mailbox {
    std::string last_question;
    TimePoint booked_until;  // By the letters that the namespace has caused.
    TimePoint refused_at;
    int answering = 0;  // How many questions have not had their last letter.
  };
  struct Reply {
    std::string ns;
    std::string id;
    Timer acknowledge;
    std::deque<mailbox::Letter> unsent;
  };

  void OnEvent(const WatchEvent& event);
  void Receive(const std::string& ns, const mailbox::Letter& letter);
  void Answer(const std::shared_ptr<Reply>& reply, const std::optional<v1::Answer>& answer);
  void SendNext(const std::shared_ptr<Reply>& reply);
  void ForgetIdleMailboxes();

  EventLoop& loop_;
  ApiServer& api_;
  const Health& health_;
  Handler handler_;
  std::string own_id_ = mailbox::RandomId();
  std::map<std::string, Mailbox> mailboxes_;  // By namespace.
  Timer forget_;
};

}  // namespace muster::service
