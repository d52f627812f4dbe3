#pragma once

#include <memory>
#include <thread>

#include "base/thread_loop.h"
#include "explain/question_queue.h"
#include "kube/client.h"
#include "service/mailbox/mailbox_server.h"

namespace muster {

// Answers `muster explain`, `queue` and `ui`. It has a thread of its own, so that packing a large answer
// delays no bind, and it can say that an answer is coming while the scheduling loop is busy. It shares the
// client's connection and rate, and that client must not run again once it is destroyed.
class QuestionService {
 public:
  QuestionService(kube::Client& client, const service::Health& health, explain::QuestionQueue& questions);
  QuestionService(const QuestionService&) = delete;
  QuestionService& operator=(const QuestionService&) = delete;
  ~QuestionService();

 private:
  ThreadLoop loop_;
  std::unique_ptr<ApiServer> api_;
  service::MailboxServer server_;
  std::thread thread_;
};

// Returns what a MailboxServer needs to have its questions answered in their turn.
service::MailboxServer::Handler MailboxHandlerFor(explain::QuestionQueue& questions);

}  // namespace muster
