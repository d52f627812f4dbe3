#include "plugins/gang/owners/run.h"

#include <algorithm>

#include "base/text.h"
#include "plugins/gang/dialects/well_known_keys.h"
#include "proto/unavailable.h"

namespace muster::gang {

void Run::Know(Knowledge how, const OwnerStore& store, const OwnerObject& object) {
  knowledge = how;
  owner = store.RefTo(object);
  created_at = object.created_at;
  if (object.edited) once_at_most = INT64_MAX;
  if (object.deleting) Halt("is being deleted");
}

void Run::Miss(const OwnerStore& store, Staged if_hidden) {
  // If the kind can be read, the owner either is gone and creates nothing, or is about to arrive on the
  // watch.
  if (unavailable::IsFailing(store.unavailable())) {
    outage = store.unavailable();
  } else if (!store.unavailable().empty()) {
    staged = if_hidden;
  }
}

void Run::Halt(std::string_view is) {
  if (owner) halted = Cat(owner->kind.text(), " ", Quoted(owner->name.text()), " ", is);
}

Role& Run::AddOnlyRole(int64_t wanted) {
  if (wanted <= 0 && halted.empty()) Halt("wants no pods");
  return roles.emplace_back(Role{.members = members, .wanted = wanted, .due = wanted});
}

bool RunContext::AnyPlaced(const std::vector<MemberId>& members) const {
  return std::ranges::any_of(members,
                             [&](MemberId id) { return gang.members[id].state == Member::State::kPlaced; });
}

std::vector<MemberId> RunContext::With(const std::vector<MemberId>& members, const Symbol& label,
                                       std::string_view value) const {
  std::vector<MemberId> with;
  std::ranges::copy_if(members, std::back_inserter(with),
                       [&](MemberId id) { return ValueOf(pod(id).labels, label) == value; });
  return with;
}

}  // namespace muster::gang
