#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "framework/plugin/host.h"
#include "plugins/gang/dialects/dialect.h"
#include "plugins/gang/lifecycle/progress.h"
#include "plugins/gang/owners/owners.h"

namespace muster::gang {

// Tracks the gang members that have succeeded, which the scheduler's main pod watch leaves out. They matter
// where no owner keeps count.
class SucceededPods {
 public:
  // The references must outlive this. `key_of` gives the key of a pod's first dialect, which `on_succeeded`
  // gets for each new such pod.
  SucceededPods(PluginHost& host, const Owners& owners, const GangKeyOf& key_of, GangProgress& progress,
                std::function<void(const std::string&)> on_succeeded);

  // Returns the succeeded pods of one of the gang's runs, the newest first.
  std::vector<PodPtr> OfRun(const ParsedGang& parsed, const Run& run) const;
  // Counts those of other owners that ran together with `runs`.
  int64_t CountBeside(const ParsedGang& parsed, std::span<const Run> runs) const;
  bool Has(const std::string& uid) const { return places_.contains(uid); }
  // False until the succeeded pods have been listed, while a gang may have members that we cannot see.
  bool complete() const { return complete_; }

  // Sorts the pods of this key into gangs again, or all pods if it is empty.
  void Regroup(const std::string& key);
  void Forget(const std::string& key);

 private:
  struct Entry {
    PodPtr pod;
    uint32_t listing = 0;
    bool deleted = false;  // The pod was deleted, but still counts while its gang runs.
  };
  // By run, and then by UID.
  using Runs = std::map<std::string, std::map<std::string, Entry>>;
  struct Place {
    std::string gang;
    std::string run;
  };

  void OnEvent(const WatchEvent& event);
  Entry& EntryOf(const std::string& uid);
  void Insert(Entry entry);
  void OnDeleted(const std::string& uid);
  void RequeueGangsOf(const std::string& key);
  void Erase(const std::string& uid);

  PluginHost& host_;
  const Owners& owners_;
  const GangKeyOf& key_of_;
  GangProgress& progress_;
  std::function<void(const std::string&)> on_succeeded_;
  absl::flat_hash_map<std::string, Runs> by_gang_;
  absl::flat_hash_map<std::string, Place> places_;  // By UID.
  uint32_t listing_ = 0;
  bool complete_ = false;
};

}  // namespace muster::gang
