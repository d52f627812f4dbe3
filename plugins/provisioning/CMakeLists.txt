muster_library(plugin_provisioning PUBLIC muster_framework PRIVATE OpenSSL::Crypto)
