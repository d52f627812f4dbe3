#pragma once

#include <deque>
#include <string>

#include <absl/container/flat_hash_map.h>

#include "framework/plugin/host.h"
#include "plugins/gang/lifecycle/progress.h"

namespace muster::k8s {
class Pod;
}

namespace muster::gang {

// Remembers gang members that a kubelet rejected, as when another scheduler took the same room. Until their
// controllers replace them, the gang expects pods like them.
class RejectedMembers {
 public:
  // `key_of` must outlive this object.
  RejectedMembers(PluginHost& host, const GangKeyOf& key_of, Duration hold_timeout);

  // Returns the rejected pods that are no members of the gang any more, the newest first.
  std::vector<PodPtr> Of(const std::string& key, const Gang& gang) const;

 private:
  struct Rejections {
    std::deque<PodPtr> pods;  // The newest comes first.
    Timer forget;
  };

  using ByGang = absl::flat_hash_map<std::string, Rejections>;

  void Note(const k8s::Pod& wire, ByGang& gangs, Duration lifetime);

  PluginHost& host_;
  const GangKeyOf& key_of_;
  Duration hold_timeout_;
  // Kept for the hold timeout, since a controller may delete the failed pods before it replaces them.
  ByGang rejected_;
  // Pods that ended without starting. Their room is free a moment before the watch of failed pods says why.
  ByGang suspected_;
};

}  // namespace muster::gang
