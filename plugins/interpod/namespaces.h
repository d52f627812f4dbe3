#pragma once

#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "framework/cluster/mirror.h"
#include "framework/model/affinity.h"
#include "framework/plugin/host.h"

namespace muster {

// The labels of namespaces, for the namespace selectors of affinity terms.
class Namespaces {
 public:
  struct Namespace {
    std::string uid;
    Symbol name;
    Labels labels;
  };

  // A change requeues all that the host's plugin keeps waiting.
  explicit Namespaces(PluginHost& host);

  // False if the answers below would be a guess for this term and a pod of namespace `ns`.
  bool CanJudge(const PodAffinityTerm& term, const Symbol& ns) const;
  // Why not.
  std::string Obstacle(const Symbol& ns) const;

  bool Covers(const PodAffinityTerm& term, const Symbol& ns) const;
  // Sorted by name; nothing if the term covers all.
  std::optional<std::vector<Symbol>> CoveredBy(const PodAffinityTerm& term);

 private:
  using Ptr = Mirror<Namespace>::Ptr;

  void OnChange(const Ptr& before, const Ptr& after);

  PluginHost& host_;
  Mirror<Namespace> mirror_;
  absl::flat_hash_map<Symbol, Labels> labels_;
  // By the selector's signature.
  absl::flat_hash_map<std::string, std::vector<Symbol>> selected_;
};

}  // namespace muster
