#include "plugins/queues/enforcement/assignment.h"

#include <algorithm>

#include "base/text.h"

namespace muster::queues {
namespace {

size_t CountProtected(const Unit& unit, const Protections& protections) {
  const auto is_protected = [&](const PodPtr& pod) { return protections.is_non_preemptible(*pod); };
  return std::ranges::count_if(unit.ready, is_protected) + std::ranges::count_if(unit.placed, is_protected);
}

std::string NameOfQueue(const Symbol& key) {
  return key.empty() ? "no queue" : Cat("queue ", Quoted(key.text()));
}

}  // namespace

Membership::Answer QueueOfUnit(const Unit& unit, const Membership& membership) {
  if (unit.ready.empty()) return membership.Of(*unit.placed[0], false);
  const Pod* first = nullptr;
  Membership::Answer common;
  for (const PodPtr& pod : unit.ready) {
    Membership::Answer answer = membership.Of(*pod, true);
    if (!answer.refusal.empty()) return answer;
    if (answer.is_kueues) continue;
    if (first == nullptr) {
      first = pod.get();
      common = std::move(answer);
    } else if (answer.queue != common.queue) {
      return {.refusal =
                  Cat("its members must be in one queue, but ", first->name, " is in ",
                      NameOfQueue(common.queue), " and ", pod->name, " in ", NameOfQueue(answer.queue))};
    }
  }
  return common;
}

std::shared_ptr<const Job> MakeJob(Unit& unit, Account& user, const Protections& protections,
                                   const QuotaState& state) {
  const auto job = std::make_shared<Job>();
  job->turn = user.turn;
  job->user = &user;
  for (Member& member : unit.gang ? std::span(unit.gang->members) : std::span<Member>()) {
    if (!member.pod->expected || member.pod->queue == unit.queue) continue;
    auto placeholder = std::make_shared<Pod>(*member.pod);
    placeholder->queue = unit.queue;
    member.pod = std::move(placeholder);
  }
  if (unit.queue.empty()) return job;
  MeasureJob(unit, state.meter, state.ledger, *job);
  job->non_preemptible = CountProtected(unit, protections) > 0;
  for (const PodPtr& pod : unit.ready) job->pools |= state.pools.Allowed(pod->spec.node_selector);
  return job;
}

std::vector<std::string> ShieldedMembersOf(const Unit& unit, const Protections& protections) {
  std::vector<std::string> uids;
  const size_t count = unit.queue.empty() ? 0 : CountProtected(unit, protections);
  if (count == 0 || count == unit.ready.size() + unit.placed.size()) return uids;
  uids.reserve(unit.gang->members.size());
  for (const Member& member : unit.gang->members) uids.push_back(member.pod->uid);
  return uids;
}

}  // namespace muster::queues
