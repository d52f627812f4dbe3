#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "framework/cluster/partial_mirror.h"
#include "framework/plugin/host.h"
#include "proto/node.pb.h"

namespace muster::provisioning {

// Tells autoscalers not to remove the nodes on which room is held. Their annotations have no expiry, so each
// node also says which of them Muster has added, and any leader removes those. This is one of the
// SharedParts.
class NodeProtection {
 public:
  explicit NodeProtection(PluginHost& host);

  // Call this while plugins are constructed. Without it, annotations are only removed.
  void Enable() { is_enabled_ = true; }
  void StartLeading() { Sync(); }
  // No replica may follow this one.
  void StopLeading();

 private:
  // A node's version and annotations.
  struct Marks {
    std::string name;
    std::string resource_version;
    std::set<std::string> present;     // The autoscalers' keys that it has.
    std::optional<std::string> added;  // Muster's own annotation.
  };
  struct Attempt {
    bool protects = false;
    TimePoint at;
    std::set<std::string> keys;  // Those that were added, which the watch may not show yet.
  };

  static std::optional<Marks> ReadAny(const k8s::Node& node);
  // Returns the keys that this scheduler has added to the node; nothing if it has not protected it.
  std::optional<std::set<std::string>> AddedTo(const Marks& marks) const;
  void Sync();
  void Write(const std::string& node, bool protects);
  std::optional<std::string> PatchFor(const std::string& node);

  PluginHost& host_;
  bool is_enabled_ = false;
  bool is_stopping_ = false;
  PartialMirror<k8s::Node, Marks> nodes_;
  std::set<std::string> protected_;
  std::map<std::string, Attempt> attempts_;
  Timer next_;
};

}  // namespace muster::provisioning
