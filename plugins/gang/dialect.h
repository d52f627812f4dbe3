#pragma once

#include <string>

#include "framework/plugin/unit.h"
#include "framework/plugin/verdict.h"

namespace muster {

// One way in which pods say that they are a gang.
class Dialect {
 public:
  Dialect() = default;
  Dialect(const Dialect&) = delete;
  Dialect& operator=(const Dialect&) = delete;
  virtual ~Dialect() = default;

  // The gang's key, distinct from those of other dialects; empty if the pod does not speak this one.
  virtual std::string KeyOf(const Pod& pod) const = 0;
  // `sample` is a member. Sets the title even if it fails.
  virtual Verdict Read(const Unit& unit, const Pod& sample, Gang& gang) const = 0;
  virtual void Report(const Pod& /*sample*/, const Verdict& /*outcome*/) {}
};

}  // namespace muster
