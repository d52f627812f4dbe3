#pragma once

#include <set>
#include <string>
#include <utility>

#include "framework/cluster/mirror.h"
#include "framework/plugin/host.h"
#include "framework/victims/protections.h"

namespace muster::gang {

// The cluster's PriorityClasses, for the group objects and templates that name one. This is one of the
// SharedParts.
class PriorityClasses {
 public:
  struct Class {
    bool operator==(const Class&) const = default;

    std::string name;
    std::string uid;
    int32_t value = 0;
    bool may_preempt = true;
    bool is_default = false;
  };

  explicit PriorityClasses(PluginHost& host);

  // Returns null if there is no such class, or none can be read.
  Mirror<Class>::Ptr Find(const std::string& name) const { return classes_.Find(name); }
  // Returns the name of the class of pods that name none; empty if there is no such class.
  const std::string& default_name() const;
  bool readable() const { return classes_.unavailable().empty(); }

 private:
  Mirror<Class> classes_;
  std::set<std::pair<int32_t, std::string>> defaults_;  // The lowest counts.
  bool changed_ = false;
};

}  // namespace muster::gang
