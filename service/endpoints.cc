#include "service/endpoints.h"

#include <utility>

#include "base/text.h"

namespace muster::service {

Endpoints::Endpoints(const Health& health, GuardedPages pages, EventLoop& loop, AccessGate& gate)
    : health_(health), pages_(std::move(pages)), loop_(loop), gate_(gate) {}

void Endpoints::Serve(HttpRequest request, Responder respond) {
  const auto page = pages_.find(request.path);
  if (page == pages_.end() && !Health::Serves(request.path)) {
    std::string body = "not found; Muster serves /healthz, /livez, /readyz";
    for (const auto& [path, make] : pages_) body += Cat(", ", path);
    respond({.status = 404, .body = body + "\n"});
  } else if (request.method != "GET" && request.method != "HEAD") {
    respond({.status = 405, .body = "expected GET or HEAD\n"});
  } else if (page == pages_.end()) {
    respond(health_.Answer(request.path, loop_.Now()));
  } else {
    loop_.Post([this, page, request = std::move(request), respond = std::move(respond)] {
      // Dropping these lets the per-caller limit on connections bound the work that is queued here.
      if (request.is_abandoned()) return;
      gate_.Check(request, [page, request, respond](AccessGate::Outcome outcome) {
        outcome.refusal ? respond(*std::move(outcome.refusal))
                        : page->second(outcome.caller, request, respond);
      });
    });
  }
}

}  // namespace muster::service
