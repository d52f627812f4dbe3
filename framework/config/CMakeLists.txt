muster_library(config PUBLIC muster_base)
