#include "plugins/gang/lifecycle/missing_pods.h"

#include <algorithm>
#include <memory>

#include "base/text.h"
#include "framework/model/limits.h"
#include "plugins/gang/dialects/well_known_keys.h"
#include "plugins/gang/owners/placeholder_pod.h"

namespace muster::gang {

void MissingPods::Add(const std::string& id, Pod placeholder, Member member) {
  if (full()) return;
  placeholder.name = Cat("expected-", id.substr(id.rfind('/') + 1));
  placeholder.uid = Cat("expected/", parsed_.unit.key, "/", id);
  placeholder.created_at = parsed_.sample.created_at;
  // Operators set the scheduler themselves.
  placeholder.spec.scheduler_name = parsed_.sample.spec.scheduler_name;
  // Labels differ from pod to pod, and the UID is kept in several places.
  constexpr int64_t kUsualUidBytes = 256;
  weight_ += WeightOfRules(placeholder.spec) + std::ssize(placeholder.labels) +
             std::max<int64_t>(std::ssize(placeholder.uid) - kUsualUidBytes, 0);
  pods_.emplace_back(std::move(placeholder), std::move(member));
}

std::vector<Pod*> MissingPods::TakingRoom(size_t first) {
  std::vector<Pod*> pods;
  for (size_t i = first; i < pods_.size(); ++i) {
    if (pods_[i].second.state != Member::State::kComing) pods.push_back(&pods_[i].first);
  }
  return pods;
}

void MissingPods::MoveTo(Gang& gang, bool take_room) {
  for (auto& [pod, member] : pods_) {
    if (!take_room && member.state == Member::State::kExpected) member.state = Member::State::kSucceeded;
    if (!take_room && member.state == Member::State::kLaterStage) member.state = Member::State::kLeaving;
    member.pod = std::make_shared<const Pod>(std::move(pod));
    gang.Add(std::move(member));
  }
  pods_.clear();
}

RolePods::RolePods(const Role& role, const Gang& gang, const OwnerIndex& owners)
    : role_(role),
      model_(role.model ? role.model() : PlaceholderFrom(*gang.members[role.members.front()].pod)),
      next_(role.first_index) {
  if (const PodPtr marked = owners.WithMarks(model_)) model_ = *marked;
  for (const MemberId id : role.members) {
    const std::optional<int64_t> index = IntValueOf(gang.members[id].pod->labels, role.index_label);
    if (!index || !taken_.insert(*index).second) ++unnumbered_;
  }
}

Pod RolePods::Next(int64_t& index) {
  while (taken_.contains(next_) || unnumbered_-- > 0) ++next_;
  index = next_++;
  Pod pod = model_;
  if (!role_.index_label.empty()) SetValue(pod.labels, role_.index_label, Cat(index));
  if (role_.number) role_.number(pod, index);
  return pod;
}

}  // namespace muster::gang
