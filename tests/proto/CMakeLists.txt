muster_test(proto muster_proto)
