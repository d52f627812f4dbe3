#pragma once

namespace muster::service {

// Has gRPC's own messages, which any stranger's failed handshake can cause, go to our log at verbosity 2.
void RouteGrpcLog();

}  // namespace muster::service
