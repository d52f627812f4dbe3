#include "service/access_gate.h"

#include <algorithm>
#include <deque>
#include <string>
#include <utility>

#include "base/text.h"
#include "proto/codec/json.h"
#include "proto/kinds/access.pb.h"
#include "proto/kinds/kinds.h"
#include "service/endpoints.h"
#include "sim/virtual_loop.h"
#include "tests/support/catch.h"

namespace muster::test {
namespace {

using std::chrono::seconds;

constexpr std::string_view kAlice = R"({"status": {"authenticated": true, "user": {
    "username": "alice", "uid": "7", "groups": ["ops"], "extra": {"scopes": ["a", "b"]}}}})";
constexpr std::string_view kAllowed = R"({"status": {"allowed": true}})";

// The endpoints, over an API server whose every answer the test gives.
struct GuardedServer final : ApiServer {
  void Watch(WatchSpec /*spec*/, WatchHandler /*handler*/) override { FAIL("the gate watches nothing"); }
  void Send(ApiRequest request, ReplyHandler on_reply) override {
    questions.emplace_back(std::move(request), std::move(on_reply));
  }

  // The status, which stays 0 until there is one.
  const unsigned& Get(const std::string& token, const std::string& path = "/metrics",
                      const std::string& address = "a") {
    unsigned& status = statuses.emplace_back();
    endpoints.Serve({.method = "GET",
                     .path = path,
                     .authorization = token.empty() ? "" : "Bearer " + token,
                     .address = address},
                    [&status](const service::HttpResponse& response) {
                      CHECK(status == 0);
                      CHECK((response.body == "page") == (response.status == 200 && response.body != "ok"));
                      status = response.status;
                    });
    loop.RunUntilIdle();
    return status;
  }

  // Returns the question as JSON.
  std::string Answer(const ResourceType& type, std::string_view json, int code = 201) {
    REQUIRE_FALSE(questions.empty());
    auto [request, on_reply] = std::move(questions.front());
    questions.pop_front();
    REQUIRE(request.type == &type);
    const std::shared_ptr<google::protobuf::Message> reply(type.prototype().New());
    REQUIRE(FromJson(json, *reply).ok());
    on_reply({.code = code, .object = code == 201 ? reply : nullptr});
    return ToJson(*request.body);
  }

  std::deque<std::pair<ApiRequest, ReplyHandler>> questions;
  std::deque<unsigned> statuses;
  sim::VirtualLoop loop;
  service::Health health;
  service::AccessGate gate{{.open_paths = {"/open/*"}}, loop, *this, *this};
  service::GuardedPages::mapped_type page =
      [](const std::string& /*caller*/, const service::HttpRequest& /*request*/,
         const service::Responder& respond) { respond({.body = "page"}); };
  service::Endpoints endpoints{
      health, {{"/metrics", page}, {"/configz", page}, {"/open/x", page}}, loop, gate};
};

TEST_CASE("all that a token review says of the user goes into the access review") {
  GuardedServer server;
  const unsigned& status = server.Get("t");
  CHECK(server.Answer(kTokenReviews, kAlice) == R"({"spec":{"token":"t"}})");
  CHECK(status == 0);
  CHECK(server.Answer(kSubjectAccessReviews, kAllowed) ==
        R"({"spec":{"nonResourceAttributes":{"path":"/metrics","verb":"get"},"user":"alice",)"
        R"("groups":["ops"],"extra":{"scopes":["a","b"]},"uid":"7"}})");
  CHECK(status == 200);
}

TEST_CASE("only a clear yes from both reviews opens a page") {
  const int failure = GENERATE(0, 401, 403, 404, 429, 500);
  GuardedServer server;
  const unsigned& status = server.Get("t");
  unsigned expected = 503;
  SECTION("the token review fails") { server.Answer(kTokenReviews, "{}", failure); }
  SECTION("the token is unknown") {
    server.Answer(kTokenReviews, GENERATE("{}", R"({"status": {"authenticated": true}})",
                                          R"({"status": {"user": {"username": "alice"}}})"));
    expected = 401;
  }
  SECTION("the access review fails") {
    server.Answer(kTokenReviews, kAlice);
    server.Answer(kSubjectAccessReviews, "{}", failure);
  }
  SECTION("access is not allowed") {
    server.Answer(kTokenReviews, kAlice);
    server.Answer(kSubjectAccessReviews, GENERATE("{}", R"({"status": {"allowed": true, "denied": true}})"));
    expected = 403;
  }
  CHECK(status == expected);
  CHECK(server.questions.empty());
}

TEST_CASE("an answer serves one token and one path for 10 s, and no longer when the server is silent") {
  GuardedServer server;
  const unsigned& first = server.Get("t");
  const unsigned& beside = server.Get("t");
  server.Answer(kTokenReviews, kAlice);
  server.Answer(kSubjectAccessReviews, kAllowed);
  CHECK(first == 200);
  CHECK(beside == 200);

  server.loop.Advance(seconds(9));
  CHECK(server.Get("t") == 200);
  CHECK(server.questions.empty());
  CHECK(server.Get("t", "/configz") == 0);
  CHECK(server.Get("other") == 0);

  server.loop.Advance(seconds(1));
  const unsigned& expired = server.Get("t");
  server.loop.Advance(seconds(4));
  CHECK(expired == 503);
  server.Answer(kSubjectAccessReviews, kAllowed);
  CHECK(server.statuses[3] == 503);
}

TEST_CASE("a caller without credentials is the anonymous user, and an open path asks nothing") {
  GuardedServer server;
  CHECK(server.Get("", "/open/x") == 200);
  CHECK(server.Get("not a token") == 401);
  const unsigned& status = server.Get("");
  CHECK_THAT(server.Answer(kSubjectAccessReviews, "{}"),
             HasSubstring(R"("user":"system:anonymous","groups":["system:unauthenticated"])"));
  CHECK(status == 403);
}

TEST_CASE("many callers cause a bounded number of reviews, and keep no health check out") {
  GuardedServer server;
  const bool one_token = GENERATE(false, true);
  for (int i = 0; i < 300; ++i) server.Get(one_token ? "t" : Cat("t", i));
  CHECK(server.questions.size() == (one_token ? 1 : 12));
  CHECK(std::ranges::count(server.statuses, 429) == 300 - 256);
  CHECK(server.Get("", "/livez") == 200);

  server.loop.Advance(seconds(10));
  while (!server.questions.empty()) server.Answer(kTokenReviews, "{}");
  const unsigned& later = server.Get("good");
  server.Answer(kTokenReviews, kAlice);
  server.Answer(kSubjectAccessReviews, kAllowed);
  CHECK(later == 200);
}

TEST_CASE("a flood of unknown tokens delays neither another address nor a token that was valid before") {
  GuardedServer server;
  const bool same_address = GENERATE(false, true);
  if (same_address) {
    server.Get("good");
    server.Answer(kTokenReviews, kAlice);
    server.Answer(kSubjectAccessReviews, kAllowed);
    server.loop.Advance(seconds(30));
  }
  for (int i = 0; i < 300; ++i) server.Get(Cat("before", i));
  const auto of_the_flood = std::exchange(server.questions, {});
  const unsigned& status = server.Get("good", "/metrics", same_address ? "a" : "b");
  for (int i = 0; i < 300; ++i) server.Get(Cat("after", i));
  CHECK(server.Answer(kTokenReviews, kAlice) == R"({"spec":{"token":"good"}})");
  server.Answer(kSubjectAccessReviews, kAllowed);
  CHECK(status == 200);
}

TEST_CASE("unknown tokens do not push a valid one out of the cache") {
  GuardedServer server;
  server.Get("good");
  server.Answer(kTokenReviews, kAlice);
  server.Answer(kSubjectAccessReviews, kAllowed);
  for (int i = 0; i < 1100; ++i) {
    server.Get(Cat("t", i));
    server.Answer(kTokenReviews, "{}");
  }
  CHECK(server.Get("good") == 200);
  CHECK(server.Get("t1099") == 401);
  CHECK(server.Get("t0") == 0);
}

}  // namespace
}  // namespace muster::test
