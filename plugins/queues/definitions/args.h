#pragma once

#include <optional>

#include "base/document.h"
#include "plugins/queues/definitions/spec.h"

namespace muster::queues {

// Reads the args of Queues, and reports mistakes through them. Returns nothing if they are absent.
std::optional<QueueArgs> ReadQueueArgs(const Field& args);

}  // namespace muster::queues
