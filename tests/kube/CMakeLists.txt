muster_test(kube muster_kube muster_sim OpenSSL::SSL PkgConfig::NGHTTP2)
