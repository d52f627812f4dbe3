muster_test(service muster_service muster_sim OpenSSL::SSL)
