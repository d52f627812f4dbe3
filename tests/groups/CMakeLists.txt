muster_test(groups muster_test_world)
