#include "service/rpc/rpc_log.h"

#include <grpc/support/log.h>

#include "base/log.h"

namespace muster::service {

void RouteGrpcLog() {
  gpr_set_log_function([](gpr_log_func_args* entry) {
    if (log::Verbose(2)) log::Info("gRPC", {{"message", entry->message}});
  });
}

}  // namespace muster::service
