muster_test(service muster_service OpenSSL::SSL)
