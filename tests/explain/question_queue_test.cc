#include "explain/question_queue.h"

#include <list>
#include <thread>

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include "base/text.h"
#include "base/thread_loop.h"
#include "proto/kinds/access.pb.h"
#include "proto/scheduler.grpc.pb.h"
#include "service/rpc/rpc_server.h"
#include "tests/explain/asked_world.h"
#include "tests/support/catch.h"

namespace muster::test {
namespace {

TEST_CASE("questions get at most a tenth of the loop's time after a burst, and the rest are turned away") {
  AskedWorld world;
  explain::QuestionQueue questions(world.loop());
  questions.Open(world.scheduler());
  world.Run();
  std::map<absl::StatusCode, int> outcomes;
  for (int i = 0; i < 20; ++i) {
    questions.Ask("ann", 22s, [&](const absl::StatusOr<const SchedulerView*>& view) {
      ++outcomes[view.status().code()];
      if (view.ok()) world.Run(1s);
    });
  }
  CHECK(outcomes[absl::StatusCode::kResourceExhausted] == 4);
  world.Run(60s);
  // At 0, 5, 10 and 20 s.
  CHECK(outcomes[absl::StatusCode::kOk] == 4);
  CHECK(outcomes[absl::StatusCode::kDeadlineExceeded] == 12);
}

TEST_CASE("a caller who fills the line of questions takes turns with the others") {
  AskedWorld world;
  explain::QuestionQueue questions(world.loop());
  questions.Open(world.scheduler());
  world.Run();
  std::string answered;
  for (const char caller : std::string(30, 'a') + "bbc" + std::string(30, 'a')) {
    questions.Ask({caller}, 1h, [&answered, caller](const absl::StatusOr<const SchedulerView*>& view) {
      if (view.ok()) answered += caller;
    });
  }
  world.Run();
  CHECK(answered == "abcab" + std::string(11, 'a'));
}

TEST_CASE("a caller who has all streams gives one up for another caller") {
  explain::DecisionFeed feed;
  int dropped = 0;
  std::list<explain::DecisionFeed::Reader> greedy;
  for (int i = 0; i < 20; ++i) greedy.emplace_back(feed, "ann", "", [&] { ++dropped; });
  CHECK_FALSE(greedy.back().subscribed());
  CHECK(dropped == 0);
  const explain::DecisionFeed::Reader other(feed, "bob", "", [] { FAIL("dropped"); });
  CHECK_FALSE(greedy.emplace_back(feed, "ann", "", [] {}).subscribed());
  CHECK(other.subscribed());
  CHECK(greedy.front().subscribed());
  CHECK(dropped == 1);
}

TEST_CASE("a reader hears of the decisions in its namespace") {
  AskedWorld world;
  explain::QuestionQueue questions(world.loop());
  questions.Open(world.scheduler());
  explain::DecisionFeed::Reader reader(questions.decisions(), "ann", "default", [] { FAIL("dropped"); });
  world.server().DeletePodsGracefully();
  world.PutRack("a1", 1);
  for (const Builder& pod : {Worker(0).Named("hidden").Namespace("other"), Worker().Named("low"),
                             Worker(9).Named("huge"), Worker(8, 1).Named("high")}) {
    world.Put(pod);
    world.Run();
  }
  std::set<std::string> heard;
  while (const auto decision = reader.Next({}))
    heard.insert(Cat(decision->name(), " ", v1::Decision::Outcome_Name(decision->outcome()),
                     decision->seats().empty() ? "" : " " + decision->seats(0).node()));
  heard.erase("high WAITS");
  CHECK(heard == std::set<std::string>{"low PLACED a1-0", "huge WAITS", "high NOMINATED a1-0"});
}

// The gRPC server on loopback, before an API server that allows all or nothing.
struct StreamingServer final : ApiServer {
  StreamingServer() {
    health.SetLeading(true);
    server = service::RpcServer::Start(
                 {.server = {.address = "127.0.0.1", .identity = identity, .max_connections = 128},
                  .review_interval = 50ms},
                 {health, loop, gate, questions})
                 .value();
    thread = std::thread([this] { loop.Run(); });
    stub = v1::Scheduler::NewStub(Connect());
  }

  // Each channel has a connection of its own.
  std::shared_ptr<grpc::Channel> Connect() const {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    // Or the client would buffer for a reader that does not read.
    arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
    return grpc::CreateCustomChannel(Cat("127.0.0.1:", server->port()),
                                     grpc::SslCredentials({identity.certificate_chain}), arguments);
  }

  StreamingServer(const StreamingServer&) = delete;
  StreamingServer& operator=(const StreamingServer&) = delete;
  ~StreamingServer() override {
    loop.Stop();
    thread.join();
  }

  void Watch(WatchSpec /*spec*/, WatchHandler /*handler*/) override {}
  void Send(ApiRequest /*request*/, ReplyHandler on_reply) override {
    auto review = std::make_shared<k8s::SubjectAccessReview>();
    review->mutable_status()->set_allowed(allowed);
    loop.Post(
        [review, on_reply = std::move(on_reply)]() mutable { on_reply({.code = 201, .object = review}); });
  }

  std::unique_ptr<grpc::ClientReader<v1::Decision>> Subscribe(grpc::ClientContext& context) const {
    context.set_deadline(std::chrono::system_clock::now() + 60s);
    auto stream = stub->WatchDecisions(&context, {});
    stream->WaitForInitialMetadata();
    return stream;
  }

  std::atomic<bool> allowed = true;
  service::TlsIdentity identity = service::SelfSignedIdentity().value();
  ThreadLoop loop;
  service::Health health;
  service::AccessGate gate{{.allowed_lifetime = {}}, loop, *this, *this};
  explain::QuestionQueue questions{loop};
  std::unique_ptr<service::RpcServer> server;
  std::thread thread;
  std::unique_ptr<v1::Scheduler::Stub> stub;
};

TEST_CASE("a stream that is not read is cut off, and one that is misses nothing") {
  StreamingServer served;
  std::array<grpc::ClientContext, 2> contexts;
  const auto stuck = served.Subscribe(contexts[0]);
  const auto keen = served.Subscribe(contexts[1]);
  v1::Decision decision;
  decision.set_message(std::string(size_t{1} << 18U, 'x'));
  constexpr int kPublished = 100;
  for (int i = 0; i < kPublished; ++i) {
    served.questions.decisions().Publish(decision);
    REQUIRE(keen->Read(&decision));
  }
  int read = 0;
  while (stuck->Read(&decision)) ++read;
  CHECK(read < kPublished / 2);
  CHECK(stuck->Finish().error_code() == grpc::StatusCode::CANCELLED);

  served.allowed = false;
  CHECK_FALSE(keen->Read(&decision));
  CHECK(keen->Finish().error_code() == grpc::StatusCode::PERMISSION_DENIED);
}

TEST_CASE("a stranger's idle calls and connections end neither a stream nor the next call") {
  StreamingServer served;
  grpc::ClientContext watching;
  const auto stream = served.Subscribe(watching);

  // Each call of reflection holds a thread, and needs no credentials.
  grpc::CompletionQueue queue;
  std::list<grpc::ClientContext> contexts;
  std::vector<std::unique_ptr<grpc::GenericClientAsyncReaderWriter>> calls;
  void* tag = nullptr;
  bool ok = false;
  for (int connection = 0; connection < 140; ++connection) {
    grpc::GenericStub stranger(served.Connect());
    for (int i = 0; i < 4; ++i) {
      calls.push_back(stranger.PrepareCall(&contexts.emplace_back(),
                                           "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
                                           &queue));
      calls.back()->StartCall(nullptr);
      REQUIRE(queue.Next(&tag, &ok));
    }
  }

  grpc::ClientContext watching_later;
  const auto first_stub = std::exchange(served.stub, v1::Scheduler::NewStub(served.Connect()));
  const auto later = served.Subscribe(watching_later);
  v1::Decision decision;
  served.questions.decisions().Publish(decision);
  CHECK(stream->Read(&decision));
  CHECK(later->Read(&decision));
  for (grpc::ClientContext& context : contexts) context.TryCancel();
}

}  // namespace
}  // namespace muster::test
