#include "framework/model/pod.h"

#include "base/text.h"

namespace muster {

std::string Pod::Key() const { return Cat(ns.text(), "/", name); }

bool SameSchedulingInputs(const Pod& a, const Pod& b) {
  return a.terminating == b.terminating && a.labels == b.labels && a.annotations == b.annotations &&
         a.controller == b.controller && a.spec == b.spec && a.defect == b.defect;
}

}  // namespace muster
