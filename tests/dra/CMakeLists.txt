muster_test(dra muster_test_world)
