#pragma once

#include <cstdint>
#include <string>

#include "proto/kinds/owners.pb.h"

// What Spark will ask for, as an application's own fields and else its sparkConf say.
namespace muster::owners {

// Parses a Spark size such as "4g" or "512m" into MiB. Returns 0 if it is malformed.
int64_t SparkMebibytes(const std::string& size, char default_unit = 'm');

int64_t CountExecutors(const k8s::SparkApplication::Spec& spec);
k8s::PodTemplate DriverTemplate(const k8s::SparkApplication::Spec& application);
k8s::PodTemplate ExecutorTemplate(const k8s::SparkApplication::Spec& application);

}  // namespace muster::owners
