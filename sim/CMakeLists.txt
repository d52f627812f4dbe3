muster_library(sim PUBLIC muster_proto PRIVATE Boost::headers)
