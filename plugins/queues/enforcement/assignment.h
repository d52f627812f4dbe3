#pragma once

#include <memory>
#include <string>
#include <vector>

#include "plugins/queues/enforcement/job.h"
#include "plugins/queues/enforcement/quota_state.h"

// Finds the queue of a whole unit, and what the unit asks of it.
namespace muster::queues {

// Returns the queue of the unit's ready members, or else of its placed ones. Those that Kueue admitted have
// no say, and the others must agree.
Membership::Answer QueueOfUnit(const Unit& unit, const Membership& membership);

// Also puts the unit's placeholders in its queue, whatever their templates say.
std::shared_ptr<const Job> MakeJob(Unit& unit, Account& user, const Protections& protections,
                                   const QuotaState& state);

// Returns the UIDs of the gang's members if only some of them are not preemptible; else none.
std::vector<std::string> ShieldedMembersOf(const Unit& unit, const Protections& protections);

}  // namespace muster::queues
