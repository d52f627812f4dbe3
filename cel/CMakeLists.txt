muster_library(cel PUBLIC muster_base PRIVATE absl::inlined_vector PkgConfig::RE2)
