#pragma once

#include <memory>
#include <string>

#include "base/event_loop.h"
#include "kube/http/transport.h"

namespace muster::kube {

// Counts and times the requests of `transport` under client-go's metric names. `host` is a label value.
std::unique_ptr<Transport> Metered(std::unique_ptr<Transport> transport, const EventLoop& loop,
                                   std::string host);

}  // namespace muster::kube
