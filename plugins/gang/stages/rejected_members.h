#pragma once

#include <deque>
#include <string>

#include <absl/container/flat_hash_map.h>

#include "framework/plugin/host.h"
#include "plugins/gang/owners/forecast.h"

namespace muster {

// The members of gangs that a kubelet has turned away, as when another scheduler took the same room. Their
// controllers replace them, and until then the gang expects pods like them.
class RejectedMembers {
 public:
  // `key_of` outlives it.
  RejectedMembers(PluginHost& host, const GangKeyOf& key_of, Duration hold_timeout);

  // Adds a likeness of each one that has not been replaced, until the forecast is full.
  void Foresee(Forecast& forecast) const;
  bool AnyOf(const std::string& key) const { return by_gang_.contains(key); }

 private:
  // They are kept for as long as room could be held, since a controller may delete them first.
  struct Rejections {
    // The newest first.
    std::deque<PodPtr> pods;
    Timer forget;
  };

  void OnFailed(const Object& object);

  PluginHost& host_;
  const GangKeyOf& key_of_;
  Duration hold_timeout_;
  absl::flat_hash_map<std::string, Rejections> by_gang_;
};

}  // namespace muster
