#include "framework/plugin/gang.h"

#include <algorithm>
#include <iterator>

namespace muster {
namespace {

bool HasMember(const Group& group, MemberId member) {
  return std::ranges::binary_search(group.members, member);
}

size_t CountShared(const Group& a, const Group& b) {
  const bool a_is_smaller = a.members.size() < b.members.size();
  const Group& smaller = a_is_smaller ? a : b;
  const Group& larger = a_is_smaller ? b : a;
  if (smaller.members.empty() || smaller.members.back() < larger.members.front() ||
      larger.members.back() < smaller.members.front()) {
    return 0;
  }
  return std::ranges::count_if(smaller.members, [&](MemberId member) { return HasMember(larger, member); });
}

}  // namespace

MemberId Gang::Add(Member member) {
  const auto id = static_cast<MemberId>(members.size());
  members.push_back(std::move(member));
  root.members.push_back(id);
  return id;
}

bool HasLaterStages(const Gang& gang) {
  return std::ranges::count(gang.members, Member::State::kLaterStage, &Member::state) > 0;
}

Quorum QuorumOf(const Gang& gang, const Group& group) {
  Quorum quorum;
  for (const MemberId id : group.members) {
    quorum.placed += gang.members[id].counts() ? 1 : 0;
    quorum.available += gang.members[id].wants_node() ? 1 : 0;
  }
  std::vector<int64_t> choices;
  for (const Group& subgroup : group.subgroups) {
    const Quorum below = QuorumOf(gang, subgroup);
    if (subgroup.optional) {
      if (below.lacking == nullptr) choices.push_back(below.shortfall);
      continue;
    }
    quorum.shortfall += below.shortfall;
    if (quorum.lacking == nullptr) quorum.lacking = below.lacking;
  }
  std::ranges::sort(choices);
  for (int64_t i = 0; i < group.min_groups; ++i) {
    if (i == std::ssize(choices)) {
      quorum.shortfall += group.min_groups - i;
      if (quorum.lacking == nullptr) quorum.lacking = &group;
      break;
    }
    quorum.shortfall += choices[i];
  }
  quorum.shortfall = std::max(quorum.shortfall, group.min_count - quorum.placed);
  if (quorum.placed + quorum.available < group.min_count) quorum.lacking = &group;
  return quorum;
}

bool Nest(Group& root, Group added) {
  std::vector<size_t> inside;
  for (size_t i = 0; i < root.subgroups.size(); ++i) {
    Group& subgroup = root.subgroups[i];
    const size_t shared = CountShared(subgroup, added);
    if (shared == 0) continue;
    if (shared == added.members.size() && added.members.size() < root.members.size())
      return Nest(subgroup, std::move(added));
    if (shared < subgroup.members.size()) return false;
    inside.push_back(i);
  }
  if (added.members == root.members && !added.optional && added.subgroups.empty()) {
    root.min_count = std::max(root.min_count, added.min_count);
    for (Closeness& closeness : added.closeness) {
      if (std::ranges::count(root.closeness, closeness) == 0) root.closeness.push_back(std::move(closeness));
    }
    return true;
  }
  // A group between them would change what the root's min_groups counts.
  const auto is_counted = [&](size_t i) { return root.min_groups > 0 && root.subgroups[i].optional; };
  if (std::ranges::any_of(inside, is_counted) || (!inside.empty() && !added.subgroups.empty())) return false;
  for (const size_t i : inside) added.subgroups.push_back(std::move(root.subgroups[i]));
  for (size_t i = inside.size(); i-- > 0;)
    root.subgroups.erase(root.subgroups.begin() + static_cast<ptrdiff_t>(inside[i]));
  root.subgroups.push_back(std::move(added));
  return true;
}

}  // namespace muster
