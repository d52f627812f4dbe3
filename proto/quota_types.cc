#include "proto/quota_types.h"

#include "proto/quota.pb.h"

namespace muster {

constinit const ResourceType kResourceQuotas{"", "v1", "resourcequotas", "ResourceQuota",
                                             PrototypeOf<k8s::ResourceQuota>};

}  // namespace muster
