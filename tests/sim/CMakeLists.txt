muster_test(sim muster_test_world)
