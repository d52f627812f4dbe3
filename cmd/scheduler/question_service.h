#pragma once

#include <memory>
#include <optional>
#include <thread>

#include "base/thread_loop.h"
#include "explain/question_queue.h"
#include "kube/client.h"
#include "service/mailbox/mailbox_server.h"

namespace muster {

// Answers `muster explain`, `queue` and `ui`. It has a loop and an API client of its own, so that neither
// packing a large answer delays a bind, nor a backlog of statuses an answer.
class QuestionService {
 public:
  static absl::StatusOr<std::unique_ptr<QuestionService>> Start(const kube::ClusterConfig& cluster,
                                                                kube::ClientOptions client,
                                                                const service::Health& health,
                                                                explain::QuestionQueue& questions);

  QuestionService() = default;
  QuestionService(const QuestionService&) = delete;
  QuestionService& operator=(const QuestionService&) = delete;
  ~QuestionService();

 private:
  ThreadLoop loop_;
  std::unique_ptr<ApiServer> api_;
  std::optional<service::MailboxServer> server_;
  std::thread thread_;
};

// Returns what a MailboxServer needs to have its questions answered in their turn.
service::MailboxServer::Handler MailboxHandlerFor(explain::QuestionQueue& questions);

}  // namespace muster
