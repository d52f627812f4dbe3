#pragma once

#include "framework/plugin/quotas.h"
#include "framework/victims/protections.h"
#include "plugins/consolidation/args.h"

namespace muster::consolidation {

const Symbol& MovableMark();

// Says which pods have agreed to be moved: by their own mark or their owner's, or else by the profile's
// rules.
class Consent {
 public:
  enum class Answer : uint8_t { kYes, kUnasked, kNo };

  // Call only while the plugin is constructed. `args` outlives this.
  Consent(const Args& args, PluginHost& host);

  Answer Of(const Pod& pod) const;
  // Rejects a pod whose mark is neither true nor false.
  Verdict Check(const Pod& pod) const;
  // False proves that no pod has agreed.
  bool MayExist() const;

 private:
  bool Meets(const Pod& pod, const MovableRule& rule) const;
  bool IsIn(const Pod& pod, const Symbol& queue) const;

  const Args& args_;
  const QuotaInputs& inputs_;
  const QuotaSlot& quotas_;
  const Protections& protections_;
  int64_t marked_pods_ = 0;
};

}  // namespace muster::consolidation
