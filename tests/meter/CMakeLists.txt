muster_test(meter muster_test_world)
