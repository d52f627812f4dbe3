// The whole client, with its thread and sockets, against mock servers on loopback.
#include "kube/client.h"

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <thread>

#include "base/metrics.h"
#include "base/text.h"
#include "base/thread_loop.h"
#include "kube/webhook_client.h"
#include "proto/meta.pb.h"
#include "tests/kube/mock_server.h"
#include "tests/support/catch.h"

namespace muster::kube::fixtures {
namespace {

using std::chrono::milliseconds;
using test::HasSubstring;
using Protocol = MockServer::Protocol;
using Then = MockResponse::Then;

MockResponse AlwaysOk(const MockRequest& /*request*/) { return {}; }

bool IsWatch(const MockRequest& request) { return request[":path"].find("watch=true") != std::string::npos; }

class ClientRig {
 public:
  explicit ClientRig(Protocol protocol, MockServer::Handler handler = AlwaysOk,
                     MockServer::Proxy proxy = MockServer::Proxy::kNone)
      : server(protocol, std::move(handler), proxy),
        config{.server = server.url(), .certificate_authority = {.data = server.certificate()}} {}

  // Connects on first use, with the settings as they are then.
  ApiServer& api() {
    if (client == nullptr) {
      auto connected = Connect(config, options, loop_);
      REQUIRE(connected.status() == absl::OkStatus());
      client = *std::move(connected);
    }
    return *client;
  }

  std::string ConnectError() { return std::string(Connect(config, options, loop_).status().message()); }

  void RunFor(Duration span) {
    const Timer end = loop_.After(span, [this] { loop_.Stop(); });
    loop_.Run();
  }

  void RunUntil(const std::function<bool()>& done) {
    const TimePoint give_up = loop_.Now() + std::chrono::seconds(30);
    while (!done()) {
      if (loop_.Now() > give_up) FAIL("waited in vain");
      RunFor(milliseconds(1));
    }
  }

  ApiReply Ask(ApiRequest request = {.type = &kPods, .name = "a"}) {
    std::optional<ApiReply> reply;
    api().Send(std::move(request), [&](const ApiReply& answer) { reply = answer; });
    RunUntil([&] { return reply.has_value(); });
    return *reply;
  }

  // What the server sees of one more request.
  MockRequest Probe() {
    const ApiReply reply = Ask();
    CAPTURE(reply.message);
    REQUIRE(reply.code != 0);
    return server.requests().back();
  }

  void WatchPods() {
    api().Watch({.type = &kPods}, [this](const std::vector<WatchEvent>& events) {
      for (const WatchEvent& event : events) pods += event.object ? MetaOf(*event.object).name() : "|";
    });
  }

  // A plugin that notes each run in the file "runs", and then does `script`.
  void UsePlugin(const std::string& script) {
    config.exec = ExecConfig{.command = "sh",
                             .args = {"-c", Cat("cd \"$FOLDER\"; printf x >>runs; ", script)},
                             .env = {{"FOLDER", folder.path()}},
                             .api_version = "client.authentication.k8s.io/v1"};
  }

  void SetPluginAnswer(const std::string& status) const {
    folder.Write("answer",
                 Cat(R"({"kind":"ExecCredential","apiVersion":"client.authentication.k8s.io/v1","status":{)",
                     status, "}}"));
  }

 private:
  ThreadLoop loop_;

 public:
  ScratchFolder folder;
  MockServer server;
  ClusterConfig config;
  ClientOptions options;
  std::string pods;
  std::unique_ptr<ApiServer> client;
};

TEST_CASE("Requests, lists and watches work over every protocol") {
  const Protocol protocol = GENERATE(Protocol::kPlainHttp1, Protocol::kTlsHttp1, Protocol::kHttp2);
  ClientRig rig(protocol, [](const MockRequest& request) -> MockResponse {
    if (request[":method"] == "PATCH") return {.body = request.body};
    if (IsWatch(request)) return {.body = WatchEventJson("ADDED", "c", "6"), .then = Then::kStayOpen};
    return {.body = request[":path"].ends_with("continue=2") ? PodListJson("b", "5")
                                                             : PodListJson("a", "5", "2")};
  });
  rig.config.server += "/prefix/";
  rig.config.token = "secret";
  rig.config.impersonation_headers = {{"Impersonate-User", "ann"}};
  rig.options.user_agent = "tester";
  rig.WatchPods();
  rig.RunUntil([&] { return rig.pods == "|ab|c"; });

  // Larger than a socket's buffer and than HTTP/2's first window.
  const std::string name(size_t{6} << 20U, 'n');
  const ApiReply reply = rig.Ask({.verb = Verb::kStrategicPatch,
                                  .type = &kPods,
                                  .ns = "ns",
                                  .name = "a",
                                  .subresource = "status",
                                  .patch = Cat(R"({"metadata":{"name":")", name, R"("}})"),
                                  .decode_reply = true});
  REQUIRE(reply.message.empty());
  const bool echoed = MetaOf(*reply.object).name() == name;
  CHECK(echoed);
  const MockRequest seen = rig.server.requests().back();
  CHECK(seen[":path"] == "/prefix/api/v1/namespaces/ns/pods/a/status");
  CHECK(seen["content-type"] == "application/strategic-merge-patch+json");
  CHECK(seen["accept"] == "application/vnd.kubernetes.protobuf, application/json");
  CHECK(seen["user-agent"] == "tester");
  CHECK(seen["impersonate-user"] == "ann");
  CHECK(seen["authorization"] == (protocol == Protocol::kPlainHttp1 ? "" : "Bearer secret"));
  // With TLS, one more connection has found out that the server declines HTTP/2.
  CHECK(seen.connection == (protocol == Protocol::kHttp2 ? 1 : protocol == Protocol::kPlainHttp1 ? 2 : 3));
}

TEST_CASE("A streamed list waits for a consumer that is behind") {
  constexpr size_t kCount = 50'000;
  std::string list;
  for (size_t i = 0; i < kCount; ++i) list += WatchEventJson("ADDED", "a", "7");
  ClientRig rig(Protocol::kHttp2, [&](const MockRequest& request) -> MockResponse {
    if (!IsWatch(request)) return {};
    const bool lists = request[":path"].find("sendInitialEvents") != std::string::npos;
    return {.body = lists ? list + kEndOfObjects : "", .then = Then::kStayOpen};
  });
  const auto decoded = [] { return metrics::Read("muster_watch_events_total", {{"resource", "pods"}}); };
  size_t handled = 0;
  rig.api().Watch({.type = &kPods, .streams_list = true},
                  [&](const std::vector<WatchEvent>& events) { handled += events.size(); });
  rig.RunUntil([&] { return handled > 0; });

  const double before = decoded();
  std::this_thread::sleep_for(milliseconds(300));
  CHECK(decoded() - before < 10'000);
  rig.RunUntil([&] { return handled == kCount + 2; });
}

TEST_CASE("Thousands of requests are each answered once, on few connections") {
  const Protocol protocol = GENERATE(Protocol::kPlainHttp1, Protocol::kHttp2);
  ClientRig rig(protocol);
  std::multiset<int> answered;
  for (int i = 0; i < 2000; ++i) {
    rig.api().Send({.lane = Lane::kBind, .type = &kPods, .name = Cat(i)},
                   [&, i](const ApiReply& reply) { answered.insert(reply.ok() ? i : -1); });
  }
  rig.RunUntil([&] { return answered.size() == 2000; });
  CHECK(std::set(answered.begin(), answered.end()).size() == 2000);
  CHECK_FALSE(answered.contains(-1));
  std::set<int> connections;
  for (const MockRequest& request : rig.server.requests()) connections.insert(request.connection);
  CHECK(connections.size() <= (protocol == Protocol::kHttp2 ? 1 : 68));
}

TEST_CASE("A server that cannot prove itself gets no request") {
  ClientRig rig(Protocol::kHttp2);
  std::string error = "is not trusted";
  SECTION("another authority") {
    rig.config.certificate_authority.data = NewKeyPair(MockServer::kName).certificate;
  }
  SECTION("the system's authorities") { rig.config.certificate_authority = {}; }
  SECTION("another name") {
    rig.config.tls_server_name = "other.test";
    error = "hostname mismatch";
  }
  SECTION("another address") {
    rig.config.tls_server_name = "127.0.0.2";
    error = "IP address mismatch";
  }
  const ApiReply reply = rig.Ask();
  CHECK(reply.code == 0);
  CHECK_THAT(reply.message, HasSubstring(error));
  CHECK(rig.server.requests().empty());
}

TEST_CASE("tls-server-name and insecure-skip-tls-verify let a server pass") {
  ClientRig rig(GENERATE(Protocol::kHttp2, Protocol::kTlsHttp1));
  rig.config.server = Cat("https://localhost", rig.server.address().substr(std::string("127.0.0.1").size()));
  SECTION("by name") { rig.config.tls_server_name = MockServer::kName; }
  SECTION("unverified") {
    rig.config.certificate_authority = {};
    rig.config.insecure_skip_tls_verify = true;
  }
  const MockRequest seen = rig.Probe();
  CHECK(Cat("https://", seen["host"], seen[":authority"]) == rig.config.server);
}

// Calls the server of `config` as an extender, which leaves all of TLS to libcurl.
WebhookOutcome CallWebhook(const ClusterConfig& config) {
  ThreadLoop loop;
  WebhookOutcome outcome;
  const auto webhook =
      ConnectWebhook(config, {.role = "an extender", .timeout = std::chrono::seconds(30)}, loop).value();
  webhook->Post({.path = "bind",
                 .write_request = [] { return "{}"; },
                 .read_reply = [](std::string_view /*body*/) { return absl::OkStatus(); }},
                [&](const WebhookOutcome& done) {
                  outcome = done;
                  loop.Stop();
                });
  loop.Run();
  return outcome;
}

TEST_CASE("An extender is trusted by the given authority alone, or else by the system's") {
  ClientRig rig(Protocol::kTlsHttp1);
  const ScopedVariable system("SSL_CERT_FILE", rig.folder.Write("system", rig.server.certificate()));
  const std::string stranger = NewKeyPair(MockServer::kName).certificate;
  const auto [authority, name, error] = GENERATE(table<std::string, std::string, std::string>({
      {"own", "", ""},
      {"own", MockServer::kName, ""},
      {"system", "", ""},
      {"stranger", "", "certificate problem"},
      {"own", "other.test", "no alternative certificate subject name matches"},
      {"own", "127.0.0.2", "no alternative certificate subject name matches"},
  }));
  if (authority != "own") rig.config.certificate_authority.data = authority == "system" ? "" : stranger;
  rig.config.tls_server_name = name;
  const WebhookOutcome outcome = CallWebhook(rig.config);
  CHECK_THAT(outcome.error.ToString(), HasSubstring(error.empty() ? "OK" : error));
  CHECK(outcome.unsent == !error.empty());
  CHECK(rig.server.requests().size() == (error.empty() ? 1 : 0));
}

TEST_CASE("Settings that cannot work are refused before anything is sent") {
  ClientRig rig(Protocol::kHttp2);
  const auto refused = [&](const std::string& error) { CHECK_THAT(rig.ConnectError(), HasSubstring(error)); };
  SECTION("authority") {
    rig.config.certificate_authority.data = "text";
    refused("holds no PEM certificate");
  }
  SECTION("key") {
    rig.config.client_certificate.data = NewKeyPair("a").certificate;
    rig.config.client_key.data = NewKeyPair("b").key;
    refused("certificate and key cannot be used");
  }
  SECTION("token file") {
    rig.config.token_file = rig.folder.path() + "/missing";
    refused("/missing");
  }
  SECTION("token") {
    rig.config.token = "a\r\nb: c";
    refused("the token has a line break");
  }
  SECTION("content type") {
    rig.options.content_type = "application/cbor";
    refused("contentType: expected");
  }
}

TEST_CASE("Rotated files are picked up, and broken ones are not") {
  ClientRig rig(GENERATE(Protocol::kHttp2, Protocol::kTlsHttp1));
  const auto rotate = [&](const std::string& name) {
    const KeyPair keys = NewKeyPair(name);
    rig.config.token_file = rig.folder.Write("token", name + "\n");
    rig.config.client_certificate.path = rig.folder.Write("crt", keys.certificate);
    rig.config.client_key.path = rig.folder.Write("key", keys.key);
  };
  const auto identity = [&] {
    const MockRequest seen = rig.Probe();
    return Cat(seen["authorization"], ", ", seen.client_name);
  };
  rig.config.token = "loses-to-the-file";
  rig.options.timeouts.credential_files = Duration::zero();
  rotate("one");
  CHECK(identity() == "Bearer one, one");
  rotate("two");
  CHECK(identity() == "Bearer two, two");
  rig.folder.Write("token", "");
  rig.folder.Write("key", NewKeyPair("three").key);
  CHECK(identity() == "Bearer two, two");
}

MockResponse RefuseOldToken(const MockRequest& request) {
  return {.code = request["authorization"] == "Bearer old" ? 401 : 200};
}

TEST_CASE("A 401 has the token file read at once") {
  ClientRig rig(Protocol::kHttp2, RefuseOldToken);
  rig.config.token_file = rig.folder.Write("token", "old");
  CHECK(rig.Ask().code == 401);
  rig.folder.Write("token", "new");
  CHECK(rig.Ask().code == 200);
}

TEST_CASE("An exec plugin's token is kept until it is refused") {
  ClientRig rig(Protocol::kHttp2, RefuseOldToken);
  rig.UsePlugin("echo \"$KUBERNETES_EXEC_INFO\" >info; cat answer");
  rig.config.exec->provide_cluster_info = true;
  rig.SetPluginAnswer(R"("token":"old")");
  CHECK(rig.Ask().code == 401);
  rig.SetPluginAnswer(R"("token":"new")");
  for (int i = 0; i < 3; ++i) CHECK(rig.Probe()["authorization"] == "Bearer new");
  CHECK(rig.folder.Read("runs") == "xx");
  CHECK_THAT(rig.folder.Read("info"),
             HasSubstring(Cat(R"("spec":{"interactive":false,"cluster":{"server":")", rig.server.url(),
                              R"(","certificate-authority-data":"LS0t)")));
}

TEST_CASE("An exec plugin's certificate is replaced when it expires") {
  ClientRig rig(Protocol::kHttp2);
  rig.UsePlugin("cat answer");
  const auto issue = [&](const std::string& name, const std::string& expires) {
    const KeyPair keys = NewKeyPair(name);
    rig.SetPluginAnswer(Cat(R"("clientCertificateData":)", JsonString(keys.certificate),
                            R"(,"clientKeyData":)", JsonString(keys.key), R"(,"expirationTimestamp":)",
                            JsonString(expires)));
  };
  issue("one", "2001-01-01T00:00:00Z");
  CHECK(rig.Probe().client_name == "one");
  issue("two", "2999-01-01T00:00:00Z");
  rig.RunFor(milliseconds(1100));
  CHECK(rig.Probe().client_name == "two");
}

TEST_CASE("A failing exec plugin is named, and what it printed is not") {
  const auto [script, error] = GENERATE(table<std::string, std::string>({
      {"echo SECRET; exit 3", "exited with status 3"},
      {"echo SECRET", "printed invalid JSON"},
      {R"(echo '{"kind":"ExecCredential","apiVersion":"v0","status":{"token":"SECRET"}}')",
       R"(answered in "v0")"},
      {"cat answer", "printed neither a token nor a certificate"},
      {"yes SECRET", "printed more than 1 MiB"},
      {"sleep 600", "did not finish within"},
      {"", "no such program. Install it"},
  }));
  ClientRig rig(Protocol::kHttp2);
  rig.UsePlugin(script);
  rig.SetPluginAnswer("");
  if (script.empty()) rig.config.exec->command = rig.folder.path() + "/absent";
  if (script.starts_with("sleep")) rig.options.timeouts.exec_plugin = milliseconds(100);
  rig.config.exec->install_hint = "Install it";
  const ApiReply reply = rig.Ask();
  CHECK(reply.code == 0);
  CHECK_THAT(reply.message, HasSubstring("exec plugin") && HasSubstring(error) && !HasSubstring("SECRET"));
  CHECK(rig.server.requests().empty());
}

TEST_CASE("A watch on a dead connection resumes on a new one") {
  ClientRig rig(Protocol::kHttp2, [](const MockRequest& request) -> MockResponse {
    if (!IsWatch(request)) return {.body = PodListJson("", "5")};
    if (request.connection == 1)
      return {.body = WatchEventJson("ADDED", "a", "6"), .then = Then::kFallSilent};
    return {.body = WatchEventJson("ADDED", "b", "7"), .then = Then::kStayOpen};
  });
  rig.options.timeouts.ping_after = milliseconds(20);
  rig.options.timeouts.ping_reply = milliseconds(500);
  rig.WatchPods();
  rig.RunUntil([&] { return rig.pods == "||ab"; });
  CHECK_THAT(rig.server.requests().back()[":path"], HasSubstring("resourceVersion=6&"));
  // A connection that is only quiet answers its pings, and stays.
  rig.RunFor(milliseconds(800));
  CHECK(rig.Probe().connection == 2);
}

TEST_CASE("A request is repeated only where the server says that it may be") {
  const auto [protocol, first, code] = GENERATE(table<Protocol, MockResponse, int>({
      {Protocol::kHttp2, {.then = Then::kGoAway}, 200},
      {Protocol::kHttp2, {.code = 429, .retry_after = "0"}, 200},
      {Protocol::kPlainHttp1, {.code = 503, .retry_after = "0"}, 200},
      {Protocol::kHttp2, {.code = 503}, 503},
      {Protocol::kHttp2, {.then = Then::kHangUp}, 0},
      {Protocol::kPlainHttp1, {.then = Then::kHangUp}, 0},
      {Protocol::kHttp2, {.then = Then::kStayOpen}, 0},
      {Protocol::kPlainHttp1, {.then = Then::kStayOpen}, 0},
  }));
  ClientRig rig(protocol,
                [next = first](const MockRequest& /*request*/) mutable { return std::exchange(next, {}); });
  if (first.then == Then::kStayOpen) rig.options.timeouts.request = milliseconds(500);
  CHECK(rig.Ask({.verb = Verb::kDelete, .type = &kPods, .name = "a"}).code == code);
  CHECK(rig.server.requests().size() == (code == 200 ? 2 : 1));
  CHECK(rig.Ask().ok());
}

TEST_CASE("A write is not sent again when a kept HTTP/1.1 connection closes without an answer") {
  ClientRig rig(Protocol::kPlainHttp1, [](const MockRequest& request) -> MockResponse {
    return {.then = request[":method"] == "GET" ? Then::kEnd : Then::kHangUp};
  });
  REQUIRE(rig.Ask().ok());
  const ApiReply reply = rig.Ask({.verb = Verb::kDelete, .type = &kPods, .name = "a"});
  CHECK(reply.code == 0);
  CHECK(reply.message == "the server closed the connection");
  CHECK(rig.Ask().ok());
  CHECK(rig.server.requests().size() == 3);
}

TEST_CASE("libcurl takes no proxy and no password from the environment") {
  ClientRig rig(GENERATE(Protocol::kPlainHttp1, Protocol::kHttp2));
  const MockServer proxy(Protocol::kPlainHttp1, AlwaysOk);
  rig.folder.Write(".netrc", "default login me password pw");
  const ScopedVariable home("HOME", rig.folder.path());
  const ScopedVariable all("ALL_PROXY", proxy.url());
  const ScopedVariable http("http_proxy", proxy.url());
  const ScopedVariable exempt("no_proxy", "other.test");
  CHECK(rig.Ask().ok());
  CHECK(proxy.requests().empty());
  CHECK(rig.server.requests().at(0)["authorization"].empty());
  rig.client = nullptr;
}

TEST_CASE("A server is reached through a proxy") {
  // As in kubectl, NO_PROXY has no say over a proxy-url.
  const ScopedVariable exempt("no_proxy", "*");
  SECTION("by CONNECT") {
    ClientRig rig(GENERATE(Protocol::kHttp2, Protocol::kTlsHttp1), AlwaysOk, MockServer::Proxy::kConnect);
    rig.config.server = "https://api.test:6443";
    rig.config.proxy_url = Cat("http://", rig.server.address());
    CHECK_THAT(rig.Ask().message,
               HasSubstring("through the proxy 127.0.0.1") && HasSubstring("response 407"));
    rig.client = nullptr;
    rig.config.proxy_url = Cat("http://me:pw@", rig.server.address());
    CHECK_THAT(rig.Probe().proxy_greeting,
               HasSubstring("CONNECT api.test:6443 ") && HasSubstring("Basic bWU6cHc="));
  }
  SECTION("by SOCKS5") {
    ClientRig rig(GENERATE(Protocol::kHttp2, Protocol::kTlsHttp1), AlwaysOk, MockServer::Proxy::kSocks5);
    rig.config.server = "https://api.test:6443";
    rig.config.proxy_url = Cat("socks5://me:p%40w@", rig.server.address());
    CHECK(rig.Probe().proxy_greeting == "me:p@w@api.test:6443");
  }
  SECTION("by forwarding, to a proxy with or without TLS") {
    ClientRig rig(GENERATE(Protocol::kPlainHttp1, Protocol::kTlsHttp1));
    rig.config = {
        .server = "http://api.test:8080", .insecure_skip_tls_verify = true, .proxy_url = rig.server.url()};
    CHECK(rig.Probe()[":path"] == "http://api.test:8080/api/v1/pods/a");
  }
}

TEST_CASE("No handler runs once the client is gone, even if a handler destroyed it") {
  ClientRig rig(Protocol::kHttp2);
  int calls = 0;
  for (int i = 0; i < 50; ++i) {
    rig.api().Send({.lane = Lane::kBind, .type = &kPods}, [&](const ApiReply& /*reply*/) {
      ++calls;
      rig.client = nullptr;
    });
  }
  rig.RunUntil([&] { return calls > 0; });
  rig.RunFor(milliseconds(20));
  CHECK(calls == 1);
}

}  // namespace
}  // namespace muster::kube::fixtures
