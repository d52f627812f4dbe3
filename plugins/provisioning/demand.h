#pragma once

#include <string>
#include <vector>

#include "framework/plugin/accelerators.h"
#include "framework/plugin/cycle_points.h"
#include "plugins/provisioning/args.h"

namespace muster::provisioning {

// The pods for which a gang asks an autoscaler. That counts the free room itself, so they are all the members
// that lack a node, and not only those that do not fit.
struct Demand {
  struct PodSet {
    Pod model;
    std::vector<PodPtr> pods;
  };

  // Returns the demand of a gang's unit. It has no sets if nodes cannot be ordered, and then says `why_none`.
  static Demand Of(const Unit& unit, const Accelerators& accelerators, WhatIf& what_if);

  int64_t count() const;
  // Whether the nodes that come for the largest pods can take this one too.
  bool Covers(const Pod& pod) const;

  std::vector<PodSet> sets;  // That of the largest pods comes first.
  std::string why_none;
};

// Returns the domains in which a gang's nodes may be ordered, the one with the most room first. There are
// none if the gang requires no label that is known before a node exists, or if no value of it is known.
std::vector<Labels::Entry> DomainsFor(const Unit& unit, const Demand& demand, const Args& args,
                                      WhatIf& what_if);

// Returns 12 hexadecimal digits that are the same in every process.
std::string StableDigestOf(std::string_view text);

}  // namespace muster::provisioning
