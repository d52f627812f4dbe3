#include "plugins/gang/groups/group_store.h"

#include <algorithm>

#include <google/protobuf/message.h>

#include "base/text.h"
#include "framework/model/limits.h"
#include "plugins/gang/groups/group_users.h"

namespace muster::gang {
namespace {

// Describes the first size limit that a group object exceeds; empty if it exceeds none.
std::string ExceededLimit(const GroupSpec& spec) {
  size_t longest_name = 0;
  size_t expressions = 0;
  for (const GroupPart& part : spec.parts) longest_name = std::max(longest_name, part.name.size());
  for (const SubgroupPolicy& policy : spec.policies) {
    longest_name = std::max(longest_name, policy.name.size());
    expressions += policy.selector.requirements.size() + policy.keys.size();
  }
  for (const std::string& excess : {
           OverLimit(spec.parts.size(), 1024, "roles or subgroups"),
           OverLimit(spec.policies.size(), 64, "subgroup policies"),
           OverLimit(expressions, kMaxSelectorExpressions, "expressions and keys in its subgroup policies"),
           OverLimit(longest_name, 253, "bytes in the name of a role or subgroup"),
           OverLimit(spec.closeness.size(), 16, "topology constraints"),
           OverLimit(spec.min_resources.size(), kMaxResourceNames, "resource names in minResources"),
       }) {
    if (!excess.empty()) return Cat("it ", excess);
  }
  return "";
}

}  // namespace

GroupStore::GroupStore(PluginHost& host, GroupUsers& users, GroupKind kind,
                       Mirror<GroupObject>::OnChange on_change)
    : host_(host),
      users_(users),
      kind_(std::move(kind)),
      on_change_(std::move(on_change)),
      objects_(kind_.read,
               [this](const GroupPtr& before, const GroupPtr& after) { OnChange(before, after); }),
      api_(host, kind_.versions, [this](const WatchEvent& event) { OnEvent(event); }) {}

std::string GroupStore::Title(std::string_view name) const { return Cat(kind_.title, " ", Quoted(name)); }

Verdict GroupStore::Get(std::string_view ns, std::string_view name, GroupPtr& group) const {
  group = Find(ns, name);
  if (group) {
    const std::string problem =
        group->spec.problem.empty() ? ExceededLimit(group->spec) : group->spec.problem;
    return problem.empty() ? Verdict::Success() : Verdict::Invalid(Cat(Title(name), ": ", problem));
  }
  if (objects_.unavailable().empty()) return Verdict::Wait(Cat(Title(name), " does not exist"));
  return Verdict::Wait(Cat(Title(name), " cannot be read: ", objects_.unavailable()));
}

void GroupStore::OnEvent(const WatchEvent& event) {
  const bool was_readable = objects_.unavailable().empty();
  objects_.Apply(event);
  // Whether a group states a size decides which gang its pods are in.
  if (event.type == WatchEvent::Type::kListEnd || (was_readable && !objects_.unavailable().empty()))
    users_.OnListed();
  // The message on pods that wait for a group says why it is missing, so it must be refreshed.
  if (event.type == WatchEvent::Type::kUnavailable || was_readable != objects_.unavailable().empty())
    users_.RequeueUsersOf(*this);
}

void GroupStore::OnChange(const GroupPtr& before, const GroupPtr& after) {
  if (!HasSameSpec(before.get(), after.get())) {
    const GroupObject& group = after ? *after : *before;
    users_.Replan({this, group.ns, group.name},
                  Cat(Title(group.name), after ? " changed" : " went away", " before the bind"));
  }
  on_change_(before, after);
}

void GroupStore::Confirm(const std::string& ns, const std::string& name, Completion done) {
  std::vector<Completion>& waiting = unconfirmed_[ObjectKey(ns, name)];
  waiting.push_back(std::move(done));
  if (waiting.size() == 1) host_.loop().Post([this, ns, name] { Fetch(ns, name); });
}

void GroupStore::Fetch(const std::string& ns, const std::string& name) {
  std::vector<Completion> waiting = std::move(unconfirmed_.extract(ObjectKey(ns, name)).mapped());
  if (api_.type() == nullptr) {
    // The pods planned with such an object were withdrawn when the API went away.
    for (const Completion& done : waiting) done(Verdict::Success());
    return;
  }
  host_.api().Send({.verb = Verb::kGet,
                    .lane = Lane::kBind,
                    .type = api_.type(),
                    .ns = ns,
                    .name = name,
                    .decode_reply = true},
                   [this, ns, name, waiting = std::move(waiting)](const ApiReply& reply) {
                     const Verdict verdict = Compare(ns, name, reply);
                     for (const Completion& done : waiting) done(verdict);
                   });
}

Verdict GroupStore::Compare(const std::string& ns, const std::string& name, const ApiReply& reply) const {
  const GroupPtr known = Find(ns, name);
  if (reply.code == 404)
    return known ? Verdict::Error(Cat(Title(name), " went away before the bind")) : Verdict::Success();
  if (!reply.ok() || !reply.object)
    return Verdict::Error(Cat(Title(name), " cannot be read: ", reply.message));
  const GroupObject current = kind_.read(*reply.object);
  if (HasSameSpec(known.get(), &current)) return Verdict::Success();
  return Verdict::Error(Cat(Title(name), " changed before the bind"));
}

}  // namespace muster::gang
