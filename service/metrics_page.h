#pragma once

#include "service/http.h"

namespace muster::service {

// /metrics: all of the registry, with the process's own figures read just now. One thread at a time.
HttpResponse MetricsPage();

}  // namespace muster::service
