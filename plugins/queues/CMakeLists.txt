muster_library(plugin_queues PUBLIC muster_framework PRIVATE PkgConfig::RE2)
