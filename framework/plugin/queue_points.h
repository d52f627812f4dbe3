#pragma once

#include <string>

#include "framework/plugin/plugin.h"
#include "framework/plugin/unit.h"
#include "framework/plugin/verdict.h"

// The extension points that decide what is tried, and when.
namespace muster {

class PreEnqueuePlugin : public virtual Plugin {
 public:
  // Any rejection keeps the pod out of the queue and out of its gang's quorum, at no cost per cycle.
  virtual Verdict PreEnqueue(const Pod& pod) const = 0;
};

// PreEnqueue for whole gangs; a profile enables it at preEnqueue.
class GangPlugin : public virtual Plugin {
 public:
  // Returns a key that the members of one gang share; empty for a lone pod. Other schedulers' pods are passed
  // too. If the key changes while the pod does not, the pod stays in its gang until it is updated.
  virtual std::string GangKey(const Pod& pod) const = 0;
  // Completes `gang`, which comes with the unit's pods as its members, for a unit that has ready or placed
  // ones. kWait or kInvalid keeps it out of the queue, holding nothing. It has no other effect.
  virtual Verdict Describe(const Unit& unit, Gang& gang) const = 0;
  // Called when the leader has assessed a gang of this profile: whenever a member comes, goes or changes.
  virtual void Assessed(const Unit& /*unit*/, const Verdict& /*verdict*/) {}
  // Called when the gang has reached its minimum (kSuccess), or has not for the reason that its pods show.
  virtual void Report(const Unit& unit, const Verdict& outcome) = 0;
  // Called when the gang has no ready or placed member of this profile any more.
  virtual void Forget(const std::string& /*key*/) {}
};

class QueueSortPlugin : public virtual Plugin {
 public:
  // Must be a strict weak order on the units' current fields. Equal units go in order of arrival.
  virtual bool Less(const Unit& a, const Unit& b) const = 0;
};

}  // namespace muster
