muster_library(plugin_topology PUBLIC muster_framework PRIVATE PkgConfig::RE2)
muster_vectorised(packing/stranding.cc)
