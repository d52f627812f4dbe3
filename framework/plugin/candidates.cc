#include "framework/plugin/candidates.h"

#include <algorithm>

namespace muster {

Candidates::Candidates(NodeSet& nodes, Diagnosis* diagnosis) : nodes_(nodes), diagnosis_(diagnosis) {
  if (diagnosis_ != nullptr) offered_ = nodes;
}

void Candidates::Reject(const Reason& reason, NodeSet rejected) {
  if (diagnosis_ == nullptr) {
    nodes_.Subtract(rejected);
    return;
  }
  rejected.Intersect(nodes_);
  Record(reason, rejected);
}

void Candidates::KeepOnly(const Reason& reason, const NodeSet& passing) {
  if (diagnosis_ == nullptr) {
    nodes_.Intersect(passing);
    return;
  }
  NodeSet rejected = nodes_;
  rejected.Subtract(passing);
  Record(reason, rejected);
}

void Candidates::Record(const Reason& reason, const NodeSet& rejected) {
  if (rejected.empty()) return;
  if (reason.code == Verdict::Code::kUnschedulable) {
    NodeSet first_rejected_here = rejected;
    first_rejected_here.Intersect(nodes_);
    diagnosis_->resolvable.Unite(first_rejected_here);
  } else {
    diagnosis_->resolvable.Subtract(rejected);
  }
  nodes_.Subtract(rejected);

  std::string text(reason.text);
  if (reason.names_resource) text += reason.resource->text();
  auto& causes = diagnosis_->causes;
  const auto same =
      std::ranges::find_if(causes, [&](const auto& cause) { return cause.verdict.message == text; });
  if (same != causes.end()) {
    same->nodes.Unite(rejected);
  } else {
    causes.push_back(
        {{reason.code, std::move(text)}, reason.resource != nullptr ? *reason.resource : Symbol(), rejected});
  }
}

}  // namespace muster
