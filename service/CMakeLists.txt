muster_library(service PUBLIC muster_base PRIVATE Boost::headers OpenSSL::SSL OpenSSL::Crypto)
