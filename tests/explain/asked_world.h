#pragma once

#include <string>
#include <vector>

#include "explain/questions.h"
#include "tests/support/world.h"

namespace muster::test {

inline constexpr const char* kRackLevel = "example.com/rack";
inline constexpr const char* kBlockLevel = "example.com/block";

using Lines = std::vector<std::string>;

Builder Worker(int gpus = 8, int priority = 0);

// Blocks of racks of nodes with 8 GPUs. Node "a2-0" is the first of rack-2 in block-a.
struct AskedWorld : World {
  // `more` is further entries of pluginConfig.
  explicit AskedWorld(const std::string& more = "");

  void PutRack(const std::string& rack, int nodes, const std::string& spec = "{}");
  // `level` is what the gang requires, if anything.
  void PutGang(const std::string& name, int size, Builder pod = Worker(), const std::string& level = "");

  // "POD", "gang/NAME" or "KIND/NAME", in the namespace default.
  absl::StatusOr<v1::ExplainResponse> TryExplain(const std::string& subject,
                                                 const explain::Caller& caller = {});
  v1::ExplainResponse Explain(const std::string& subject, const explain::Caller& caller = {});
  // The request's JSON form.
  absl::StatusOr<v1::DryRunResponse> DryRun(const std::string& json, const explain::Caller& caller = {});
};

Lines Suggestions(const v1::ExplainResponse& answer);

}  // namespace muster::test
