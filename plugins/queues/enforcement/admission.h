#pragma once

#include <span>

#include "framework/plugin/quotas.h"
#include "plugins/queues/enforcement/quota_state.h"

namespace muster::queues {

// See Quotas::Admit. Only limits count, so that a full cluster does not keep out a job that would reclaim or
// preempt. The tree is left as it was.
void AdmitGroups(std::span<GroupToAdmit> groups, const Membership& membership, const QuotaState& state);

}  // namespace muster::queues
