#pragma once

#include "proto/kinds/owners.pb.h"

namespace muster::gang {

// What Spark will ask for, as an application's own fields and else its sparkConf say.
int64_t CountExecutors(const k8s::SparkApplication::Spec& spec);
k8s::PodTemplate ExecutorTemplate(const k8s::SparkApplication::Spec& application);

}  // namespace muster::gang
