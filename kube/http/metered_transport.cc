#include "kube/http/metered_transport.h"

#include <map>
#include <utility>

#include "base/metrics.h"

namespace muster::kube {
namespace {

const metrics::Counters kRestRequests("rest_client_requests_total",
                                      "Requests to the API server that have ended, watches included.",
                                      {"code", "method", "host"});
const metrics::Histograms kRestLatency("rest_client_request_duration_seconds",
                                       "From sending a request other than a watch to the end of its reply.",
                                       {"verb", "host"},
                                       {0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60});

class MeteredTransport final : public Transport {
 public:
  MeteredTransport(std::unique_ptr<Transport> transport, const EventLoop& loop, std::string host)
      : loop_(loop), host_(std::move(host)), transport_(std::move(transport)) {}

  void Start(HttpRequest request, BodyHandler on_body, ResponseHandler on_response) override {
    const std::string_view method = request.method;
    const bool streamed = on_body != nullptr;
    transport_->Start(std::move(request), std::move(on_body),
                      [this, method, streamed, sent = loop_.Now(),
                       on_response = std::move(on_response)](const HttpResponse& response) mutable {
                        const bool answered = response.code != 0 && (streamed || response.error.ok());
                        CounterOf(method, answered ? response.code : 0).Add();
                        if (!streamed) LatencyOf(method).Observe(loop_.Now() - sent);
                        on_response(response);
                      });
  }

  bool NoticesDeadConnections() const override { return transport_->NoticesDeadConnections(); }

 private:
  // Finding a series by its labels costs several allocations. A `code` of 0 is no answer.
  const metrics::Counter& CounterOf(std::string_view method, int code) {
    const auto found = counters_.find({method, code});
    if (found != counters_.end()) return found->second;
    const metrics::Counter counter =
        kRestRequests.With({code != 0 ? std::to_string(code) : "<error>", method, host_});
    return counters_.emplace(std::pair(method, code), counter).first->second;
  }

  const metrics::Histogram& LatencyOf(std::string_view method) {
    const auto found = latencies_.find(method);
    if (found != latencies_.end()) return found->second;
    return latencies_.emplace(method, kRestLatency.With({method, host_})).first->second;
  }

  const EventLoop& loop_;
  std::string host_;
  // Methods are literals.
  std::map<std::pair<std::string_view, int>, metrics::Counter> counters_;
  std::map<std::string_view, metrics::Histogram> latencies_;
  std::unique_ptr<Transport> transport_;
};

}  // namespace

std::unique_ptr<Transport> Metered(std::unique_ptr<Transport> transport, const EventLoop& loop,
                                   std::string host) {
  return std::make_unique<MeteredTransport>(std::move(transport), loop, std::move(host));
}

}  // namespace muster::kube
