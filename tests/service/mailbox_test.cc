#include <list>

#include "base/text.h"
#include "cmd/scheduler/question_service.h"
#include "proto/lease.pb.h"
#include "service/mailbox/mailbox_client.h"
#include "tests/explain/asked_world.h"
#include "tests/support/catch.h"
#include "tests/support/random_objects.h"

namespace muster::test {
namespace {

using service::MailboxServer;
using MaybeAnswer = std::optional<absl::StatusOr<v1::Answer>>;

v1::Question QuestionAbout(const std::string& ns, const std::string& pod) {
  v1::Question question;
  question.mutable_explain()->set_namespace_(ns);
  question.mutable_explain()->set_pod(pod);
  return question;
}

struct MailboxWorld : AskedWorld {
  MailboxWorld() {
    health.SetLeading(true);
    questions.Open(scheduler());
  }
  MailboxWorld(const MailboxWorld&) = delete;
  MailboxWorld& operator=(const MailboxWorld&) = delete;
  ~MailboxWorld() { Run(2min); }

  void Serve(MailboxServer::Handler handler) {
    servers.emplace_back(loop(), *api, health, std::move(handler));
    Run();
  }
  // Adds a scheduler that gives this answer after so long.
  void ServeAlways(const v1::Answer& answer, Duration delay = {}) {
    Serve([=, this](const auto& /*ns*/, const auto& /*question*/, const auto& respond) {
      timers.push_back(loop().After(delay, [=] { respond(answer); }));
    });
  }
  MaybeAnswer& Post(const std::string& ns, const v1::Question& question = {}) {
    MaybeAnswer& outcome = outcomes.emplace_back();
    clients.try_emplace(ns, loop(), *api, ns).first->second.Ask(question, {2s, 30s}, [&](auto answer) {
      outcome = std::move(answer);
    });
    return outcome;
  }
  absl::StatusOr<v1::Answer> Ask(const std::string& ns, const v1::Question& question = {}) {
    const MaybeAnswer& outcome = Post(ns, question);
    Run(40s);
    return outcome.value();
  }

  service::Health health;
  explain::QuestionQueue questions{loop()};
  std::unique_ptr<ApiServer> api = server().Connect();
  std::list<MailboxServer> servers;
  std::map<std::string, service::MailboxClient> clients;
  std::list<MaybeAnswer> outcomes;
  std::vector<Timer> timers;
};

v1::Answer Saying(const std::string& text, bool second_choice = false) {
  v1::Answer answer;
  answer.mutable_explain()->set_reported(text);
  answer.set_second_choice(second_choice);
  return answer;
}

TEST_CASE("a namespace's mailbox answers only about that namespace, and the operators' about any") {
  MailboxWorld world;
  world.PutRack("a1", 1);
  world.Put(Worker().Named("hidden-job").Namespace("hidden").On("a1-0"));
  world.Put(Worker().Named("mine"));
  world.Serve(MailboxHandlerFor(world.questions));

  CHECK_THAT(world.Ask("default", QuestionAbout("default", "mine"))->DebugString(),
             HasSubstring("RAISE_PRIORITY") && !HasSubstring("hidden"));
  CHECK_THAT(world.Ask("kube-system", QuestionAbout("default", "mine"))->DebugString(),
             HasSubstring("hidden-job"));
  CHECK_THAT(world.Ask("default", QuestionAbout("hidden", "hidden-job"))->error(),
             HasSubstring("must be about that namespace"));
  v1::Question all;
  all.mutable_overview();
  CHECK_THAT(world.Ask("default", all)->error(), HasSubstring("must be about that namespace"));
  CHECK(world.server()
            .store()
            .Get<k8s::Lease>(kLeases, "default", "muster-questions")
            ->metadata()
            .annotations()
            .empty());

  all.set_scheduler_name("volcano");
  CHECK(world.Ask("kube-system", all).status().message() == "no scheduler answered within 2s");
}

TEST_CASE("askers who share a mailbox each get their own answer, in as many letters as it takes") {
  MailboxWorld world;
  Dice dice(1);
  std::string noise(1'000'000, ' ');
  for (char& each : noise) each = static_cast<char>('0' + dice.Below(64));
  world.Serve([&](const auto& /*ns*/, const v1::Question& question, const auto& respond) {
    respond(Saying(question.explain().pod() + noise));
  });
  size_t longest = 0;
  world.Inject([&](const ApiRequest& request) {
    longest = std::max(longest, request.patch.size());
    return sim::Fault{};
  });
  const MaybeAnswer& first = world.Post("default", QuestionAbout("default", "a"));
  const MaybeAnswer& second = world.Post("default", QuestionAbout("default", "b"));
  world.Run();
  CHECK((first.value()->explain().reported() == "a" + noise));
  CHECK((second.value()->explain().reported() == "b" + noise));
  CHECK(longest > 200'000);
  CHECK(longest < 256 * 1024);
  world.Inject(nullptr);
}

TEST_CASE("a namespace that floods its mailbox is refused, and others are not") {
  MailboxWorld world;
  int handled = 0;
  world.Serve([&](const auto& /*ns*/, const auto& /*question*/, const auto& respond) {
    respond(Saying(Cat(++handled)));
  });
  for (int i = 0; i < 200; ++i) world.Post("loud");
  const MaybeAnswer& quiet = world.Post("quiet");
  world.Run(400ms);
  CHECK(handled == MailboxServer::kBurst + 1);
  CHECK(quiet.value()->has_explain());
  CHECK(std::ranges::count_if(world.outcomes, [](const MaybeAnswer& each) {
          return each && each->ok() && (*each)->error().find("asks too often") != std::string::npos;
        }) == 1);
  world.Run(20s);
  CHECK(world.Ask("loud")->has_explain());
}

TEST_CASE("an asker waits for a slow leader, but not for a standby") {
  MailboxWorld world;
  world.ServeAlways(Saying("at last"), 20s);
  CHECK(world.Ask("default")->explain().reported() == "at last");
  world.health.SetLeading(false);
  CHECK(absl::IsUnavailable(world.Ask("default").status()));
}

TEST_CASE("a question that is asked between two leaders is answered by the next") {
  MailboxWorld world;
  world.ServeAlways(Saying("here"));
  world.health.SetLeading(false);
  const MaybeAnswer& outcome = world.Post("default");
  world.Run(1s);
  world.health.SetLeading(true);
  world.Run();
  CHECK(outcome.value()->explain().reported() == "here");
}

TEST_CASE("a scheduler yields to the one that has placed a pod") {
  MailboxWorld world;
  world.PutRack("a1", 1);
  world.Put(Worker(1).Named("ours").On("a1-0"));
  world.Put(Worker(1).Named("theirs").On("a1-0").Spec(R"({"schedulerName":"muster-b"})"));
  world.Serve(MailboxHandlerFor(world.questions));
  CHECK_FALSE(world.Ask("default", QuestionAbout("default", "ours"))->second_choice());
  CHECK(world.Ask("default", QuestionAbout("default", "theirs"))->second_choice());
}

TEST_CASE("of several schedulers, the one whose job it is has the last word") {
  MailboxWorld world;
  world.ServeAlways(Saying("not ours", true));
  CHECK(world.Ask("default")->explain().reported() == "not ours");
  world.ServeAlways(Saying("ours"), 100ms);
  CHECK(world.Ask("default")->explain().reported() == "ours");
}

TEST_CASE("a question that is garbled, or unpacks to too much, is refused unread") {
  MailboxWorld world;
  world.Serve(
      [](const auto& /*ns*/, const auto& /*question*/, const auto& /*respond*/) { FAIL("it was handled"); });
  CHECK_THAT(world.Ask("default", QuestionAbout("default", std::string(2 << 20, 'x')))->error(),
             HasSubstring("larger than 1 MiB"));
  const int writes = world.Requests("");
  for (const char* text :
       {"v=2 id=a part=1 of=1 data=", "v=1 id=b part=x of=1 data=", "v=1 id=c part=1 of=1 data=%%", ""}) {
    world.Put(Builder(kLeases, "default", "muster-questions").Annotations({{"muster.sched/question", text}}));
    world.Run();
  }
  CHECK(world.Requests("") == writes);
  world.Put(Builder(kLeases, "default", "muster-questions")
                .Annotations({{"muster.sched/question", "v=1 id=d part=1 of=1 data=AAAA"}}));
  world.Run();
  CHECK(world.Requests("") > writes);
}

}  // namespace
}  // namespace muster::test
