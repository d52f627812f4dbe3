muster_library(sim PUBLIC muster_proto PRIVATE absl::str_format Boost::headers)
