#include "framework/commit/committer.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/unix_time.h"
#include "framework/plugin/profile.h"

namespace muster {
namespace {

constexpr std::string_view kCommitAnnotation = "muster.sched/commit";
constexpr std::string_view kBoundAtAnnotation = "muster.sched/bound-at";
constexpr std::string_view kGroupUidAnnotation = "muster.sched/group-uid";
// Upstream's limit.
constexpr Duration kMaxPermitWait = std::chrono::minutes(15);
// Most commits end sooner, and so cost no further write.
constexpr Duration kSlowCommit = std::chrono::milliseconds(500);

Verdict PluginFailure(std::string_view point, const std::string& plugin, const Verdict& verdict) {
  if (verdict.does_not_fit()) {
    return Verdict::Unschedulable(Cat("rejected by ", point, " plugin \"", plugin, "\": ", verdict.message));
  }
  return Verdict::Error(Cat("running ", point, " plugin \"", plugin, "\": ", verdict.message));
}

}  // namespace

struct Committer::Member {
  Assignment assignment;
  // The timeout of each Permit plugin that the member waits for, by plugin index.
  std::map<size_t, Timer> permits;
  std::optional<size_t> pre_bind;  // The position of the PreBind plugin being waited for.
  std::optional<Verdict> failure;
};

struct Committer::Commit {
  enum class Phase : uint8_t { kReserved, kPermit, kPreBind };

  void ObservePhase(TimePoint now) const {
    constexpr std::array kPoints{TimedPoint::kReserve, TimedPoint::kPermit, TimedPoint::kPreBind};
    Verdict::Code outcome = Verdict::Code::kSuccess;
    if (members.size() - failed < needed) outcome = members.front().failure.value_or(Verdict::Error("")).code;
    ObservePoint(kPoints[static_cast<size_t>(phase)], profile->scheduler_name, outcome, now - phase_began);
  }

  uint64_t serial = 0;
  std::string unit_key;
  Symbol ns;
  int32_t priority = 0;
  const Profile* profile = nullptr;
  bool is_gang = false;
  std::string group_uid;
  BindingAnnotations annotations;
  size_t needed = 1;
  // When the members were last known to fit, as a value of RoomCheck::now.
  uint64_t fitted_at = 0;
  std::vector<Member> members;
  Phase phase = Phase::kReserved;
  TimePoint phase_began;
  // The pending Permit waits and PreBind calls of members that have not failed.
  size_t awaited = 0;
  size_t failed = 0;
  std::vector<size_t> dropouts;  // The failed members that have not been returned yet.
  bool advance_posted = false;
  std::optional<Timer> slow;
};

uint64_t Committer::Start(const Unit& unit, const Profile& profile, Plan plan, size_t needed,
                          const BindingAnnotations& annotations) {
  if (needed > 0) {
    Open(unit, profile, std::move(plan), needed, annotations);
    return commits_opened_;
  }
  // Members beyond the minimum do not wait for each other.
  for (Assignment& assignment : plan) {
    Plan single;
    single.push_back(std::move(assignment));
    Open(unit, profile, std::move(single), 1, annotations);
  }
  return 0;
}

void Committer::Open(const Unit& unit, const Profile& profile, Plan plan, size_t needed,
                     const BindingAnnotations& annotations) {
  const auto commit = std::make_shared<Commit>(Commit{.serial = ++commits_opened_,
                                                      .unit_key = unit.key,
                                                      .ns = plan.front().pod->ns,
                                                      .priority = unit.priority,
                                                      .profile = &profile,
                                                      .is_gang = unit.gang.has_value(),
                                                      .group_uid = unit.gang ? unit.gang->group_uid : "",
                                                      .annotations = annotations,
                                                      .needed = needed,
                                                      .fitted_at = room_.now()});
  commits_.emplace(commit->serial, commit);
  commit->members = std::vector<Member>(plan.size());
  for (size_t i = 0; i < plan.size(); ++i) {
    holds_.Set({.owner = unit.key, .pod = plan[i].pod, .node = plan[i].node_name, .priority = unit.priority});
    members_[plan[i].pod->uid] = {commit->serial, i};
    commit->members[i].assignment = std::move(plan[i]);
  }
  commit->phase_began = loop_.Now();
  for (size_t i = 0; i < plan.size() && plan.size() - commit->failed >= needed; ++i) Reserve(commit, i);
  commit->ObservePhase(loop_.Now());
  AdvanceSoon(commit);
}

void Committer::Reserve(const CommitPtr& commit, size_t member) {
  for (const auto& hook : commit->profile->reserve) {
    const Verdict verdict = hook->Reserve(ContextOf(commit->members[member].assignment, hook.index));
    if (verdict.passed()) continue;
    DropOut(commit, member, PluginFailure("Reserve", commit->profile->plugins[hook.index].name, verdict));
    return;
  }
}

void Committer::Permit(const CommitPtr& commit, size_t member) {
  Member& self = commit->members[member];
  for (const auto& hook : commit->profile->permit) {
    if (self.failure) return;
    if (!hook->NeedsPermit(*self.assignment.pod)) continue;
    const Completion decide = [this, weak = std::weak_ptr(commit), member,
                               plugin = hook.index](const Verdict& verdict) {
      if (const CommitPtr alive = weak.lock()) DecidePermit(alive, member, plugin, verdict);
    };
    // Registered first, because the plugin may decide before it returns.
    self.permits[hook.index];
    ++commit->awaited;
    const PermitResult result = hook->Permit(ContextOf(self.assignment, hook.index), decide);
    if (result.verdict.code != Verdict::Code::kWait) {
      decide(result.verdict);
    } else if (stopping_) {
      decide(Verdict::Error("the scheduler is stopping"));
    } else if (const auto waiting = self.permits.find(hook.index); waiting != self.permits.end()) {
      const Duration timeout = std::min(result.timeout, kMaxPermitWait);
      waiting->second = loop_.After(timeout, [decide, timeout] {
        decide(Verdict::Unschedulable(
            Cat("no decision after ", absl::FormatDuration(absl::FromChrono(timeout)))));
      });
    }
  }
}

void Committer::DecidePermit(const CommitPtr& commit, size_t member, size_t plugin, const Verdict& verdict) {
  if (commit->members[member].permits.erase(plugin) == 0) return;
  --commit->awaited;
  if (!verdict.passed())
    DropOut(commit, member, PluginFailure("Permit", commit->profile->plugins[plugin].name, verdict));
  AdvanceSoon(commit);
}

void Committer::PreBind(const CommitPtr& commit, size_t member, size_t position) {
  Member& self = commit->members[member];
  const auto& hooks = commit->profile->pre_bind;
  while (position < hooks.size() && !hooks[position]->NeedsPreBind(*self.assignment.pod)) ++position;
  if (self.failure || position == hooks.size()) return;
  const auto& hook = hooks[position];
  self.pre_bind = position;
  ++commit->awaited;
  const auto finish = [this, member, position, plugin = hook.index](const CommitPtr& alive,
                                                                    const Verdict& verdict) {
    if (alive->members[member].pre_bind != position) return;
    alive->members[member].pre_bind.reset();
    --alive->awaited;
    if (!verdict.passed())
      DropOut(alive, member, PluginFailure("PreBind", alive->profile->plugins[plugin].name, verdict));
    PreBind(alive, member, position + 1);
    AdvanceSoon(alive);
  };
  hook->PreBind(ContextOf(self.assignment, hook.index),
                [this, weak = std::weak_ptr(commit), finish](Verdict verdict) {
                  if (weak.expired()) return;
                  loop_.Post([weak, finish, verdict = std::move(verdict)] {
                    if (const CommitPtr alive = weak.lock()) finish(alive, verdict);
                  });
                });
}

void Committer::DropOut(const CommitPtr& commit, size_t member, const Verdict& why) {
  Member& self = commit->members[member];
  if (self.failure) return;
  self.failure = why;
  commit->awaited -= self.permits.size() + (self.pre_bind ? 1 : 0);
  self.permits.clear();
  self.pre_bind.reset();
  ++commit->failed;
  commit->dropouts.push_back(member);
  AdvanceSoon(commit);
}

bool Committer::Withdraw(const Pod& pod, const Verdict& why) {
  const auto found = members_.find(pod.uid);
  if (found == members_.end()) return false;
  DropOut(commits_.at(found->second.first), found->second.second, why);
  return true;
}

void Committer::WithdrawFromNode(const Symbol& node, std::string_view what_happened) {
  for (const auto& [serial, commit] : commits_) {
    for (size_t i = 0; i < commit->members.size(); ++i) {
      if (commit->members[i].assignment.node_name != node) continue;
      DropOut(commit, i, Verdict::Error(Cat("node ", node.text(), " ", what_happened, " before the bind")));
    }
  }
}

void Committer::OnNodeTightened(const Symbol& node) {
  if (!commits_.empty()) room_.NoteTightened(node);
}

void Committer::StopWaiting() {
  stopping_ = true;
  for (const auto& [serial, commit] : commits_) {
    for (size_t i = 0; i < commit->members.size(); ++i) {
      if (!commit->members[i].permits.empty())
        DropOut(commit, i, Verdict::Error("the scheduler is stopping"));
    }
  }
}

void Committer::AdvanceSoon(const CommitPtr& commit) {
  if (std::exchange(commit->advance_posted, true)) return;
  loop_.Post([this, weak = std::weak_ptr(commit)] {
    if (const CommitPtr alive = weak.lock()) Advance(alive);
  });
}

void Committer::Advance(const CommitPtr& commit) {
  const auto viable = [&] { return commit->members.size() - commit->failed >= commit->needed; };
  while (true) {
    if (commit->phase == Commit::Phase::kPreBind && commit->awaited == 0) DropThoseWithoutRoom(commit);
    ReturnDropouts(commit);
    const bool waits_for_binds = viable() && MustWaitForBinds(*commit);
    if (waits_for_binds) {
      backlog_.Add(commit->ns, {commit->priority, commit->serial});
    } else if (backlog_.Remove(commit->serial)) {
      listener_.OnBacklogShrank();
    }
    if (waits_for_binds || (viable() && commit->awaited > 0)) {
      AnnounceIfSlow(commit);
      commit->advance_posted = false;
      return;
    }
    const TimePoint now = loop_.Now();
    if (commit->phase != Commit::Phase::kReserved) commit->ObservePhase(now);
    commit->phase_began = now;
    if (!viable()) break;
    if (commit->phase == Commit::Phase::kPreBind) {
      Bind(commit);
      break;
    }
    const bool permit = commit->phase == Commit::Phase::kReserved;
    commit->phase = permit ? Commit::Phase::kPermit : Commit::Phase::kPreBind;
    for (size_t i = 0; i < commit->members.size() && viable(); ++i) {
      if (permit) {
        Permit(commit, i);
      } else {
        PreBind(commit, i, 0);
      }
    }
  }
  commits_.erase(commit->serial);
  if (commits_.empty()) room_.Forget();
  listener_.OnCommitClosed(commit->unit_key, commit->serial, viable());
}

void Committer::AnnounceIfSlow(const CommitPtr& commit) {
  // One that waits for other binds has begun no step of its own.
  if (commit->slow || commit->phase == Commit::Phase::kReserved) return;
  commit->slow = loop_.After(kSlowCommit, [this, &members = commit->members] {
    for (const Member& member : members) {
      if (!member.failure) listener_.OnCommitSlow(member.assignment.pod, member.assignment.node_name);
    }
  });
}

bool Committer::MustWaitForBinds(const Commit& commit) const {
  if (commit.phase != Commit::Phase::kReserved) return false;
  const std::optional<PerNamespaceQueues::Position> first = backlog_.First(commit.ns);
  return !binds_.HasRoom(commit.ns.text()) ||
         (first && *first < PerNamespaceQueues::Position{commit.priority, commit.serial});
}

void Committer::OnRoomForBinds(const std::string& ns) {
  loop_.Post([this, ns] {
    const Symbol queue(ns);
    for (auto first = backlog_.First(queue); first && !stopping_ && binds_.HasRoom(ns);
         first = backlog_.First(queue)) {
      // A copy, because the commit may close.
      const CommitPtr commit = commits_.at(first->number);
      commit->advance_posted = true;
      Advance(commit);
    }
  });
}

void Committer::ReturnDropouts(const CommitPtr& commit) {
  const auto give_back = [&](const std::vector<size_t>& members, const Verdict& why) {
    std::vector<PodPtr> pods;
    for (const size_t i : members) {
      Assignment& assignment = commit->members[i].assignment;
      members_.erase(assignment.pod->uid);
      UndoAssignment(assignment, *commit->profile, holds_);
      pods.push_back(assignment.pod);
    }
    listener_.OnReturned(commit->unit_key, pods, why);
  };

  // Unreserve may make a plugin reject further members.
  while (!commit->dropouts.empty()) {
    if (commit->members.size() - commit->failed >= commit->needed) {
      const size_t last = commit->dropouts.back();
      commit->dropouts.pop_back();
      give_back({last}, *commit->members[last].failure);
      continue;
    }
    const Member& first = commit->members[commit->dropouts.front()];
    Verdict why = *first.failure;
    if (commit->members.size() > 1)
      why.message = Cat("member ", first.assignment.pod->name, ": ", why.message);
    for (size_t i = 0; i < commit->members.size(); ++i) DropOut(commit, i, why);
    give_back(std::exchange(commit->dropouts, {}), why);
  }
}

void Committer::DropThoseWithoutRoom(const CommitPtr& commit) {
  if (commit->fitted_at == room_.now()) return;
  std::vector<size_t> staying;
  std::vector<const Assignment*> assignments;
  for (size_t i = 0; i < commit->members.size(); ++i) {
    if (commit->members[i].failure) continue;
    staying.push_back(i);
    assignments.push_back(&commit->members[i].assignment);
  }
  const std::vector<Verdict> verdicts = room_.Run(assignments, *commit->profile, commit->fitted_at);
  for (size_t i = 0; i < verdicts.size(); ++i) {
    if (!verdicts[i].passed()) DropOut(commit, staying[i], verdicts[i]);
  }
}

void Committer::Bind(const CommitPtr& commit) {
  const auto annotations = std::make_shared<BindingAnnotations>(std::move(commit->annotations));
  if (commit->is_gang) {
    const absl::Time now = loop_.WallNow();
    annotations->emplace_back(kCommitAnnotation,
                              Cat(absl::Hex(absl::ToUnixMicros(now)), "-", commit->serial));
    annotations->emplace_back(kBoundAtAnnotation, FormatRfc3339(absl::ToUnixSeconds(now)));
    if (!commit->group_uid.empty()) annotations->emplace_back(kGroupUidAnnotation, commit->group_uid);
  }
  for (Member& member : commit->members) {
    if (member.failure) continue;
    members_.erase(member.assignment.pod->uid);
    binder_.Start(commit->unit_key, *commit->profile, std::move(member.assignment), commit->is_gang,
                  annotations);
  }
}

}  // namespace muster
