muster_library(service
  PUBLIC muster_base muster_proto
  PRIVATE Boost::headers OpenSSL::SSL OpenSSL::Crypto
  EXCEPT "/service/rpc/")
add_subdirectory(rpc)
