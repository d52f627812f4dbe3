#pragma once

#include <string>

#include "base/document.h"
#include "framework/model/labels.h"

// Reads selectors from a profile file. The API server has not seen them, so all of them is checked here.
namespace muster {

// `op` is the requirement's operator, which the caller has read.
Requirement ReadRequirement(const Field& field, const std::string& op);
LabelSelector ReadLabelSelector(const Field& field);

}  // namespace muster
