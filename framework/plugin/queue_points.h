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
  // A key that the members of one gang share, or empty for a lone pod. Depends on the pod alone.
  virtual std::string GangKey(const Pod& pod) const = 0;
  // Fills in `gang` for a unit that has ready or placed members. kWait or kInvalid keeps it out of the queue,
  // holding nothing.
  virtual Verdict Describe(const Unit& unit, Gang& gang) const = 0;
  // The gang has reached its minimum (kSuccess), or has not for the reason that its pods now show.
  virtual void Report(const Unit& unit, const Verdict& outcome) = 0;
};

class QueueSortPlugin : public virtual Plugin {
 public:
  // A strict weak order on what the units hold now. Equal ones go in the order of their arrival.
  virtual bool Less(const Unit& a, const Unit& b) const = 0;
};

}  // namespace muster
