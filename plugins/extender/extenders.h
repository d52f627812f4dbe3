#pragma once

#include <memory>
#include <vector>

#include "framework/config/config.h"
#include "proto/webhook.h"

namespace muster {

// Gives every profile the plugins that call config.extenders. `webhooks` has one entry for each of those,
// which may be null if it takes no calls. Without extenders this changes nothing.
void AddExtenders(const std::vector<std::shared_ptr<Webhook>>& webhooks, SchedulerConfig& config);

}  // namespace muster
