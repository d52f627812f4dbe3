muster_library(cel PUBLIC muster_base PRIVATE absl::inlined_vector absl::str_format PkgConfig::RE2)
