#pragma once

#include <optional>
#include <random>
#include <string>
#include <variant>
#include <vector>

#include "kube/client.h"
#include "kube/http/transport.h"
#include "proto/api_server.h"
#include "proto/frame_splitter.h"

namespace muster::kube {

// What one input did.
struct WatchStep {
  std::vector<WatchEvent> events;
  std::vector<std::string> skipped;  // Why objects were left out.
  std::string problem;               // Set if a request has failed in a way that someone should hear of.
  bool forbidden = false;            // The problem is a missing permission.
  bool succeeded = false;            // Whatever failed before works now.
  bool stop_reading = false;         // The rest of this response is of no use.
  Duration wait{};                   // After a response: the pause before the next request.
};

// The list-then-watch protocol for one type, with no socket and no clock. Its driver sends NextRequest(),
// gives it a streamed body through OnBody and the outcome through OnResponse, waits as told, and begins
// again.
class WatchMachine {
 public:
  WatchMachine(WatchSpec spec, std::string accept, const ClientTimeouts& timeouts, uint32_t seed);

  // Where nothing else would notice a dead connection, a watch is asked to end soon, and is given up if it
  // does not.
  HttpRequest NextRequest(bool dead_connections_noticed);
  // Whether the body of the next request is a stream.
  bool streaming() const { return std::holds_alternative<Watching>(state_); }

  WatchStep OnBody(const HttpResponse& head, std::string_view bytes);
  // `took` is the time since the request was sent.
  WatchStep OnResponse(const HttpResponse& response, Duration took);

  const WatchSpec& spec() const { return spec_; }
  size_t page_size() const;

 private:
  // Asking whether an optional type is served.
  struct Discovering {};
  struct Listing {
    std::string continue_token;  // Empty for the first page.
    bool paged = true;
    int failures = 0;  // Of this page.
  };
  struct Watching {
    std::string version;
    std::optional<FrameSplitter> frames;
    std::optional<ApiFailure> failure;  // What has ended the stream.
    bool delivered = false;
  };
  // After an outage: asking whether the server's history still reaches `version`. One that was restored from
  // a backup would accept a watch from that future version, and then say nothing.
  struct Verifying {
    std::string version;
  };
  using State = std::variant<Discovering, Listing, Watching, Verifying>;

  void OnFrame(std::string_view bytes, Encoding encoding, Watching& watching, WatchStep& step) const;
  State After(const Discovering& state, const HttpResponse& response, WatchStep& step);
  State After(const Listing& state, const HttpResponse& response, WatchStep& step);
  State After(const Watching& state, const HttpResponse& response, WatchStep& step);
  State After(const Verifying& state, const HttpResponse& response, WatchStep& step);

  bool MeansUnavailable(const ApiFailure& failure) const;
  State Unavailable(const std::string& why, WatchStep& step);
  void Fail(const ApiFailure& failure, WatchStep& step);
  Duration NextBackoff();

  WatchSpec spec_;
  std::string accept_;
  ClientTimeouts timeouts_;
  std::minstd_rand random_;
  State state_;
  std::string unavailable_because_;  // What the handler was last told; empty while the type is served.
  int failures_ = 0;                 // In a row.
  bool list_has_failed_ = false;
};

}  // namespace muster::kube
