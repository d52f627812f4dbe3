#pragma once

#include <string>

#include <absl/status/status.h>
#include <absl/time/time.h>

#include "plugins/queues/accounts/queue_tree.h"

// The users' past use, as the text that is stored. docs/queues.md describes the format.
namespace muster::queues {

// An object's annotations may have 256 KiB in all.
inline constexpr size_t kMaxHistoryBytes = 200'000;

// The accounts must be aged to `now`. If not all fit, those with the least use are left out.
std::string WriteHistory(QueueTree& tree, absl::Time now);

// Raises the accounts' past use to what `text` says is left of it at `now`. The error is kUnimplemented for a
// later version of the format.
absl::Status ReadHistory(const std::string& text, absl::Time now, QueueTree& tree);

}  // namespace muster::queues
