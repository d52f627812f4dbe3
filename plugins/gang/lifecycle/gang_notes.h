#pragma once

#include <any>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "framework/plugin/gang.h"

namespace muster::gang {

// What describing a gang found out, for the calls that act on it. It is kept in Gang::notes.
struct GangNotes {
  // Returns the notes of a gang that GangScheduling has described.
  static const GangNotes& Of(const Gang& gang) {
    return *std::any_cast<const std::shared_ptr<GangNotes>&>(gang.notes);
  }

  // The keys of the objects whose changes concern the gang; see OwnerIndex::Listener.
  std::vector<std::string> depends_on;
  // Whether the description depends on how long the members have stayed the same, and the shortest such time
  // that has not passed yet.
  bool watches_members = false;
  std::optional<Duration> awaits_quiet;
  // Some members belong in another unit.
  bool regroup = false;
  // The keys of the runs that are to become gangs of their own.
  std::vector<std::string> separate;
  bool expects_replacements = false;  // Its placeholders stand for lost members, and not for a next stage.
  bool some_finished = false;         // Pods of the run have finished for good.
};

}  // namespace muster::gang
