#include "cmd/scheduler/question_service.h"

#include "base/text.h"
#include "explain/answer.h"

namespace muster {
namespace {

constexpr Duration kMaxWaitForTurn = std::chrono::seconds(30);

}  // namespace

service::MailboxServer::Handler MailboxHandlerFor(explain::QuestionQueue& questions) {
  return [&questions](const std::string& ns, v1::Question question,
                      std::function<void(std::optional<v1::Answer>)> respond) {
    explain::Caller caller{.steps = explain::Caller::kStepsOnLiveScheduler};
    if (ns != service::mailbox::kOperatorsNamespace) caller.only_namespace = ns;
    questions.Ask(Cat("namespace ", ns), kMaxWaitForTurn,
                  [caller, question = std::move(question),
                   respond = std::move(respond)](const absl::StatusOr<const SchedulerView*>& view) {
                    if (!view.ok()) {
                      respond(explain::FailedAnswer(view.status()));
                    } else if (question.scheduler_name().empty() ||
                               explain::HasProfile(**view, question.scheduler_name())) {
                      respond(explain::AnswerTo(question, **view, caller));
                    } else {
                      respond(std::nullopt);
                    }
                  });
  };
}

absl::StatusOr<std::unique_ptr<QuestionService>> QuestionService::Start(const kube::ClusterConfig& cluster,
                                                                        kube::ClientOptions client,
                                                                        const service::Health& health,
                                                                        explain::QuestionQueue& questions) {
  // Each namespace has a rate of its own, and this bounds them all together.
  client.qps = 50;
  client.burst = 100;
  client.timeouts.request = std::chrono::seconds(10);
  auto service = std::make_unique<QuestionService>();
  auto api = kube::Connect(cluster, std::move(client), service->loop_);
  if (!api.ok()) return api.status();
  service->api_ = *std::move(api);
  service->server_.emplace(service->loop_, *service->api_, health, MailboxHandlerFor(questions));
  service->thread_ = std::thread([&loop = service->loop_] { loop.Run(); });
  return service;
}

QuestionService::~QuestionService() {
  if (!thread_.joinable()) return;
  loop_.Stop();
  thread_.join();
}

}  // namespace muster
