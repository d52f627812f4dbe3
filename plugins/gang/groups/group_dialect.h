#pragma once

#include <string>
#include <vector>

#include "plugins/gang/dialects/dialect.h"
#include "plugins/gang/groups/group_store.h"
#include "plugins/gang/groups/group_users.h"
#include "plugins/gang/owners/priority_classes.h"

namespace muster::gang {

// A dialect in which each pod names an object in its namespace, and that object describes the gang.
class GroupDialect : public Dialect {
 public:
  GroupDialect(PluginHost& host, GroupUsers& users, GroupKind kind);

  // Returns the name of the pod's group object; null if the pod does not use this dialect.
  virtual const Symbol* LinkOf(const Pod& pod) const = 0;
  // Appends the group objects that the placement of a pod with this link depends on.
  virtual void AddObjects(const std::string& ns, const std::string& link, std::vector<GroupRef>& objects);

  // Returns whether the pod's group object exists and forbids preempting the pod.
  bool Protects(const Pod& pod) const;
  // Returns the priority of the pod's group object, if it exists and has one.
  std::optional<int32_t> PriorityOf(const Pod& pod) const;

  // Returns the pod's group object; null if it has none.
  GroupPtr ObjectOf(const Pod& pod) const;
  // See GangPlugin::Report.
  virtual void Report(const Unit& /*unit*/, const Pod& /*sample*/, const Verdict& /*outcome*/) {}

  std::string KeyOf(const Pod& pod) const override;
  Strength StrengthOf(const Pod& pod) const override;
  Verdict ReadPromise(const ParsedGang& parsed, std::span<const Pod* const> pods,
                      Promise& promise) const override;
  Verdict ReadTraits(ParsedGang& parsed) const override;
  Verdict ReadSubgroups(ParsedGang& parsed) const override;
  Verdict ReadCloseness(ParsedGang& parsed) const override;

 protected:
  // Returns `name`, or null if it is empty.
  static const Symbol* LinkFrom(const Symbol* name) {
    return name == nullptr || name->empty() ? nullptr : name;
  }
  // Returns kWait if the object is being deleted and the unit has ready pods. Running pods stay a gang.
  static Verdict CheckAlive(const Unit& unit, const GroupStore& store, const GroupObject& object);

  // Finds the object that describes the pod's whole gang.
  virtual Verdict FindRoot(const Unit& unit, const Pod& pod, GroupPtr& root) const;
  // Adds the subgroups that `object` declares to `group`, which holds that object's members.
  virtual Verdict Divide(ParsedGang& /*parsed*/, const GroupObject& /*object*/, Group& /*group*/) const {
    return Verdict::Success();
  }
  // `priority` is that of the group's PriorityClass, if it has one.
  virtual bool IsPreemptible(const Pod& /*pod*/, const GroupSpec& /*spec*/,
                             std::optional<int32_t> /*priority*/) const {
    return true;
  }
  virtual void OnChange(const GroupPtr& before, const GroupPtr& after);

  static std::string KeyFor(const GroupStore& store, std::string_view ns, std::string_view name);
  PluginHost& host() { return host_; }
  GroupStore& store() { return store_; }
  const GroupStore& store() const { return store_; }

 private:
  bool NamesTheGang(const ParsedGang& parsed) const { return KeyOf(parsed.sample) == parsed.key; }
  Verdict ReadPriority(const GroupSpec& spec, ParsedGang& parsed) const;
  Verdict Fill(ParsedGang& parsed, const Pod& member, Group& group) const;

  PluginHost& host_;
  const PriorityClasses& classes_;
  const Protections& protections_;
  GroupStore store_;
};

}  // namespace muster::gang
