muster_test(base muster_base)
